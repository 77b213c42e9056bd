package registry

import (
	"context"
	"errors"
	"strings"
	"time"
)

// listing is the registry's list of subjects. One request for it answers for
// any number of subjects that do not exist.
type listing struct {
	names   map[string]bool
	ticket  uint64
	fetched time.Time
}

// lacks reports whether the listing rules a subject out, unless it is an alias.
// Some registries list only the default context.
func (l *listing) lacks(subject string) bool { return !l.names[subject] && subject[0] != ':' }

// subjects returns a listing that is no older than a "no" may be.
func (c *Cache) subjects(ctx context.Context) (*listing, error) {
	if recent := c.recentListing(); recent != nil {
		return recent, nil
	}
	return merge(ctx, c, "the list of subjects", func() (*listing, error) {
		if recent := c.recentListing(); recent != nil {
			return recent, nil
		}
		return c.fetchListing(laneNeeded)
	})
}

func (c *Cache) recentListing() *listing {
	last := c.listing.Load()
	if last == nil || last.ticket < c.lastInvalidated.Load() || time.Since(last.fetched) >= notFoundMemory {
		return nil
	}
	return last
}

func (c *Cache) fetchListing(l lane) (*listing, error) {
	ticket := c.tickets.Add(1)
	subjects, err := c.client.subjects(c.lifetime, l)
	if err != nil {
		return nil, err
	}
	fetched := &listing{names: make(map[string]bool, len(subjects)), ticket: ticket, fetched: time.Now()}
	for _, subject := range subjects {
		fetched.names[subject] = true
	}
	c.listing.Store(fetched)
	return fetched, nil
}

// fetchUnknownSubject asks for a subject that may not exist. When many such are
// asked for, the listing sorts them: made-up names then cost a request a second
// between them, and real ones do not queue behind them.
//
// The listing leaves aliases out, so it never says no for an optional subject:
// that would let records through unchecked.
func (c *Cache) fetchUnknownSubject(k key, optional bool) (*Version, error) {
	// Asking the budget first would not do: in a burst, all would be told that there is room.
	if version, err := c.fetch(k, lanePlentifulGuess); !errors.Is(err, errGuessesScarce) {
		return version, err
	}
	listed, err := c.subjects(c.lifetime)
	switch {
	case err == nil && listed.lacks(k.subject) && !optional:
		return nil, notFound(k)
	case err == nil && listed.names[k.subject], optional && c.hasValueSubject(k.subject):
		return c.fetch(k, laneNeeded)
	}
	return c.fetch(k, laneGuess)
}

// hasValueSubject reports whether a key subject belongs to a topic that is known
// to be real. Its name is then not one that a caller has made up.
func (c *Cache) hasValueSubject(keySubject string) bool {
	_, cached := c.entries.get(key{subject: strings.TrimSuffix(keySubject, "-key") + "-value"})
	return cached
}
