package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"schemagate/internal/config"
	"schemagate/internal/deadletter"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

// warmSchemas loads the schemas of the topics that the config names, so that a
// topic's first request succeeds even if the registry is down by then. It
// blocks until the registry has answered, and may be run again.
func (a *App) warmSchemas(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var fallback sync.WaitGroup
	defer fallback.Wait()
	defer cancel()
	fallback.Go(func() { a.warmFromLastGood(ctx) })

	if !a.retry(ctx, "waiting for the registry", a.pingRegistry) {
		return
	}
	for _, name := range a.namedTopics() {
		a.retry(ctx, "waiting to load a topic's schemas", func(ctx context.Context) error {
			err := a.judge.Warm(ctx, a.config.Now(), name)
			if err != nil && a.state.Ready() != nil {
				return err // The cause is the state store, which has logged it.
			}
			if err != nil && !problem.Is(err, problem.RegistryUnavailable) {
				// One team's broken schema must not keep the replica from serving the others.
				a.options.Logger.Warn("the topic answers 503 until its schema is mended", "topic", name, "cause", err)
				return nil
			}
			a.registryError.Store(&err) // The registry may answer, and yet deny this one subject.
			return err
		})
	}
	a.warm.Store(true)
}

// warmFromLastGood makes the replica ready if the registry is down and Kafka has
// a copy of the schemas. It does not wait for a topic that has no copy: no other
// replica could serve that topic either, and the other topics need this replica.
func (a *App) warmFromLastGood(ctx context.Context) {
	const pause, topicWait, topicsAtOnce = 200 * time.Millisecond, 2 * time.Second, 32
	for !a.warm.Load() && (!a.lastGood.HasSchemas() || a.state.Ready() != nil || a.registryAnswers(ctx, time.Second)) {
		if !kafka.Pause(ctx, pause) {
			return
		}
	}
	if a.warm.Load() {
		return
	}
	var warming errgroup.Group
	warming.SetLimit(topicsAtOnce)
	for _, name := range a.namedTopics() {
		warming.Go(func() error {
			brief, cancel := context.WithTimeout(ctx, topicWait)
			defer cancel()
			if err := a.judge.Warm(brief, a.config.Now(), name); err != nil && ctx.Err() == nil {
				a.options.Logger.Warn("the topic could not be loaded from the last good schemas", "topic", name, "cause", err)
			}
			return nil
		})
	}
	_ = warming.Wait() // Each failure is logged.
	a.warm.Store(true)
}

func (a *App) registryAnswers(ctx context.Context, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	return a.registry.Ping(ctx) == nil
}

func (a *App) namedTopics() (names []string) {
	for _, topic := range a.config.Now().Topics {
		if !topic.IsGlob() {
			names = append(names, topic.Name)
		}
	}
	return names
}

// createOwnTopics creates dead-letter topics before they are needed, so that consumers
// can subscribe. Those of topics that match a glob are created at first use.
func (a *App) createOwnTopics(ctx context.Context) {
	topics := a.config.Now().Topics
	for i := range topics {
		topic := &topics[i]
		if topic.IsGlob() {
			continue
		}
		a.retry(ctx, "waiting for Kafka", func(ctx context.Context) error {
			err := a.createTopics(ctx, topic, topic.Name)
			if _, refused := errors.AsType[*kafka.RefusedError](err); refused {
				a.options.Logger.Error("a topic could not be created", "for", topic.Name, "cause", err)
				return nil
			}
			return err
		})
	}
}

func (a *App) createTopics(ctx context.Context, topic *config.Topic, name string) error {
	settings := a.config.Now()
	if a.options.CreateProducerTopics {
		if err := a.kafka.EnsureTopic(ctx, kafka.TopicSpec{Name: name, Partitions: topic.Partitions}); err != nil {
			return err
		}
	}
	if !topic.Handling().DeadLetters || !settings.Kafka.CreateTopics {
		return nil
	}
	return a.kafka.EnsureTopic(ctx, deadletter.TopicSpec(settings, topic.DeadLetterTopicOf(name)))
}

// retry repeats try until it succeeds or the gateway stops, and logs only its first failure.
func (a *App) retry(ctx context.Context, waiting string, try func(context.Context) error) (succeeded bool) {
	const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try(ctx)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if pause == firstPause {
			a.options.Logger.Warn(waiting, "cause", err)
		}
		if !kafka.Pause(ctx, pause) {
			return false
		}
	}
}
