package registry

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// entry is what the cache knows about one key.
type entry struct {
	answer atomic.Pointer[answer]
	// staleSince is the ticket of an invalidation that no request has followed
	// yet, or zero.
	staleSince atomic.Uint64
	used       atomic.Bool

	// These need Cache.mu.
	due, lastUsed time.Time
	// changed is taken after the last answer that was news has become readable.
	changed time.Time
}

// answer is the registry's last word on a key. It has both a version and an
// error when the latest version is unusable and an earlier one stands in.
type answer struct {
	version *Version
	err     error
	ticket  uint64
}

// restored reports whether the answer is the backup's and not the registry's.
func (a *answer) restored() bool { return a.ticket == 0 }

// serves reports whether the answer can stand in for the registry's. A "no" can only for Optional.
func (a *answer) serves(optional bool) bool { return optional || !errors.Is(a.err, ErrNotFound) }

func (a *answer) result() (*Version, error) {
	if a.version != nil {
		return a.version, nil
	}
	return nil, a.err
}

// get serves a key from the cache, or else asks in the given lane.
func (c *Cache) get(ctx context.Context, k key, l lane) (*Version, error) {
	e, cached := c.entries.get(k)
	if !cached {
		return c.askOrRestore(ctx, k, l, false)
	}
	raise(&e.used)
	if e.staleSince.Load() == 0 {
		return e.answer.Load().result()
	}
	return c.askAgain(ctx, k, e)
}

// askOrRestore fetches a key that is not cached, and falls back on the backup.
//
// While the budget is crowded, as when a cache starts under load, the backup goes
// first. What it gives is due for a refresh at once, so the registry still has the last word.
func (c *Cache) askOrRestore(ctx context.Context, k key, l lane, optional bool) (*Version, error) {
	if c.client.budget.crowded() {
		if saved, ok := c.restoreLatest(k, optional); ok {
			return saved.result()
		}
	}
	got, err := orRestored(ctx, c, func(ctx context.Context) (*answer, error) {
		version, err := c.ask(ctx, k, l, optional)
		return &answer{version: version}, err
	}, func() (*answer, bool) { return c.restore(k, optional) })
	if errors.Is(err, errBudgetSpent) {
		if saved, ok := c.restoreLatest(k, optional); ok {
			return saved.result()
		}
	}
	if err != nil {
		return nil, err
	}
	return got.result()
}

// ask fetches a key that is not cached, or was invalidated.
func (c *Cache) ask(ctx context.Context, k key, l lane, optional bool) (*Version, error) {
	if !k.isID() && !askable(k.subject) {
		return nil, notFound(k)
	}
	return merge(ctx, c, c.question(k, optional), func() (*Version, error) {
		// Another flight may have landed since the caller looked.
		if e, cached := c.entries.get(k); cached && e.staleSince.Load() == 0 {
			return e.answer.Load().result()
		}
		if l == laneGuess && k.isLatest() {
			return c.fetchUnknownSubject(k, optional)
		}
		return c.fetch(k, l)
	})
}

// question names a request for merge. The listing's "no" must not answer for an optional subject.
func (c *Cache) question(k key, optional bool) string {
	switch {
	case optional:
		return "optional " + k.String()
	case k.number != 0:
		return k.String() + c.asOfLatest(k.subject)
	}
	return k.String()
}

// asOfLatest ends a question about one of a subject's versions. A "no" to it is
// then forgotten as soon as the cache learns of a newer version.
func (c *Cache) asOfLatest(subject string) string {
	e, ok := c.entries.get(key{subject: subject})
	if !ok {
		return ""
	}
	latest, id := e.answer.Load(), 0
	if latest.version != nil {
		id = latest.version.ID
	}
	return fmt.Sprintf(" as of version %d, id %d", latest.latestNumber(), id)
}

// askAgain fetches an invalidated key, and falls back on its entry.
func (c *Cache) askAgain(ctx context.Context, k key, e *entry) (*Version, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	version, err := c.ask(ctx, k, laneNeeded, false)
	if errors.Is(err, ErrUnavailable) && c.entryFor(k) == e {
		return e.answer.Load().result()
	}
	return version, err
}

func (c *Cache) entryFor(k key) *entry {
	if e, ok := c.entries.get(k); ok {
		return e
	}
	e, _ := c.absent.get(k)
	return e
}

// fetch asks the registry now, and keeps what it learns.
func (c *Cache) fetch(k key, l lane) (*Version, error) {
	got, asked := &answer{ticket: c.tickets.Add(1)}, time.Now()
	got.version, got.err = c.load(k, l)
	c.checkBackup(k, got.version)
	if unusable, ok := errors.AsType[*UnusableError](got.err); ok && k.isLatest() {
		got.version = c.standIn(k, unusable, l)
	}
	kept := c.keep(k, got)
	if kept == got {
		c.backup.note(k, got.version, got.err, asked)
	}
	return kept.result()
}

// standIn returns the last good version of a subject whose latest is unusable,
// unless that version has been deleted or replaced.
func (c *Cache) standIn(k key, unusable *UnusableError, l lane) *Version {
	e, ok := c.entries.get(k)
	if !ok {
		return nil
	}
	good := e.answer.Load().version
	if good != nil && good.Number == unusable.Version && good.ID == unusable.ID {
		return good // A reference that follows another subject has broken it.
	}
	if good == nil || good.Number >= unusable.Version {
		return nil
	}
	if l == laneRefresh && c.client.budget.refreshes.Wait(c.lifetime) != nil {
		return good
	}
	if l == lanePaid {
		l = laneNeeded // Only the first request was paid for.
	}
	current, err := c.load(key{subject: k.subject, number: good.Number}, l)
	if errors.Is(err, ErrUnavailable) {
		return good
	}
	return current
}

// keep stores an answer, and returns the one that now holds.
func (c *Cache) keep(k key, got *answer) *answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entryFor(k)
	if e == nil {
		if got.version != nil || isUnusable(got.err) {
			e = c.newEntry(k, got)
			c.entries.put(k, e)
			e.changed = time.Now()
			c.logChange(k, &answer{}, got)
		}
		return got
	}

	before := e.answer.Load()
	if before.ticket > got.ticket {
		return before
	}
	stale := e.staleSince.Load()
	if !errors.Is(got.err, ErrUnavailable) {
		if k.isLatest() {
			c.followLatest(k.subject, before, got, stale)
		}
		c.logChange(k, before, got)
		c.replace(k, e, got)
		if before.version != got.version || before.latestNumber() != got.latestNumber() {
			e.changed = time.Now()
		}
	}
	// A failure settles an invalidation too, or every call would wait out the outage.
	if stale < got.ticket {
		e.staleSince.Store(0)
	}
	return got
}

// replace files an entry under its new answer. It needs c.mu.
func (c *Cache) replace(k key, e *entry, got *answer) {
	gone := errors.Is(got.err, ErrNotFound)
	wasGone := errors.Is(e.answer.Swap(got).err, ErrNotFound)
	e.due = c.nextRefresh(k)
	switch {
	case gone && !wasGone:
		if k.isLatest() {
			c.absent.put(k, e)
		}
		c.entries.delete(k)
	case wasGone && !gone:
		c.entries.put(k, e)
		c.absent.delete(k)
	}
}

// newEntry needs c.mu.
func (c *Cache) newEntry(k key, got *answer) *entry {
	e := &entry{due: c.nextRefresh(k), lastUsed: time.Now()}
	e.answer.Store(got)
	if invalidated := c.lastInvalidated.Load(); invalidated > got.ticket {
		e.staleSince.Store(invalidated)
	}
	return e
}

// followLatest draws from a change of a subject's latest version what it says
// about the numbered ones. It needs c.mu.
func (c *Cache) followLatest(subject string, before, got *answer, stale uint64) {
	was, now := before.latestNumber(), got.latestNumber()
	if now < was {
		for k := range c.entries.all {
			if k.subject == subject && k.number > now {
				c.entries.delete(k)
			}
		}
	}
	// Producers may still name the version that was the latest until now. It
	// stays cached for them, and is checked at once in case it was deleted. The backup's
	// does not stay, since the registry has never confirmed it.
	if old := before.version; old != nil && !before.restored() && old != got.version && old.Number < now {
		k := key{subject: subject, number: old.Number}
		e := c.newEntry(k, &answer{version: old, ticket: got.ticket})
		e.due = time.Now()
		e.staleSince.Store(stale)
		c.entries.put(k, e)
		c.numbers.put(alias{subject: subject, id: old.ID}, pin{number: old.Number, id: old.ID})
	}
}

// latestNumber is zero for a subject that is not registered.
func (a *answer) latestNumber() int {
	if unusable, ok := errors.AsType[*UnusableError](a.err); ok {
		return unusable.Version
	}
	if a.version == nil {
		return 0
	}
	return a.version.Number
}

func isUnusable(err error) bool {
	_, ok := errors.AsType[*UnusableError](err)
	return ok
}

func (c *Cache) logChange(k key, before, got *answer) {
	switch {
	case isUnusable(got.err):
		if before.version != got.version || before.err == nil || before.err.Error() != got.err.Error() {
			c.logger.Error("a schema cannot be used", "error", got.err, "earlier_version_in_use", got.version != nil)
		}
	case !k.isLatest() || before.version == nil || before.version == got.version:
	case got.version == nil:
		c.logger.Warn("a subject was deleted", "subject", k.subject)
	default:
		c.logger.Info("a subject's latest version changed", "subject", k.subject, "version", got.version.Number, "schema_id", got.version.ID)
	}
}
