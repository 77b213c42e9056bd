package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"schemagate/internal/kafka/lastgood"
	"schemagate/registry"
)

// ready does not ask the registry: a replica that has its schemas serves through an outage.
func (a *App) ready(context.Context) error {
	if a.draining.Load() {
		return errors.New("it is shutting down")
	}
	if err := a.kafkaProbe.check(a.kafka.Ping); err != nil {
		return fmt.Errorf("it cannot reach Kafka: %w", err)
	}
	if a.kafkaProxy != nil {
		if err := a.kafkaProxy.Ready(); err != nil {
			return err
		}
	}
	// This comes before the schemas, since loading those can wait for the state topic.
	if err := a.state.Ready(); err != nil {
		return err
	}
	if longest, stale := a.config.Now().Kafka.MaxStateStaleness, a.state.Staleness(); longest > 0 && stale > longest {
		return fmt.Errorf("it has not been able to read %s for %v, which is over kafka.max_state_staleness, so it may have missed a halt",
			a.config.Now().Kafka.StateTopic(), stale.Round(time.Second))
	}
	return a.loading.check(a.lastGood.Status())
}

// loadWait is how long readiness waits for the named topics' schemas, if it need not wait for all.
const loadWait = 3 * time.Second

// loading decides when a starting replica has loaded enough schemas to be ready.
type loading struct {
	mu sync.Mutex
	// enough stays set, so that a reload or an outage never takes the replica out.
	enough bool
	// answered is when the registry first answered.
	started, answered time.Time
	// done says that every named topic was loaded, apart from those whose subject is missing, unusable or denied.
	done bool
	// failure is why the last ping or the last pass over the topics failed.
	failure error
	// denial is the last 403 that the registry gave for a topic's value subject.
	denial error
	// granted is true if the registry has answered for at least one value subject, or if
	// the config has a glob, whose subjects are not known yet.
	granted bool
}

func (l *loading) begin(hasGlob bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.started, l.denial, l.granted = cmp.Or(l.started, time.Now()), nil, hasGlob
}

func (l *loading) notePing(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(err, context.Canceled) {
		return // A reload has ended the wait.
	}
	if l.failure = err; err == nil {
		l.answered = cmp.Or(l.answered, time.Now())
	}
}

func (l *loading) noteValueSubject(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(err, registry.ErrDenied) {
		l.denial = err
	}
	l.granted = l.granted || err == nil
}

func (l *loading) notePass(failure error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done, l.failure = failure == nil, failure
}

// check returns why the replica has not loaded enough, or nil.
func (l *loading) check(lastGood lastgood.Status) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A replica that is denied every topic has the wrong permissions, and must not replace one that works.
	if !l.enough && l.denial != nil && !l.granted {
		return fmt.Errorf("it has been granted no topic's schema: %w", l.denial)
	}
	if l.enough = l.enough || l.suffices(lastGood); l.enough {
		return nil
	}
	const cold = "it has not yet loaded its schemas from the registry or from their copy in Kafka"
	if l.failure != nil {
		return fmt.Errorf("%s: %w", cold, l.failure)
	}
	return errors.New(cold)
}

func (l *loading) suffices(lastGood lastgood.Status) bool {
	waitedSince := func(then time.Time) bool { return !then.IsZero() && time.Since(then) > loadWait }
	switch lastGood {
	case lastgood.Filled:
		// The copy serves what is not loaded yet. What it lacks, no other replica has either.
		return l.done || l.failure != nil || waitedSince(l.started)
	case lastgood.Empty:
		// No other replica has served anything, so producers gain nothing from a longer wait.
		return l.done || waitedSince(l.answered)
	case lastgood.Unread:
		// The topics under a glob need the copy too, but its topic may be offline.
		return l.done && waitedSince(l.started)
	default:
		// Other replicas may be serving every topic, and this one must not replace them sooner.
		return l.done
	}
}

// probe caches the result of a ping, so that many calls of /readyz do not put load on Kafka.
type probe struct {
	mu      sync.Mutex
	checked time.Time
	err     error
}

func (p *probe) check(ping func(context.Context) error) error {
	const freshFor, timeout = 500 * time.Millisecond, 2 * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.checked) > freshFor {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		p.err = ping(ctx)
		p.checked = time.Now()
	}
	return p.err
}
