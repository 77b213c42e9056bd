package deadletter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

// Errant is a record that a consumer has given up on. Its Topic is the one that
// it was read from, which may be the group's retry topic.
type Errant struct {
	reject.Consumed
	Error string
	// By names the caller. It is stored as the dead letter's producer.
	By string
}

// Report copies an errant record into its topic's dead-letter topic, whatever
// the topic's policy, and returns the dead letter's id. If a group reports a record
// again, it gets the same id, for as long as Kafka keeps that dead letter.
func (s *Store) Report(ctx context.Context, settings *config.Config, errant Errant) (string, error) {
	if errant.Partition < 0 || errant.Offset < 0 {
		return "", problem.BadRequest.New("partition and offset cannot be negative")
	}
	from, err := findSource(settings, strings.TrimSuffix(errant.Topic, config.RetryTopic("", errant.Group)))
	if err != nil {
		return "", err
	}
	if errant.Group == "" || !config.IsTopicName(config.RetryTopic(from.topic, errant.Group)) {
		return "", problem.BadRequest.New("group must be fit to end the name of topic %s: letters, digits, '.', '_' and '-', up to 249 in all",
			config.RetryTopic(from.topic, "GROUP"))
	}
	original, err := s.recordAt(ctx, errant.Topic, position{errant.Partition, errant.Offset})
	if err != nil {
		return "", err
	} else if original == nil {
		return "", problem.UnknownOffset.New("topic %s holds no record at offset %d of partition %d: there never was one, or retention or compaction has removed it",
			errant.Topic, errant.Offset, errant.Partition)
	}
	originalID, letter := recordID(*original), errant.letter(from.topic, original)
	if err := s.describeOriginal(ctx, settings, from, original, &letter); err != nil {
		return "", err
	}
	// A crash can leave two dead letters of one record. With this header, both are replayed under the same id.
	headers := slices.Clip(original.Headers)
	if !slices.ContainsFunc(headers, func(h kafka.Header) bool { return h.Key == contract.IDHeader }) {
		headers = append(headers, kafka.Header{Key: contract.IDHeader, Value: []byte(originalID)})
	}

	lease, err := s.acquire(ctx, settings, []leasedRecords{{errant.Topic, errant.Partition, errant.Group, runs{{errant.Offset, errant.Offset}}}})
	if err != nil {
		return "", err
	}
	window, cancel := context.WithDeadline(ctx, lease.startBy)
	defer cancel()
	key := strings.Join([]string{errant.Topic, errant.Group, originalID}, "/")
	id, done, err := s.writeOnce(window, settings, from, key, NewRecord(letter, original.Key, original.Value, headers))
	if len(done) > 0 {
		// The consumer's error is not counted, because it may quote values.
		violation := validate.Violation{Stage: validate.StageConsumer, Code: validate.CodeConstraint, Rule: errant.Group}
		series := stats.Series{Topic: from.topic, Producer: errant.By, Outcome: stats.Errant, SchemaID: letter.SchemaID}
		s.options.CountErrant(series, []validate.Violation{violation.WithoutValues()})
	}
	// The dead letter is stored even if this fails. An error would make the consumer report again, and store a second.
	if releaseErr := lease.release(ctx, done...); releaseErr != nil {
		s.options.Logger.Warn("a report of an errant record could not be noted", "topic", errant.Topic, "group", errant.Group, "cause", releaseErr)
	}
	return id, err
}

// writeOnce writes the record, unless the entry with this key names a dead letter that
// Kafka still has. If it does write, it returns the entry to store.
func (s *Store) writeOnce(ctx context.Context, settings *config.Config, from source, key string, record kafka.Record) (id string, done []state.Entry, _ error) {
	if earlier, _ := s.errants.Get(key); earlier.DLQ == from.dlq {
		if kept, err := s.find(ctx, from.dlq, earlier.ID); err != nil {
			return "", nil, err
		} else if kept != nil {
			return kept.ID, nil, nil
		}
	}
	receipt := Write(ctx, s.options.Kafka, settings, from.entry, from.topic, []kafka.Record{record})[0]
	if receipt.Problem != nil {
		return "", nil, receipt.Problem
	}
	return receipt.ID, []state.Entry{s.errants.Set(key, errantEntry{DLQ: from.dlq, ID: receipt.ID})}, nil
}

func (e Errant) letter(topic string, original *kafka.Stored) reject.DeadLetter {
	const maxErrorBytes, maxClassBytes = 4000, 300
	e.ExceptionClass = stats.Clip(e.ExceptionClass, maxClassBytes)
	return reject.DeadLetter{
		Topic: topic, Producer: e.By, Time: time.Now(), Timestamp: clampTime(original.Time), Consumed: &e.Consumed,
		Violations: []validate.Violation{{Stage: validate.StageConsumer, Code: validate.CodeConstraint, Message: stats.Clip(e.Error, maxErrorBytes)}},
	}
}

// describeOriginal adds to the letter the content types, the schema and the record
// name with which a replay will write exactly the original's bytes again.
func (s *Store) describeOriginal(ctx context.Context, settings *config.Config, from source, original *kafka.Stored, letter *reject.DeadLetter) error {
	if original.Key != nil {
		letter.KeyContentType = string(contract.Binary)
		if _, framed := contract.Split(contract.Key, original.Key, original.Headers); !framed && from.entry.Framing == config.FramingNone {
			subject := contract.Key.Subject(from.topic)
			keySchema, err := s.options.Registry.Optional(ctx, subject)
			if err != nil {
				return problem.RegistryUnavailable.New("subject %s: %v", subject, err)
			} else if keySchema != nil {
				letter.KeyContentType = string(contract.JSONText)
			}
		}
	}
	frame, framed := contract.Split(contract.Value, original.Value, original.Headers)
	if framed {
		letter.ContentType, letter.SchemaID = string(contract.Binary), frame.ID
	} else if original.Value != nil {
		letter.ContentType = string(contract.JSON)
	}
	if from.entry.SubjectStrategy == config.ByTopic {
		letter.Subject = contract.Value.Subject(from.topic)
	} else if framed {
		// A value whose schema does not exist, or cannot read it, has no record name.
		if payload, err := frame.Open(ctx, s.options.Registry); err == nil {
			letter.RecordName = payload.RecordName(settings.Limits.PerRecord())
		} else if errors.Is(err, registry.ErrUnavailable) {
			return problem.RegistryUnavailable.New("schema id %v: %v", frame.SchemaName, err)
		}
	}
	return nil
}

const errantPrefix = "errant"

// errantEntry is a stored format. It names the dead letter of an errant record.
type errantEntry struct {
	DLQ string `json:"topic"`
	ID  string `json:"id"`
}
