package contract

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"schemagate/internal/config"
	"schemagate/registry"
)

const (
	// searchWait bounds a request's search for a fallback while it has an earlier one to go on with.
	searchWait = 500 * time.Millisecond
	// searchRetry is how soon a search is repeated if the registry did not answer.
	searchRetry = time.Second
)

// Usage is a subject as one entry of the config's topics uses it.
type Usage struct {
	Topic   *config.Topic
	Subject string
	Part    Part
}

// usageKey names the entry and does not point to it. So a fallback is still known
// after a reload, even while the registry is down.
type usageKey struct {
	entry, subject string
	part           Part
}

func (u Usage) key() usageKey { return usageKey{u.Topic.Name, u.Subject, u.Part} }

// check says why the topic cannot use a version that compiles, or returns nil.
func (u Usage) check(version *registry.Version) error {
	_, err := Compile(u.Topic, version, u.Part)
	return err
}

// hasRuleNotRun reports whether a version has a registry rule that the gateway cannot run and the topic does not skip.
func (u Usage) hasRuleNotRun(version *registry.Version) bool {
	_, err := version.Rules(u.Topic.SkipRules)
	return err != nil
}

// VersionFinder finds the newest version of a subject that a topic can use. If the
// latest does not compile, or the topic's rules do not fit it, an older version is
// the fallback. The answer depends only on the registry, so all replicas agree.
// It is safe for concurrent use. Its errors are the registry's own.
type VersionFinder struct {
	registry *registry.Cache
	refresh  time.Duration
	slots    sync.Map // usageKey to *slot
}

// NewVersionFinder returns a finder that searches again for each fallback once every refresh.
func NewVersionFinder(cache *registry.Cache, refresh time.Duration) *VersionFinder {
	return &VersionFinder{registry: cache, refresh: refresh}
}

// slot lets one caller search while the others go on with the last finding.
type slot struct {
	last      atomic.Pointer[finding]
	searching atomic.Bool
}

// finding is the outcome of one search.
type finding struct {
	// version is the one to use if found is set. Otherwise it is the registry's latest, which may be nil.
	version *registry.Version
	found   bool
	// problem says why the registry's latest version is not usable.
	problem error
	// transforming is the newest skipped version that does not compile and that
	// changes records, as by encrypting them. It limits which version may be the fallback.
	transforming *registry.UnusableError

	// The finding holds while the topic's entry and the registry's answer are these.
	topic        *config.Topic
	latest       *registry.Version
	compileError error // of the registry's newest version
	// expires is set if there is a problem, because a fallback can be deleted while the latest version stays.
	expires time.Time

	twins sync.Map // twinKey to a version number, or 0
}

func (f *finding) holdsFor(topic *config.Topic, latest *registry.Version, compileError error) bool {
	return f != nil && f.topic == topic && f.latest == latest && errors.Is(f.compileError, compileError) && (f.problem == nil || time.Now().Before(f.expires))
}

// Newest returns the newest usable version. If there is none, it returns the latest
// version that compiles, and Compile then says why the topic cannot use that.
// While the latest version is cached and usable, it neither waits nor allocates.
func (f *VersionFinder) Newest(ctx context.Context, u Usage) (*registry.Version, error) {
	found, err := f.newest(ctx, u)
	return found.version, err
}

func (f *VersionFinder) newest(ctx context.Context, u Usage) (*finding, error) {
	latest, err := f.registry.Latest(ctx, u.Subject)
	compileError := f.registry.Problem(u.Subject)
	if err != nil && compileError == nil {
		return &finding{}, err
	}
	stored, ok := f.slots.Load(u.key())
	if !ok {
		stored, _ = f.slots.LoadOrStore(u.key(), &slot{})
	}
	s := stored.(*slot)
	last := s.last.Load()
	if !last.holdsFor(u.Topic, latest, compileError) {
		last = f.search(ctx, u, s, &finding{version: latest, topic: u.Topic, latest: latest, compileError: compileError, problem: compileError})
	}
	// While another caller searches, the last finding may not cover the latest version, so that version's error goes first.
	if err := u.checkFallback(last.version, cmp.Or(u.transforming(compileError), last.transforming)); err != nil {
		return &finding{problem: err}, err
	}
	if last.version == nil {
		return last, last.problem
	}
	return last, nil
}

// search completes the next finding and stores it. If another caller is searching already, it returns the last one.
func (f *VersionFinder) search(ctx context.Context, u Usage, s *slot, next *finding) *finding {
	if next.latest != nil {
		err := u.check(next.latest)
		next.found, next.problem = err == nil || u.hasRuleNotRun(next.latest), cmp.Or(next.problem, err)
	}
	if next.problem == nil {
		s.last.Store(next)
		return next
	}
	if last := s.last.Load(); last != nil && last.found {
		if !s.searching.CompareAndSwap(false, true) {
			return last
		}
		defer s.searching.Store(false)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, searchWait)
		defer cancel()
		if !next.found {
			next.version, next.found = last.version, true
		}
	}
	switch fallback, err := f.fallback(ctx, u, next); {
	case err != nil && !next.found && ctx.Err() != nil:
		return next // This caller gave up. Storing that would fail the next caller too.
	case err != nil:
		if last := s.last.Load(); last != nil {
			next.transforming = cmp.Or(next.transforming, last.transforming)
		}
		next.expires = time.Now().Add(searchRetry)
	default:
		next.version, next.found, next.expires = cmp.Or(fallback, next.latest), fallback != nil, time.Now().Add(f.refresh)
	}
	s.last.Store(next)
	return next
}

// fallback returns the newest usable version that is not below min_version, or nil.
//
// It never goes past a version with a rule that the gateway does not run, because an
// older version might write in plaintext what that rule encrypts. It returns the version
// with the rule, so that requests are refused. If that version does not compile, it
// cannot be returned, and is noted in next.transforming for checkFallback.
func (f *VersionFinder) fallback(ctx context.Context, u Usage, next *finding) (*registry.Version, error) {
	numbers, err := f.registry.Versions(ctx, u.Subject)
	if err != nil {
		return nil, err
	}
	slices.Reverse(numbers)
	numbers = slices.DeleteFunc(numbers, func(n int) bool { return u.Part == Value && n < u.Topic.MinVersion })
	return f.first(ctx, u.Subject, numbers, func(version *registry.Version, err error) bool {
		next.transforming = cmp.Or(next.transforming, u.transforming(err))
		return err == nil && (u.hasRuleNotRun(version) || u.check(version) == nil)
	})
}

// FirstUsable returns the first of the numbered versions that the topic can use, or nil.
func (f *VersionFinder) FirstUsable(ctx context.Context, u Usage, numbers []int) (*registry.Version, error) {
	return f.first(ctx, u.Subject, numbers, func(version *registry.Version, err error) bool { return err == nil && u.check(version) == nil })
}

// first returns nil if no version is wanted. It fails only if the registry does not answer.
func (f *VersionFinder) first(ctx context.Context, subject string, numbers []int, wanted func(*registry.Version, error) bool) (*registry.Version, error) {
	for _, number := range numbers {
		version, err := f.registry.Version(ctx, subject, number)
		if errors.Is(err, registry.ErrUnavailable) {
			return nil, err
		}
		if wanted(version, err) {
			return version, nil
		}
	}
	return nil, nil
}

// OlderThan returns the version numbers below number and not below oldest, the nearest first.
func OlderThan(numbers []int, number, oldest int) []int {
	older := slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return n >= number || n < oldest })
	slices.Reverse(older)
	return older
}

// Problem says why a subject's latest version was not usable at the last search, or returns nil.
func (f *VersionFinder) Problem(u Usage) error {
	if stored, ok := f.slots.Load(u.key()); ok {
		if last := stored.(*slot).last.Load(); last != nil {
			return last.problem
		}
	}
	return nil
}

// LatestIsUnusable reports whether a topic cannot use the latest version of its
// value or key subject. It loads no subject that this replica has not used.
func (f *VersionFinder) LatestIsUnusable(ctx context.Context, settings *config.Config, name string) bool {
	topic, open := settings.Topics.Find(name)
	return open && slices.ContainsFunc([]Part{Value, Key}, func(part Part) bool {
		u := Usage{topic, part.Subject(name), part}
		if f.registry.Problem(u.Subject) != nil {
			return true
		}
		if _, used := f.slots.Load(u.key()); !used {
			return false
		}
		found, _ := f.newest(ctx, u) // A subject that is missing has no problem of this kind.
		return found.problem != nil
	})
}
