package registry

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// silenceCheck is how often a caller that waits looks whether the registry has
// fallen silent. It is also the least chance that the registry is given.
const silenceCheck = 100 * time.Millisecond

var errWasUnusable = errors.New("it did not compile when the registry last answered")

// orRestored asks the registry, and turns to the backup if that fails or has been
// silent for shortWait. What the backup lacks is waited for in full.
func orRestored[T any](ctx context.Context, c *Cache, ask func(context.Context) (T, error), restore func() (T, bool)) (T, error) {
	if c.backup.store == nil {
		return ask(ctx)
	}
	insteadOf := func(err error) (restored T, ok bool) {
		if ctx.Err() == nil && isAway(err) {
			if restored, ok = restore(); ok {
				c.restorations.Do(func() { c.logger.Warn("the schema registry does not answer; the last good schemas stand in") })
			}
		}
		return restored, ok
	}
	patient, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go c.onSilence(patient, giveUp)
	result, err := ask(patient)
	if restored, ok := insteadOf(err); ok {
		return restored, nil
	}
	if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
		return result, err
	}
	result, err = ask(ctx)
	if restored, ok := insteadOf(err); ok { // The backup may have filled meanwhile.
		return restored, nil
	}
	return result, err
}

// restoreLatest is restore for a registry that is there, while the budget is short. It gives
// only a subject's latest version, since running replicas keep only that fresh in the backup.
// An older version may have been deleted long ago.
func (c *Cache) restoreLatest(k key, optional bool) (*answer, bool) {
	if !k.isLatest() || !c.trustsBackup(k.subject) {
		return nil, false
	}
	saved := c.savedAnswer(k, optional)
	c.mu.Lock()
	defer c.mu.Unlock()
	if saved == nil || c.lastInvalidated.Load() != 0 { // A reset may have been found meanwhile.
		return nil, false
	}
	known := c.keepRestored(k, saved)
	return known, known.serves(optional)
}

// trustsBackup reports whether the backup may answer for a subject although the registry is
// there. It may not if the list of subjects contradicts it, nor after any invalidation: the
// backup may be older than that.
func (c *Cache) trustsBackup(subject string) bool {
	if c.backup.store == nil || !askable(subject) || c.lastInvalidated.Load() != 0 {
		return false
	}
	listed := c.listing.Load()
	if listed == nil {
		return true
	}
	if latest, _ := c.backup.latest(subject); latest.Absent {
		return !listed.names[subject]
	}
	return !listed.lacks(subject)
}

// checkBackup compares the registry's first answer for a subject with the backup. If they
// conflict, the registry may have been reset since the backup was filled. Records under
// the backup's ids would then be unreadable, so all that came from there is dropped.
func (c *Cache) checkBackup(k key, got *Version) {
	if got == nil || !k.isLatest() || c.lastInvalidated.Load() != 0 || c.Confirmed(k.subject) || !c.backup.conflictsWith(got) {
		return
	}
	c.logger.Warn("the registry and the last good schemas differ on a version, so those stand in only during an outage",
		"subject", k.subject, "version", got.Number)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.markStale(func(key) bool { return false })
}

// dropRestored forgets all that came from the backup. To mark it stale would not do, since
// a stale entry still answers when the budget has no room. It needs c.mu.
func (c *Cache) dropRestored() {
	for _, entries := range []*table[key, *entry]{&c.entries, &c.absent} {
		for k, e := range entries.all {
			if e.answer.Load().restored() {
				entries.delete(k)
			}
		}
	}
	for id, known := range c.compiled.all {
		if known.unconfirmed.Load() {
			c.compiled.delete(id)
		}
	}
}

func (c *Cache) onSilence(ctx context.Context, then func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(silenceCheck):
		}
		if c.client.health.silence() >= shortWait {
			then()
			return
		}
	}
}

// isAway is false for a registry that is there but denies access, or that was not asked.
func isAway(err error) bool {
	return errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrDenied) && !errors.Is(err, errBudgetSpent)
}

// restore gives a key an entry from the backup. A saved "no" counts only for Optional.
func (c *Cache) restore(k key, optional bool) (*answer, bool) {
	if c.entryFor(k) == nil {
		if saved := c.savedAnswer(k, optional); saved != nil {
			c.mu.Lock()
			c.keepRestored(k, saved)
			c.mu.Unlock()
		}
	}
	e := c.entryFor(k)
	if e == nil {
		return nil, false
	}
	known := e.answer.Load()
	return known, known.serves(optional)
}

// keepRestored returns the answer that holds, which is the registry's if that came first. It needs c.mu.
func (c *Cache) keepRestored(k key, saved *answer) *answer {
	if e := c.entryFor(k); e != nil {
		return e.answer.Load()
	}
	e := &entry{due: time.Now(), lastUsed: time.Now()}
	e.answer.Store(saved)
	if errors.Is(saved.err, ErrNotFound) {
		e.used.Store(true)
		c.absent.put(k, e)
		c.absenceRestored.Store(true)
	} else {
		c.entries.put(k, e)
	}
	return saved
}

// savedAnswer returns nil if the backup has none. Its ticket is zero, so any
// answer of the registry replaces it.
func (c *Cache) savedAnswer(k key, optional bool) *answer {
	if k.isLatest() {
		latest, ok := c.backup.latest(k.subject)
		switch {
		case latest.Absent && optional:
			return &answer{err: notFound(k)}
		case latest.Absent || !ok:
			return nil
		}
		return c.compileSaved(k, k.subject, pin{latest.Number, latest.ID})
	}
	prefix := subjectPrefix(k.subject)
	if k.isID() {
		prefix = layoutPrefix
	}
	name, ok := c.backup.find(prefix, func(name savedName) bool {
		return name.last == "" && (name.number == k.number || name.id == k.id && c.backup.contextOf(name) == "")
	})
	if !ok {
		return nil
	}
	return c.compileSaved(k, name.subject, name.pin)
}

func (c *Cache) compileSaved(k key, subject string, p pin) *answer {
	saved, ok := loadSaved[savedVersion](c.backup, versionName(subject, p))
	if !ok {
		return nil
	}
	if k.isID() {
		p.number = 0
	}
	if saved.Unusable {
		return &answer{err: &UnusableError{Subject: k.subject, Version: p.number, ID: p.id, Cause: errWasUnusable, ruleSet: &saved.RuleSet}}
	}
	saved.Context = cmp.Or(saved.Context, contextOf(subject))
	compiled := c.savedCompilation(schemaKey{context: saved.Context, id: p.id}, saved, p)
	if compiled == nil {
		return nil
	}
	schema, err := compiled.schema()
	if err != nil {
		return nil // Another release saved it.
	}
	return &answer{version: schema.as(k.subject, p.number)}
}

// savedCompilation never replaces what the cache has compiled. It returns nil
// if the id is known to stand for another schema.
func (c *Cache) savedCompilation(id schemaKey, saved savedVersion, p pin) *compilation {
	d := saved.document(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	known, ok := c.compiled.get(id)
	switch {
	case ok && !known.document.sameSchema(d):
		return nil
	case ok && known.document.sameRules(d):
		return known
	}
	restored := newCompilation(d, saved.resolution())
	restored.unconfirmed.Store(true)
	if !ok {
		c.compiled.put(id, restored)
	}
	return restored
}

func (c *Cache) restorePin(a alias) (pin, bool) {
	saved, ok := c.backup.pin(a)
	if ok {
		c.numbers.put(a, saved)
	}
	return saved, ok
}

// restoreVersions answers only for a subject that is itself served from the backup.
func (c *Cache) restoreVersions(subject string) ([]int, bool) {
	if e, ok := c.entries.get(key{subject: subject}); !ok || !e.answer.Load().restored() {
		return nil, false
	}
	return c.backup.versions(subject)
}
