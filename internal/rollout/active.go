package rollout

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/registry"
)

// catchUpWait bounds the look at the state topic that comes before a refusal.
const catchUpWait = 500 * time.Millisecond

// selection is the versions that a topic takes, and what they were chosen from.
type selection struct {
	contract.Versions
	// decision is nil if the active version is simply the newest usable one.
	decision *decision
	// newest is the newest usable version, or nil if none compiles.
	newest *registry.Version
	// unusable says why newest is not the Candidate although it is newer than Active.
	unusable error
}

// hasNewer reports whether a version waits behind the active one, usable or not.
func (s *selection) hasNewer() bool { return s.newest != nil && s.newest.Number > s.Active.Number }

// tracker holds this replica's selection for a rollout that has a decision, or needs one.
type tracker struct {
	place
	entry   *config.Topic
	serving atomic.Pointer[selection]
	// previous is kept compiled, so that a rollback does not need the registry.
	previous atomic.Pointer[registry.Version]
	// syncing lets one call of sync run at a time.
	syncing     *semaphore.Weighted
	maintaining atomic.Bool
	// nextPromotion delays an automatic promotion that was refused. Only maintain uses it.
	nextPromotion time.Time
}

func (m *Manager) tracker(entry *config.Topic, at place) *tracker {
	found, ok := m.trackers.Load(at)
	if !ok {
		found, _ = m.trackers.LoadOrStore(at, &tracker{place: at, entry: entry, syncing: semaphore.NewWeighted(1)})
	}
	t := found.(*tracker)
	if t.entry != entry {
		return m.trackerAfterReload(t, entry)
	}
	return t
}

func valuesOf(entry *config.Topic, subject string) contract.Usage {
	return contract.Usage{Topic: entry, Subject: subject, Part: contract.Value}
}

// Versions implements contract.Rollouts. It waits only at a subject's first use on
// this replica, and briefly once a refresh while the latest version is unusable.
// Otherwise it takes no lock and allocates nothing.
func (m *Manager) Versions(ctx context.Context, entry *config.Topic, topic, subject string) (contract.Versions, error) {
	selected, err := m.selected(ctx, entry, place{topic, subject})
	return selected.Versions, err
}

func (m *Manager) selected(ctx context.Context, entry *config.Topic, at place) (selection, error) {
	newest, err := m.options.Finder.Newest(ctx, valuesOf(entry, at.subject))
	current, auto := m.decisions.of(at), entry.Rollout == config.AutoRollout
	if current == nil && (err != nil || auto) || errors.Is(err, registry.ErrNotFound) {
		return selection{Versions: contract.Versions{Active: newest}, newest: newest}, err
	}
	// Under auto, the stored version would be just another fallback, unless an operator rolled back to it.
	if broken, ok := errors.AsType[contract.NoFallbackError](err); ok && auto && !current.holds(versionID{broken.Version, broken.ID}) {
		return selection{}, err
	}
	t := m.tracker(entry, at)
	serving := t.serving.Load()
	if serving == nil {
		return m.sync(ctx, t)
	}
	if serving.decision == current && serving.newest == newest {
		return *serving, nil
	}
	if active := t.activeInMemory(current, newest); active != nil {
		return t.serve(serving, current, active, newest), nil
	}
	m.wake() // The old version serves until the new one is compiled.
	return *serving, nil
}

// FreshVersions implements contract.Rollouts. It waits briefly, and only while a
// version waits for its promotion or has just been promoted.
func (m *Manager) FreshVersions(ctx context.Context, entry *config.Topic, topic, subject string) (contract.Versions, error) {
	at := place{topic, subject}
	selected, err := m.selected(ctx, entry, at)
	if err != nil || selected.decision == nil {
		return selected.Versions, err
	}
	brief, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	if selected.hasNewer() || selected.decision.Previous != 0 && time.Since(selected.decision.Time) < time.Hour {
		_ = m.options.State.Sync(brief) // During an outage of Kafka, what is known still holds.
	}
	if m.decisions.of(at) != selected.decision {
		_, _ = m.sync(brief, m.tracker(entry, at))
	}
	return m.Versions(ctx, entry, topic, subject)
}

// followsRegistry reports whether the newest version is active whatever is stored.
func (t *tracker) followsRegistry(d *decision, newest *registry.Version) bool {
	return t.entry.Rollout == config.AutoRollout && newest != nil && !d.HoldsBack(newest)
}

// activeInMemory returns the version that should be active, or nil if that must be fetched first.
func (t *tracker) activeInMemory(d *decision, newest *registry.Version) *registry.Version {
	if t.followsRegistry(d, newest) {
		return newest
	}
	known := [...]*registry.Version{newest, nil, t.previous.Load()}
	if serving := t.serving.Load(); serving != nil {
		known[1] = serving.Active
	}
	for _, version := range known {
		if d != nil && version != nil && version.Number == d.Version {
			return version
		}
	}
	return nil
}

// serve returns a new selection. It takes the place of old, unless another goroutine has replaced that first.
func (t *tracker) serve(old *selection, d *decision, active, newest *registry.Version) selection {
	next := &selection{Versions: contract.Versions{Active: active, Rollback: d}, decision: d, newest: newest}
	if next.hasNewer() {
		next.Candidate, next.unusable = contract.Compile(t.entry, newest, contract.Value)
	}
	if t.serving.CompareAndSwap(old, next) && old != nil && old.Active != active {
		t.previous.Store(old.Active)
	}
	return *next
}

// sync brings the tracker in line with the state topic and the registry. It may wait for both.
func (m *Manager) sync(ctx context.Context, t *tracker) (selection, error) {
	if err := t.syncing.Acquire(ctx, 1); err != nil {
		return selection{}, problem.NotReady.New("the active version of subject %q is still being looked up", t.subject)
	}
	defer t.syncing.Release(1)
	for {
		if err := m.options.State.CaughtUp(ctx); err != nil {
			return selection{}, problem.NotReady.New("%v", err)
		}
		serving, current := t.serving.Load(), m.decisions.of(t.place)
		// This is read first, so that it cannot vouch for an answer that came after newest.
		confirmed := m.options.Registry.Confirmed(t.subject)
		newest, err := m.options.Finder.Newest(ctx, valuesOf(t.entry, t.subject))
		if err != nil && (current == nil || errors.Is(err, registry.ErrNotFound)) {
			return selection{}, err
		}
		if current == nil && serving == nil && !confirmed {
			// The last good schemas may be behind, and a first use binds the whole fleet.
			// So the newest version serves, and maintain stores it once the registry has answered.
			return selection{Versions: contract.Versions{Active: newest}, newest: newest}, nil
		}
		active, needed, err := m.findActive(ctx, t, current, newest)
		switch {
		case err != nil:
			return selection{}, err
		case needed != nil:
			if _, err := m.decide(ctx, t.place, current, *needed); err != nil {
				return selection{}, problem.KafkaUnavailable.New("the active version of subject %q could not be stored: %v", t.subject, err)
			}
		case serving != nil && serving.decision == current && serving.newest == newest && serving.Active == active:
			return *serving, nil
		default:
			return t.serve(serving, current, active, newest), nil
		}
	}
}

// findActive returns the active version, or the decision that must be stored first.
func (m *Manager) findActive(ctx context.Context, t *tracker, d *decision, newest *registry.Version) (*registry.Version, *decision, error) {
	if t.followsRegistry(d, newest) {
		return newest, nil, nil
	}
	if d == nil {
		first := newest
		if serving := t.serving.Load(); serving != nil {
			first = serving.Active // The state topic was deleted. That must not promote anything.
		}
		return nil, &decision{Change: Change{Action: FirstUse}, Version: first.Number}, nil
	}
	if newest != nil && newest.Number < d.Version {
		_, _ = m.options.Registry.Recheck(ctx, t.subject) // Another replica knows of a newer version.
	}
	active, err := m.options.Registry.Version(ctx, t.subject, d.Version)
	if errors.Is(err, registry.ErrNotFound) {
		needed, err := m.replaceDeleted(ctx, t, d)
		return nil, needed, err
	}
	if known := t.activeInMemory(d, newest); errors.Is(err, registry.ErrUnavailable) && known != nil {
		return known, nil, nil
	}
	return active, nil, err
}

// replaceDeleted picks the nearest older usable version in place of a deleted one, or else the nearest newer.
func (m *Manager) replaceDeleted(ctx context.Context, t *tracker, d *decision) (*decision, error) {
	numbers, err := m.options.Registry.Versions(ctx, t.subject)
	if err != nil {
		return nil, err
	}
	at, live := slices.BinarySearch(numbers, d.Version)
	if live {
		return nil, problem.RegistryUnavailable.New("the registry lists version %d of subject %q, but has not given it yet", d.Version, t.subject)
	}
	version, err := m.options.Finder.FirstUsable(ctx, valuesOf(t.entry, t.subject), append(contract.OlderThan(numbers, d.Version, 1), numbers[at:]...))
	if err != nil {
		return nil, err
	}
	if version == nil {
		return nil, problem.SchemaUnusable.New("version %d of subject %q was deleted, and the topic can use none of the others", d.Version, t.subject)
	}
	next := &decision{Change: Change{Action: Replaced}, Version: version.Number}
	if numbers[len(numbers)-1] > next.Version {
		next.Held = d.Held
	}
	return next, nil
}
