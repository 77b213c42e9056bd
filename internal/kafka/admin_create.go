package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// topicsPerRequest keeps each request short, since other admin calls wait behind it.
const topicsPerRequest = 50

// CreateMissing asks Kafka to create those of the topics that it lacks, many in a request.
// Kafka serves a connection's requests in turn, so thousands of calls of EnsureTopic take
// minutes. It fails only if Kafka does not answer: EnsureTopic says what became of each topic.
func (c *Client) CreateMissing(ctx context.Context, specs []TopicSpec) error {
	if len(specs) == 0 {
		return nil
	}
	cluster, err := c.Cluster(ctx)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, topic := range cluster.Topics {
		seen[topic.Name] = true
	}
	var alike [][]TopicSpec
	for _, spec := range specs {
		if seen[spec.Name] || spec.check() != nil {
			continue
		}
		seen[spec.Name] = true
		if i := slices.IndexFunc(alike, func(group []TopicSpec) bool { return group[0].sameSettings(spec) }); i >= 0 {
			alike[i] = append(alike[i], spec)
		} else {
			alike = append(alike, []TopicSpec{spec})
		}
	}
	for _, group := range alike {
		for batch := range slices.Chunk(group, topicsPerRequest) {
			if err := c.createAlike(ctx, batch); err != nil && !isFinal(err) {
				return unavailable(err)
			}
		}
	}
	return nil
}

func (spec TopicSpec) sameSettings(other TopicSpec) bool {
	return spec.Partitions == other.Partitions && spec.ReplicationFactor == other.ReplicationFactor && maps.Equal(spec.Configs, other.Configs)
}

func (c *Client) createAlike(ctx context.Context, specs []TopicSpec) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	partitions, replicas, configs := specs[0].settings()
	_, err := c.admin.CreateTopics(ctx, partitions, replicas, configs, names...)
	return kgoError(err, "")
}

// settings returns what a request to create the topic takes.
func (spec TopicSpec) settings() (partitions int32, replicas int16, configs map[string]*string) {
	const brokerDefault = -1
	configs = map[string]*string{}
	for name, value := range spec.Configs {
		configs[name] = &value
	}
	return int32(cmp.Or(spec.Partitions, brokerDefault)), int16(cmp.Or(spec.ReplicationFactor, brokerDefault)), configs
}
