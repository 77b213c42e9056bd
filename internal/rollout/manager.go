// Package rollout decides which version of a subject is active, and tries live
// records against the version that is to follow it.
//
// Under auto, with no rollback, the active version is the newest usable one and
// nothing is stored. Otherwise a decision in the state topic names it.
package rollout

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/registry"
)

const (
	tendInterval = 500 * time.Millisecond
	// maxPlaces bounds the stored rollouts, since under a glob callers choose topics' names.
	maxPlaces = 10_000
)

// Options are what a Manager works with.
type Options struct {
	Config   *config.Live
	Registry *registry.Cache
	State    *state.Store
	Stats    *stats.Stats
	Sampler  Sampler
	Logger   *slog.Logger
}

// Manager is safe for concurrent use. Its errors are *problem.Error, except where noted.
type Manager struct {
	options  Options
	view     view
	trackers sync.Map // place to *tracker
	newests  sync.Map // usageKey to *newestSlot
	woken    chan struct{}
	shadow   *shadow
}

// New registers the manager's view, so it must come before the store runs.
func New(options Options) *Manager {
	m := &Manager{options: options, woken: make(chan struct{}, 1), shadow: newShadow(options.Stats)}
	m.view.changed = m.wake
	options.State.Register(keyPrefix, &m.view)
	return m
}

func (m *Manager) wake() {
	select {
	case m.woken <- struct{}{}:
	default:
	}
}

// Run does the background work until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { m.shadow.run(ctx) })
	tick := time.NewTicker(tendInterval)
	defer tick.Stop()
	_, replaced := m.options.Config.Watch()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-m.woken:
		case <-replaced:
			var settings *config.Config
			settings, replaced = m.options.Config.Watch()
			m.forgetClosed(settings.Topics)
		}
		// Each on its own, so that one that waits for the registry holds up no other.
		for _, value := range m.trackers.Range {
			if t := m.current(value.(*tracker)); t != nil && t.tending.CompareAndSwap(false, true) {
				workers.Go(func() {
					defer t.tending.Store(false)
					m.tend(ctx, t)
				})
			}
		}
	}
}

// tend does what requests must not wait for. What fails is tried again at the next tick.
func (m *Manager) tend(ctx context.Context, t *tracker) {
	standing, err := m.settle(ctx, t)
	if err != nil || standing.decision == nil {
		return
	}
	if previous := standing.decision.Previous; previous != 0 && t.previous.Load() == nil {
		if version, err := m.options.Registry.Version(ctx, t.subject, previous); err == nil {
			t.previous.Store(version)
		}
	}
	if standing.Active.Number > standing.decision.Version && t.settings.Rollout == config.AutoRollout {
		_, _ = m.decide(ctx, t.place, standing.decision, decision{Change: Change{Action: Followed}, Version: standing.Active.Number})
		return
	}
	m.promoteIfProven(ctx, t, standing)
}

// decide stores a decision, and reports whether it was the first to follow the given one.
func (m *Manager) decide(ctx context.Context, at place, after *decision, next decision) (won bool, err error) {
	if after == nil && m.view.places.Load() >= maxPlaces {
		return false, errors.New("the state topic holds as many rollouts as the gateway allows")
	}
	next.Subject, next.After, next.Time = at.subject, after.identity(), time.Now().UTC().Truncate(time.Millisecond)
	value, err := json.Marshal(next, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return false, err
	}
	id := rand.Text()
	if err := m.options.State.Put(ctx, state.Entry{Key: keyPrefix + "/" + at.topic + "/" + id, Value: value}); err != nil {
		return false, err
	}
	// Another may already have followed it.
	if current := m.view.of(at); current == nil || current.id != id && current.After != id {
		return false, nil
	}
	if next.Action != Promoted && next.Action != RolledBack { // those are audited
		m.options.Logger.Info("the active version is set", "topic", at.topic, "subject", at.subject, "version", next.Version, "action", next.Action)
	}
	return true, nil
}
