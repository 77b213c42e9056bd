package overview

import (
	"context"
	"slices"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/kafka"
)

// Cluster returns Kafka's description of the cluster, with only the topics that
// the config opens and the scope has. Its errors are *problem.Error.
func (r *Reader) Cluster(ctx context.Context, settings *config.Config, scope access.Scope) (kafka.Cluster, error) {
	cluster, err := r.Kafka.Cluster(ctx)
	if err != nil {
		return cluster, kafka.Problem("", err)
	}
	cluster.Topics = slices.DeleteFunc(cluster.Topics, func(topic kafka.Topic) bool {
		_, err := settings.Topic(topic.Name)
		return err != nil || !scope.HasTopic(topic.Name)
	})
	return cluster, nil
}

// Partitions returns Kafka's description of a topic that the config opens. Its errors are *problem.Error.
func (r *Reader) Partitions(ctx context.Context, settings *config.Config, name string) (kafka.Topic, error) {
	if _, err := settings.Topic(name); err != nil {
		return kafka.Topic{}, err
	}
	topic, err := r.Kafka.Topic(ctx, name)
	if err != nil {
		return topic, kafka.Problem(name, err)
	}
	return topic, nil
}
