package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/reject"
)

// deadLetterGroupBytes is how much is handed to Kafka at a time. With their
// violations, a request's dead letters can be far larger than the request.
const deadLetterGroupBytes = 4 << 20

// usualLetterHeaders is how many headers the gateway adds to most dead letters.
const usualLetterHeaders = 16

// DeadLetterTopicSpec says how to create the dead-letter topic of a topic.
func DeadLetterTopicSpec(c *config.Config, topic *config.Topic, name string) kafka.TopicSpec {
	return ownTopicSpec(c, topic.DeadLetterTopicOf(name))
}

// ownTopicSpec is for dead-letter and retry topics, whose records may be larger
// than a producer's by the headers that the gateway adds.
func ownTopicSpec(c *config.Config, name string) kafka.TopicSpec {
	const room = 1 << 20
	return kafka.TopicSpec{
		Name:              name,
		ReplicationFactor: c.Kafka.ReplicationFactor,
		Configs: map[string]string{
			"max.message.bytes": strconv.Itoa(max(2<<20, c.Limits.RecordBytes+room)),
			// Compaction would keep only each key's last dead letter.
			"cleanup.policy": "delete",
		},
	}
}

// MissingOwnTopic says why a write found no dead-letter or retry topic, and what to do.
func MissingOwnTopic(c *config.Config, topic string) string {
	if c.Kafka.CreateTopics {
		return fmt.Sprintf("topic %s does not exist in Kafka, although the gateway has just created it; send again", topic)
	}
	return fmt.Sprintf("topic %s does not exist in Kafka, and kafka.create_topics is off: turn that on, or create the topic with the command that gateway config check prints", topic)
}

// writeDeadLetters stores the invalid records. It stops at the first group
// that is not wholly written, and leaves the rest failed.
func (b *batch) writeDeadLetters(ctx context.Context) error {
	now := time.Now()
	group, sources, size := make([]kafka.Record, 0, b.invalid), make([]int, 0, b.invalid), 0
	for i := range b.results {
		if result := &b.results[i]; result.Status == Failed && result.Invalid() {
			letter := b.deadLetter(&b.request.Records[i], result, now)
			group, sources = append(group, letter), append(sources, i)
			size += recordSize(letter.Key, letter.Value, letter.Headers)
		}
		full := size >= min(deadLetterGroupBytes, b.limits().BodyBytes/2)
		if len(group) > 0 && (full || i == len(b.results)-1) {
			if err := b.writeDeadLetterGroup(ctx, group, sources); err != nil {
				return err
			}
			group, sources, size = group[:0], sources[:0], 0
		}
	}
	return nil
}

func (b *batch) writeDeadLetterGroup(ctx context.Context, group []kafka.Record, sources []int) error {
	settings := b.pipeline.options.Config.Now()
	name := b.topic.DeadLetterTopicOf(b.request.Topic)
	var spec *kafka.TopicSpec
	if settings.Kafka.CreateTopics {
		spec = new(DeadLetterTopicSpec(settings, b.topic, b.request.Topic))
	}
	var failure error
	for i, receipt := range b.produce(ctx, name, spec, group) {
		result := &b.results[sources[i]]
		if receipt.Outcome == kafka.Written {
			result.Status = DeadLettered
			result.DeadLetter = reject.DeadLetter{Time: group[i].Time}.ID(receipt.Partition, receipt.Offset)
			continue
		}
		result.Status, result.Err = unwrittenStatus(receipt), writeProblem(receipt, deadLetterProblem(settings, name, receipt.Err))
		failure = cmp.Or(failure, result.Err)
	}
	return failure
}

// deadLetterProblem never blames the record: whatever Kafka says of this topic
// is for the operator to mend.
func deadLetterProblem(settings *config.Config, topic string, err error) error {
	if errors.Is(err, kafka.ErrUnknownTopic) {
		return problem.KafkaUnavailable.New("invalid records could not be dead-lettered: %s", MissingOwnTopic(settings, topic))
	}
	kind, cause := problem.KafkaUnavailable, kafka.Problem(topic, err)
	if problem.Of(cause).Kind == problem.KafkaDenied {
		kind = problem.KafkaDenied
	}
	return kind.New("invalid records could not be dead-lettered: %v", cause)
}

func (b *batch) deadLetter(record *contract.Record, result *Result, now time.Time) kafka.Record {
	key := sentKey(record.Key)
	letter := reject.DeadLetter{
		Topic:                  b.request.Topic,
		Producer:               b.request.Producer,
		Time:                   now,
		ContentType:            string(record.Value.Encoding),
		KeyContentType:         string(key.Encoding),
		Subject:                b.subject,
		Violations:             result.Violations,
		RecordName:             b.request.RecordName,
		Partition:              record.Partition,
		Timestamp:              record.Time,
		DecimalStringsAreBytes: b.request.DecimalStringsAreBytes,
	}
	if result.Value.Schema != nil {
		letter.SchemaID = result.Value.Schema.ID
	}
	own, added := withID(record), letter.AppendHeaders(make([]reject.Header, 0, usualLetterHeaders))
	headers := append(make([]kafka.Header, 0, len(own)+len(added)), own...)
	for _, header := range added {
		headers = append(headers, kafka.Header(header))
	}
	// The dead letter's own time, not the record's, is what retention counts from.
	return kafka.Record{Key: storedBytes(key), Value: storedBytes(record.Value), Headers: headers, Time: now, Partition: kafka.AnyPartition}
}

// sentKey is the key that the producer meant: a string's text, without the
// quotes that carried it.
func sentKey(key contract.Datum) contract.Datum {
	if isNull(key) {
		return contract.Datum{}
	}
	if key.Encoding == contract.JSON && jsontext.Value(key.Bytes).Kind() == '"' {
		if text, err := jsontext.AppendUnquote(nil, trimJSON(key.Bytes)); err == nil {
			return contract.Datum{Encoding: contract.Text, Bytes: text}
		}
	}
	return key
}

func storedBytes(datum contract.Datum) []byte {
	if datum.Encoding == contract.Absent {
		return nil
	}
	return notNil(datum.Bytes)
}
