package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ready does not ask the registry: a replica that has its schemas serves through an outage.
func (a *App) ready(context.Context) error {
	if a.draining.Load() {
		return errors.New("it is shutting down")
	}
	if err := a.kafkaProbe.check(a.kafka.Ping); err != nil {
		return fmt.Errorf("it cannot reach Kafka: %w", err)
	}
	// This comes before the schemas, since loading those can wait for the state topic.
	if err := a.state.Ready(); err != nil {
		return err
	}
	if !a.warm.Load() {
		const cold = "it has not yet loaded its schemas from the registry or from their copy in Kafka"
		if last := a.registryError.Load(); last != nil && *last != nil {
			return fmt.Errorf("%s: %w", cold, *last)
		}
		return errors.New(cold)
	}
	return nil
}

// pingRegistry stores its result, so that /readyz can show it.
func (a *App) pingRegistry(ctx context.Context) error {
	err := a.registry.Ping(ctx)
	a.registryError.Store(&err)
	return err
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
