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
	"schemagate/internal/contract"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/registry"
)

const (
	maintenanceInterval = 500 * time.Millisecond
	// maxPlaces bounds the stored rollouts, since under a glob callers choose topics' names.
	maxPlaces = 10_000
)

// Options are what a Manager works with.
type Options struct {
	// Config is for the background work. A request brings its own snapshot.
	Config   *config.Live
	Registry *registry.Cache
	Finder   *contract.VersionFinder
	State    *state.Store
	Stats    *stats.Stats
	Sampler  Sampler
	Logger   *slog.Logger
}

// Manager is safe for concurrent use. Its errors are *problem.Error, except where noted.
type Manager struct {
	options   Options
	decisions decisionView
	trackers  sync.Map // place to *tracker
	woken     chan struct{}
	shadow    *shadow
}

// New registers the manager's view, so it must come before the store runs.
func New(options Options) *Manager {
	m := &Manager{options: options, woken: make(chan struct{}, 1), shadow: newShadow(options.Config, options.Stats)}
	m.decisions.changed = m.wake
	options.State.Register(keyPrefix, &m.decisions)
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
	tick := time.NewTicker(maintenanceInterval)
	defer tick.Stop()
	_, replaced := m.options.Config.Watch()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-m.woken:
		case <-replaced:
			_, replaced = m.options.Config.Watch()
			m.options.Finder.ForgetRemoved(m.options.Config.Now().Topics)
		}
		// Each rollout gets a goroutine, so that one that waits for the registry holds up no other.
		for _, value := range m.trackers.Range {
			// The config is read here, because select may have picked a tick although a reload was waiting.
			settings := m.options.Config.Now()
			if t := m.trackerUnder(settings, value.(*tracker)); t != nil && t.maintaining.CompareAndSwap(false, true) {
				workers.Go(func() {
					defer t.maintaining.Store(false)
					m.maintain(ctx, settings, t)
				})
			}
		}
	}
}

// maintain does the work that requests must not wait for. What fails is tried again at the next tick.
func (m *Manager) maintain(ctx context.Context, settings *config.Config, t *tracker) {
	selected, err := m.sync(ctx, t)
	if err != nil || selected.decision == nil {
		return
	}
	if previous := selected.decision.Previous; previous != 0 && t.previous.Load() == nil {
		if version, err := m.options.Registry.Version(ctx, t.subject, previous); err == nil {
			t.previous.Store(version)
		}
	}
	if selected.Active.Number > selected.decision.Version && t.entry.Rollout == config.AutoRollout {
		_, _ = m.decide(ctx, t.place, selected.decision, decision{Change: Change{Action: Followed}, Version: selected.Active.Number})
		return
	}
	r := rollout{Manager: m, place: t.place, selection: selected, settings: settings, entry: t.entry}
	r.promoteIfProven(ctx, t)
}

// decide stores a decision, and reports whether it was the first to follow the given one.
func (m *Manager) decide(ctx context.Context, at place, after *decision, next decision) (won bool, err error) {
	if after == nil && m.decisions.places.Load() >= maxPlaces {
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
	// A later decision may already have followed this one, which still counts as a win.
	if current := m.decisions.of(at); current == nil || current.id != id && current.After != id {
		return false, nil
	}
	if next.Action != Promoted && next.Action != RolledBack { // Those two have lines in the audit log.
		m.options.Logger.Info("the active version is set", "topic", at.topic, "subject", at.subject, "version", next.Version, "action", next.Action)
	}
	return true, nil
}
