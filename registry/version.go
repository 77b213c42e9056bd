package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"schemagate/validate"
)

// Version is one version of a subject. Calls return the same pointer for as
// long as nothing about it changes. It must not be modified.
type Version struct {
	Subject string
	Number  int
	*Schema
}

// Version returns one live version of a subject.
func (c *Cache) Version(ctx context.Context, subject string, number int) (*Version, error) {
	return c.numbered(ctx, subject, number, laneGuess)
}

func (c *Cache) numbered(ctx context.Context, subject string, number int, l lane) (*Version, error) {
	if !inRange(number) {
		return nil, fmt.Errorf("version %d of %w", number, notFound(key{subject: subject}))
	}
	latest := c.cachedLatest(ctx, subject)
	if latest != nil && latest.Number == number {
		return latest, nil
	}
	if latest != nil && number < latest.Number {
		l = laneNeeded
	}
	return c.get(ctx, key{subject: subject, number: number}, l)
}

// cachedLatest returns nil for a subject that is not cached.
func (c *Cache) cachedLatest(ctx context.Context, subject string) *Version {
	if _, cached := c.entries.get(key{subject: subject}); !cached {
		return nil
	}
	latest, _ := c.Latest(ctx, subject) // The caller goes on to ask for what it wants.
	return latest
}

// ByID returns a schema whatever its subject, even if its versions are
// soft-deleted. It is for reading records; WithID is for accepting them.
func (c *Cache) ByID(ctx context.Context, id int) (*Schema, error) {
	if !inRange(id) {
		return nil, fmt.Errorf("schema id %d is %w", id, ErrNotFound)
	}
	k := key{id: id}
	if _, cached := c.entries.get(k); !cached {
		c.adopt(k)
		c.doubtNo(k.String())
	}
	version, err := c.get(ctx, k, laneGuess)
	if err != nil {
		return nil, err
	}
	return version.Schema, nil
}

// adopt gives an id an entry if its schema is already compiled for a subject.
func (c *Cache) adopt(k key) {
	if known, ok := c.compiled.get(schemaKey{id: k.id}); ok {
		if schema := known.usable.Load(); schema != nil {
			c.keep(k, &answer{version: schema.as("", 0), ticket: c.tickets.Add(1)})
		}
	}
}

// WithID returns the live version of a subject that has the given schema id.
// Any other id is ErrNotFound. An id that is not cached is asked for at once.
func (c *Cache) WithID(ctx context.Context, subject string, id int) (*Version, error) {
	if latest := c.cachedLatest(ctx, subject); latest != nil && latest.ID == id {
		return latest, nil
	}
	a := alias{subject: subject, id: id}
	if !inRange(id) {
		return nil, notFound(a)
	}
	version, err := c.byAlias(ctx, a, func() (pin, error) { return c.client.pinID(c.lifetime, a) })
	if errors.Is(err, errBudgetSpent) {
		// Made-up ids must not shut out a producer that has just registered.
		if latest, err := c.Recheck(ctx, subject); err == nil && latest.ID == id {
			return latest, nil
		}
	}
	return version, err
}

// Lookup returns the live version of a subject that has the given text, and
// never registers one. Avro may be spelled in another way. An empty format means
// that of the subject's latest version. Text that is not a schema at all is ErrNotFound.
func (c *Cache) Lookup(ctx context.Context, subject string, format validate.Format, text string) (*Version, error) {
	latest, err := c.Latest(ctx, subject)
	if err != nil && (format == "" || errors.Is(err, ErrNotFound)) {
		return nil, err
	}
	if format == "" {
		format = latest.Source.Format
	}
	sameFormat := latest != nil && latest.Source.Format == format
	if sameFormat && latest.Source.Text == text {
		return latest, nil
	}
	if format != validate.Avro && format != validate.JSONSchema && format != validate.Protobuf {
		return nil, fmt.Errorf("a schema whose format is not AVRO, JSON or PROTOBUF is %w", ErrNotFound)
	}
	a := alias{subject: subject, format: format, digest: sha256.Sum256([]byte(text))}
	return c.byAlias(ctx, a, func() (pin, error) {
		// References are part of a schema's identity, and text comes without
		// them. Those of the latest version are the likeliest.
		if sameFormat && len(latest.references) > 0 {
			if found, err := c.client.pinText(c.lifetime, a, text, latest.references); !errors.Is(err, ErrNotFound) {
				return found, err
			}
		}
		found, err := c.client.pinText(c.lifetime, a, text, nil)
		if format == validate.Avro && errors.Is(err, ErrNotFound) {
			return c.pinRespelled(a, text)
		}
		return found, err
	})
}

// byAlias caches only which version an alias stands for. The version itself is
// cached, refreshed and found deleted like any other.
func (c *Cache) byAlias(ctx context.Context, a alias, find func() (pin, error)) (*Version, error) {
	if known, ok := c.numbers.get(a); ok {
		version, err := c.pinned(ctx, a, known)
		if !errors.Is(err, ErrNotFound) {
			return version, err
		}
		c.numbers.delete(a)
	}
	if !askable(a.subject) {
		return nil, notFound(a)
	}
	if version, err := c.bySavedPin(ctx, a); !errors.Is(err, ErrNotFound) {
		return version, err
	}
	ask := func(ctx context.Context) (pin, error) { return c.askPin(ctx, a, find) }
	found, err := orRestored(ctx, c, ask, func() (pin, bool) { return c.restorePin(a) })
	if errors.Is(err, errBudgetSpent) {
		// In a burst, the budget becomes crowded only after all have passed the first try.
		if version, err := c.bySavedPin(ctx, a); !errors.Is(err, ErrNotFound) {
			return version, err
		}
	}
	if err != nil {
		return nil, err
	}
	return c.pinned(ctx, a, found)
}

// bySavedPin saves requests while the budget is crowded. The backup only says which version
// to ask for, and so that the alias is not made up. The registry says whether that version
// is live. ErrNotFound means that the alias must be looked up.
func (c *Cache) bySavedPin(ctx context.Context, a alias) (*Version, error) {
	if !c.client.budget.crowded() || !c.trustsBackup(a.subject) {
		return nil, ErrNotFound
	}
	saved, ok := c.backup.pin(a)
	if !ok {
		return nil, ErrNotFound
	}
	version, err := c.pinned(ctx, a, saved)
	if err == nil {
		c.numbers.put(a, saved)
	}
	return version, err
}

func (c *Cache) askPin(ctx context.Context, a alias, find func() (pin, error)) (pin, error) {
	return merge(ctx, c, fmt.Sprintf("%v %s%s", a, a.spelling(), c.asOfLatest(a.subject)), func() (pin, error) {
		if known, ok := c.numbers.get(a); ok {
			return known, nil
		}
		found, err := find()
		if err != nil {
			return pin{}, err
		}
		return found, c.keepPin(a, found)
	})
}

// keepPin fetches the version that the registry has just named, past any "no"
// or any other schema that the cache still holds under its number.
func (c *Cache) keepPin(a alias, found pin) error {
	k := key{subject: a.subject, number: found.number}
	if c.holding(found, k, key{subject: a.subject}) == nil {
		version, err := c.fetch(k, laneNeeded)
		if err == nil && version.ID != found.id {
			return notFound(a)
		}
		if err != nil && !isUnusable(err) {
			return err
		}
	}
	c.numbers.put(a, found)
	c.backup.noteSpelling(a, found)
	return nil
}

// holding returns the pinned version if one of the keys has it cached and fresh.
func (c *Cache) holding(p pin, keys ...key) *Version {
	for _, k := range keys {
		if e, ok := c.entries.get(k); ok && e.staleSince.Load() == 0 {
			if version := e.answer.Load().version; version != nil && version.Number == p.number && version.ID == p.id {
				raise(&e.used)
				return version
			}
		}
	}
	return nil
}

func (c *Cache) pinned(ctx context.Context, a alias, p pin) (*Version, error) {
	if version := c.holding(p, key{subject: a.subject, number: p.number}); version != nil {
		return version, nil
	}
	version, err := c.numbered(ctx, a.subject, p.number, laneNeeded)
	if errors.Is(err, ErrNotFound) || err == nil && version.ID != p.id {
		return nil, notFound(a)
	}
	return version, err
}
