package app

import (
	"context"
	"errors"
	"time"

	"schemagate/internal/broker"
	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/reject"
)

// warmSchemas loads the schemas of the topics that the config names, so that an
// outage of the registry before a topic's first request does it no harm.
func (a *App) warmSchemas(ctx context.Context) {
	if !a.retry(ctx, "waiting for the registry", a.registry.Ping) {
		return
	}
	for _, topic := range a.options.Config.Topics {
		if topic.IsGlob() {
			continue
		}
		a.retry(ctx, "waiting for the registry", func(ctx context.Context) error {
			err := a.pipeline.Warm(ctx, topic.Name)
			if err != nil && problem.Of(err).Kind != problem.RegistryUnavailable {
				// One team's broken schema must not keep the replica from serving the others.
				a.options.Logger.Warn("the topic answers 503 until its schema is mended", "topic", topic.Name, "cause", err)
				return nil
			}
			return err
		})
	}
	a.warm.Store(true)
}

// createOwnTopics creates dead-letter topics ahead of need, so that consumers
// can subscribe. Those of topics that match a glob are created at first use.
func (a *App) createOwnTopics(ctx context.Context) {
	for i := range a.options.Config.Topics {
		topic := &a.options.Config.Topics[i]
		if topic.IsGlob() {
			continue
		}
		a.retry(ctx, "waiting for Kafka", func(ctx context.Context) error {
			err := a.createTopics(ctx, topic, topic.Name)
			if _, refused := errors.AsType[*broker.RefusedError](err); refused {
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
		if err := a.kafka.EnsureTopic(ctx, broker.TopicSpec{Name: name, Partitions: topic.Partitions}); err != nil {
			return err
		}
	}
	if topic.OnInvalid != reject.PolicyDeadLetter || !settings.Kafka.CreateTopics {
		return nil
	}
	return a.kafka.EnsureTopic(ctx, ingest.DeadLetterTopicSpec(settings, topic, name))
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
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false
		}
	}
}
