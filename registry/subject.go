package registry

import (
	"context"
	"errors"
)

// Latest returns a subject's newest usable version. For a cached subject it
// does not wait, lock or allocate. An unknown subject is asked for at once, and
// a "no" is believed for a second.
func (c *Cache) Latest(ctx context.Context, subject string) (*Version, error) {
	return c.get(ctx, key{subject: subject}, laneGuess)
}

// Optional is Latest for a subject that usually does not exist, such as a
// topic's key subject. It returns nil, nil if the subject is not registered.
// That "no" is cached and refreshed like a schema: it makes no later call wait,
// and holds through an outage.
func (c *Cache) Optional(ctx context.Context, subject string) (version *Version, err error) {
	k := key{subject: subject}
	if e, known := c.absent.get(k); known {
		raise(&e.used)
		if e.staleSince.Load() != 0 {
			version, err = c.askAgain(ctx, k, e)
		}
	} else if _, cached := c.entries.get(k); cached {
		version, err = c.Latest(ctx, subject)
	} else {
		version, err = c.askOrRestore(ctx, k, laneGuess, true)
	}
	if errors.Is(err, ErrNotFound) {
		c.keepAbsent(k, err)
		return nil, nil
	}
	return version, err
}

// Preload is Optional for a subject that nobody is waiting for yet. If the subject
// is not cached, it waits for as long as it takes for a request that no other call
// wants. So any number of calls may run at once. It does not turn to the backup.
func (c *Cache) Preload(ctx context.Context, subject string) (*Version, error) {
	k := key{subject: subject}
	if c.entryFor(k) == nil {
		if err := c.awaitSpareIn(ctx, c.chores); err != nil {
			return nil, unavailable("the wait for it was cut short: %w", err)
		}
	}
	if c.entryFor(k) != nil {
		return c.Optional(ctx, subject)
	}
	version, err := c.ask(ctx, k, lanePaid, true)
	if errors.Is(err, ErrNotFound) {
		c.keepAbsent(k, err)
		return nil, nil
	}
	return version, err
}

// keepAbsent makes a remembered "no" last. It keeps that answer's ticket, so an
// invalidation that came after the request still counts.
func (c *Cache) keepAbsent(k key, no error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last, ok := c.failures.get(c.question(k, true)); ok && askable(k.subject) && c.entryFor(k) == nil {
		c.absent.put(k, c.newEntry(k, &answer{err: no, ticket: last.ticket}))
		c.backup.noteAbsent(k.subject, last.until.Add(-notFoundMemory))
	}
}

// Confirmed reports whether a subject's latest version is cached, and came from the
// registry and not from the Backup. It never asks the registry.
func (c *Cache) Confirmed(subject string) bool {
	e, ok := c.entries.get(key{subject: subject})
	return ok && !e.answer.Load().restored()
}

// Problem returns the *UnusableError of a subject whose latest version cannot
// be used, whether or not an earlier one stands in. It never asks the registry.
func (c *Cache) Problem(subject string) error {
	if e, ok := c.entries.get(key{subject: subject}); ok {
		if err := e.answer.Load().err; isUnusable(err) {
			return err
		}
	}
	return nil
}
