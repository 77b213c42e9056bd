package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/deadletter"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
	"schemagate/reject"
	"schemagate/validate"
)

// Errant is a record that a consumer has given up on. Its Topic is the one that
// it was read from, which may be the group's retry topic.
type Errant struct {
	reject.Consumed
	Error string
	// By is the caller, who stands as the dead letter's producer.
	By string
}

// Report copies an errant record into its topic's dead-letter topic, whatever
// the topic's policy, and returns the dead letter's id. A group's second report
// of a record gets the same id, for as long as that dead letter is kept.
func (s *Service) Report(ctx context.Context, errant Errant) (string, error) {
	if errant.Partition < 0 || errant.Offset < 0 {
		return "", problem.BadRequest.New("partition and offset cannot be negative")
	}
	from, err := s.source(strings.TrimSuffix(errant.Topic, config.RetryTopic("", errant.Group)))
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
	// The fingerprint tells it from a record at the same offset of a topic since deleted.
	name := fmt.Sprintf("%s-%d-%d", fingerprint(*original), errant.Partition, errant.Offset)
	letter, err := s.errantLetter(ctx, from, errant, original, name)
	if err != nil {
		return "", err
	}

	lease, err := s.acquire(ctx, []hold{{errant.Topic, errant.Partition, errant.Group, runs{{errant.Offset, errant.Offset}}}})
	if err != nil {
		return "", err
	}
	window, cancel := context.WithDeadline(ctx, lease.startBy)
	defer cancel()
	id, done, err := s.reportOnce(window, from, strings.Join([]string{errantPrefix, errant.Topic, errant.Group, name}, "/"), letter)
	if len(done) > 0 {
		s.countErrant(from, errant, original)
	}
	// The dead letter is stored even if this note of it is not, and an error would only bring a second.
	if releaseErr := lease.release(ctx, done...); releaseErr != nil {
		s.options.Logger.Warn("a report of an errant record could not be noted", "topic", errant.Topic, "group", errant.Group, "cause", releaseErr)
	}
	return id, err
}

// countErrant leaves out the consumer's error, which may quote values.
func (s *Service) countErrant(from source, errant Errant, original *kafka.Stored) {
	series := stats.Series{Topic: from.topic, Producer: errant.By, Outcome: stats.Errant}
	if frame, framed := contract.Split(contract.Value, original.Value, original.Headers); framed {
		series.SchemaID = frame.ID
	}
	violation := validate.Violation{Stage: validate.StageConsumer, Code: validate.CodeConstraint, Rule: errant.Group}
	s.options.Pipeline.CountInvalid(series, []validate.Violation{violation.WithoutValues()})
}

// reportOnce returns entries to store only if it wrote a new dead letter.
func (s *Service) reportOnce(ctx context.Context, from source, key string, letter kafka.Record) (id string, done []state.Entry, _ error) {
	if earlier := s.reports.get(key); earlier.Queue == from.queue {
		if kept, err := s.find(ctx, from.queue, earlier.ID); err != nil {
			return "", nil, err
		} else if kept != nil {
			return kept.ID, nil, nil
		}
	}
	receipt := deadletter.Write(ctx, s.options.Kafka, s.options.Config.Now(), from.settings, from.topic, []kafka.Record{letter})[0]
	if receipt.Problem != nil {
		return "", nil, receipt.Problem
	}
	return receipt.ID, []state.Entry{newEntry(key, report{Queue: from.queue, ID: receipt.ID})}, nil
}

// errantLetter gives a record without a gateway.id one, so that two dead
// letters of it, after a crash, are replayed as the same record.
func (s *Service) errantLetter(ctx context.Context, from source, errant Errant, original *kafka.Stored, name string) (kafka.Record, error) {
	const maxErrorBytes, maxClassBytes = 4000, 300
	errant.ExceptionClass = stats.Clip(errant.ExceptionClass, maxClassBytes)
	letter := reject.DeadLetter{
		Topic: from.topic, Producer: errant.By, Time: time.Now(), Timestamp: boundedTime(original.Time), Consumed: &errant.Consumed,
		Violations: []validate.Violation{{Stage: validate.StageConsumer, Code: validate.CodeConstraint, Message: stats.Clip(errant.Error, maxErrorBytes)}},
	}
	if err := s.describeStored(ctx, from, original, &letter); err != nil {
		return kafka.Record{}, err
	}
	headers := slices.Clone(original.Headers)
	if !slices.ContainsFunc(headers, func(h kafka.Header) bool { return h.Key == ingest.IDHeader }) {
		headers = append(headers, kafka.Header{Key: ingest.IDHeader, Value: []byte(name)})
	}
	return deadletter.NewRecord(letter, original.Key, original.Value, headers), nil
}

// describeStored notes how the pipeline is to read a record's bytes so that it
// writes the same bytes again.
func (s *Service) describeStored(ctx context.Context, from source, original *kafka.Stored, letter *reject.DeadLetter) error {
	if original.Key != nil {
		letter.KeyContentType = string(contract.Binary)
		if _, framed := contract.Split(contract.Key, original.Key, original.Headers); !framed && from.settings.Framing == config.FramingNone {
			keySchema, err := s.options.Registry.Optional(ctx, contract.Key.Subject(from.topic))
			if err != nil {
				return problem.RegistryUnavailable.New("subject %s: %v", contract.Key.Subject(from.topic), err)
			} else if keySchema != nil {
				letter.KeyContentType = string(contract.JSONText)
			}
		}
	}
	if frame, framed := contract.Split(contract.Value, original.Value, original.Headers); framed {
		letter.ContentType, letter.SchemaID = string(contract.Binary), frame.ID
	} else if original.Value != nil {
		letter.ContentType = string(contract.JSON)
	}
	if from.settings.SubjectStrategy == config.ByTopic {
		letter.Subject = contract.Value.Subject(from.topic)
		return nil
	}
	payload, err := s.payloadOf(ctx, original.Value, original.Headers)
	if _, nameless := errors.AsType[unfit](err); nameless {
		return nil
	} else if err == nil {
		letter.RecordName = payload.RecordName(s.options.Config.Now().Limits.PerRecord())
	}
	return err
}
