package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/inspect/audit"
	"schemagate/internal/kafka"
)

// Cluster is Kafka and the registry, for the commands that read them with no gateway between.
type Cluster struct {
	*audit.Auditor
	Settings *config.Config
	Period   audit.Period
}

// topicsMatching returns each topic once, in the order of the patterns. A glob leaves out the topics that
// belong to Kafka, the registry or the gateway, unless it starts with their underscore.
func (c Cluster) topicsMatching(ctx context.Context, patterns []string) (names []string, _ error) {
	cluster, err := c.Kafka.Cluster(ctx)
	if err != nil {
		return nil, kafka.Problem("", err)
	}
	listed := map[string]bool{}
	for _, pattern := range patterns {
		matching := []string{pattern}
		if !config.IsTopicName(pattern) {
			if _, err := path.Match(pattern, ""); err != nil {
				return nil, fmt.Errorf("%q is neither a topic's name nor a glob", pattern)
			}
			matching = nil
			for _, topic := range cluster.Topics {
				if matches, _ := path.Match(pattern, topic.Name); matches && (strings.HasPrefix(pattern, "_") || !c.isReserved(topic.Name)) {
					matching = append(matching, topic.Name)
				}
			}
		}
		if len(matching) == 0 {
			return nil, fmt.Errorf("no topic matches %q, among those that this user may describe", pattern)
		}
		for _, name := range matching {
			if !listed[name] {
				names, listed[name] = append(names, name), true
			}
		}
	}
	return names, nil
}

func (c Cluster) isReserved(topic string) bool {
	// Topics that the config does not list may have dead letters too, under the default name.
	byDefault := config.Topics{{Name: "*", TopicSettings: c.Settings.Defaults}}
	return strings.HasPrefix(topic, "_") || topic == c.Settings.Alerts.Topic ||
		c.Settings.Topics.IsDeadLetterTopic(topic) || byDefault.IsDeadLetterTopic(topic) || byDefault.IsRetryTopic(topic)
}

// Samples returns the values of a topic as JSON. One that names a schema is read with that.
func (c Cluster) Samples(ctx context.Context, topic string) iter.Seq2[Sample, error] {
	return func(yield func(Sample, error) bool) {
		reader := c.Judge.NewStoredCheck(c.Settings, &config.Topic{Name: topic}, topic, nil)
		err := c.Period.Read(ctx, c.Kafka, topic, func(record *kafka.Stored) (err error) {
			if record.Value == nil {
				return nil
			}
			sample := Sample{JSON: record.Value, Where: fmt.Sprintf("partition %d offset %d", record.Partition, record.Offset)}
			if frame, framed := contract.Split(contract.Value, record.Value, record.Headers); framed {
				if sample.JSON, err = reader.JSON(ctx, frame); contract.IsOutage(err) {
					return err
				} else if err != nil {
					sample.Unreadable = fmt.Sprintf("it cannot be read with schema id %v", frame.SchemaName)
				}
			}
			if !yield(sample, nil) {
				return errEnoughSamples
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnoughSamples) {
			yield(Sample{}, errors.New(err.Error())) // Only the text, since no advice about a gateway applies.
		}
	}
}
