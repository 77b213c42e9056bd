package registry

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// refreshesInFlight keeps a few slow answers from holding up the rest.
	refreshesInFlight = 8
	// idleLimit is how long a numbered version or an id is kept, and so costs
	// requests, after its last use. A subject's latest version is always kept.
	idleLimit = time.Hour
	// idRefreshFactor slows the refresh of ids, which only a reset changes.
	idRefreshFactor = 10
	// restoredRetry is how often the registry is asked for what the backup gave,
	// which may be much older than a refresh.
	restoredRetry = time.Second
)

// nextRefresh is early by a random part, so that subjects and replicas that
// started together do not ask together.
func (c *Cache) nextRefresh(k key) time.Time {
	wait := time.Duration(float64(c.refresh) * (0.7 + 0.2*rand.Float64()))
	if k.isID() {
		wait *= idRefreshFactor
	}
	return time.Now().Add(wait)
}

func (c *Cache) refreshUntilClosed() {
	var running errgroup.Group
	running.SetLimit(refreshesInFlight)
	defer running.Wait() //nolint:errcheck // No refresh returns an error.
	tick := time.NewTicker(min(max(c.refresh/20, time.Millisecond), time.Second))
	defer tick.Stop()

	for c.waitFor(tick.C) {
		for _, k := range c.dueKeys() {
			if !c.awaitRefreshTurn() {
				return
			}
			if c.takeIfDue(k) {
				running.Go(func() error {
					_, _ = c.fetch(k, laneRefresh) // The entry has the outcome.
					return nil
				})
			}
		}
	}
}

// waitFor waits for an event. It returns false if the cache is closed first.
func (c *Cache) waitFor(event <-chan time.Time) bool {
	select {
	case <-event:
		return true
	case <-c.lifetime.Done():
		return false
	}
}

// awaitRefreshTurn waits until a background request may be sent. In an outage
// it waits at least failureMemory each time.
func (c *Cache) awaitRefreshTurn() bool {
	health := &c.client.health
	for held := health.outage() != nil || health.blocked() != nil; held; held = health.blocked() != nil {
		if !c.waitFor(time.After(failureMemory)) {
			return false
		}
	}
	return c.client.budget.refreshes.Wait(c.lifetime) == nil
}

// dueKeys lists what is to be refreshed, the longest overdue first, and drops
// what is no longer used.
func (c *Cache) dueKeys() []key {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, down := time.Now(), c.client.health.outage() != nil
	var keys []key
	due := map[key]time.Time{}
	for k, e := range c.entries.all {
		if e.due.After(now) {
			continue
		}
		if e.used.Swap(false) {
			e.lastUsed = now
		}
		if !k.isLatest() && !down && now.Sub(e.lastUsed) > idleLimit {
			c.entries.delete(k)
			continue
		}
		keys, due[k] = append(keys, k), e.due
	}
	slices.SortFunc(keys, func(a, b key) int { return due[a].Compare(due[b]) })
	return keys
}

// takeIfDue reports whether a key is still due. If it is, it schedules the next refresh.
func (c *Cache) takeIfDue(k key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.get(k)
	if !ok || e.due.After(time.Now()) {
		return false
	}
	e.due = c.nextRefresh(k)
	if e.answer.Load().restored() && c.client.health.silence() > 0 {
		e.due = time.Now().Add(min(restoredRetry, c.refresh))
	}
	return true
}

func (c *Cache) refreshAbsentUntilClosed() {
	for due := c.nextRefresh(key{}); c.waitFor(time.After(min(time.Until(due), restoredRetry))); {
		restored := c.absenceRestored.Swap(false)
		if !restored && time.Now().Before(due) {
			continue
		}
		if answered := c.refreshAbsent(); restored && !answered {
			c.absenceRestored.Store(true)
		}
		due = c.nextRefresh(key{})
	}
}

// refreshAbsent looks for the subjects that were not registered. Without a
// listing, which a registry may forbid, it asks for each.
func (c *Cache) refreshAbsent() (answered bool) {
	var keys []key
	for k := range c.absent.all {
		keys = append(keys, k)
	}
	if len(keys) == 0 || !c.awaitRefreshTurn() {
		return true
	}
	asked := time.Now()
	listed, err := c.fetchListing(laneRefresh)
	if err == nil {
		c.backup.noteListing(listed, asked)
	}
	answered = true
	for _, k := range keys {
		if listed != nil && listed.lacks(k.subject) && !c.backup.hasVersionOf(k.subject) {
			c.backup.noteAbsent(k.subject, asked)
			continue
		}
		if !c.awaitRefreshTurn() {
			return false
		}
		_, err := c.fetch(k, laneRefresh)
		if errors.Is(err, ErrNotFound) {
			c.backup.noteAbsent(k.subject, asked)
		}
		if !errors.Is(err, ErrUnavailable) {
			continue
		}
		answered = answered && !isAway(err)
		if listed != nil && listed.names[k.subject] {
			// It exists now, so "no" would let records through unchecked.
			c.absent.delete(k)
		} else if c.client.health.outage() != nil {
			return false
		}
	}
	return answered
}

// findAliasesUntilClosed asks for absent subjects by name, with spare requests,
// since the listing would never show one that has become an alias. It skips
// those that a caller may have made up, unless they are still in use. A "no" from
// the backup may be much older than a refresh, so it does not wait for one.
func (c *Cache) findAliasesUntilClosed() {
	for due := c.nextRefresh(key{}); c.waitFor(time.After(min(time.Until(due), restoredRetry))); {
		c.askAbsent(func(_ key, e *entry) bool { return e.answer.Load().restored() && e.used.Swap(false) })
		if !time.Now().Before(due) {
			due = c.nextRefresh(key{})
			c.askAbsent(func(k key, e *entry) bool { return e.used.Swap(false) || c.hasValueSubject(k.subject) })
		}
	}
}

func (c *Cache) askAbsent(wanted func(key, *entry) bool) {
	for k, e := range c.absent.all {
		if c.client.health.outage() == nil && wanted(k, e) && c.awaitSpareIn(c.lifetime, c.chores) == nil {
			_, _ = c.fetch(k, lanePaid) // The entry has the outcome.
		}
	}
}
