package deadletter

import (
	"context"
	"errors"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/reject"
)

// NewRecord lays out a dead letter: the original's key, value and headers,
// followed by the headers that describe the letter. It appends to headers.
func NewRecord(letter reject.DeadLetter, key, value []byte, headers []kafka.Header) kafka.Record {
	// The record gets the letter's time, not the original's, because retention counts from it.
	return kafka.Record{Key: key, Value: value, Headers: letter.AppendHeaders(headers), Time: letter.Time, Partition: kafka.AnyPartition}
}

// Receipt says what became of one dead letter. It has either an ID or a Problem.
type Receipt struct {
	kafka.Receipt
	ID string
	// Problem says why the letter is not surely stored.
	Problem error
}

// Write stores records from NewRecord in the dead-letter topic of the topic with
// this name, and returns a receipt for each. It creates the dead-letter topic if
// that is missing and the config allows it. It blocks until Kafka has answered
// or the delivery timeout has passed.
func Write(ctx context.Context, client *kafka.Client, settings *config.Config, topic *config.Topic, name string, records []kafka.Record) []Receipt {
	dlq := topic.DeadLetterTopicOf(name)
	receipts := make([]Receipt, len(records))
	for i, written := range client.ProduceOrCreate(ctx, dlq, SpecToCreate(settings, dlq), kafka.Partitioner(topic.Partitioner), records, nil) {
		r := &receipts[i]
		switch r.Receipt = written; {
		case r.Outcome == kafka.Written:
			r.ID = reject.DeadLetter{Time: records[i].Time}.ID(r.Partition, r.Offset)
		case errors.Is(r.Err, kafka.ErrUnknownTopic):
			r.Problem = problem.KafkaUnavailable.New("%s", ExplainMissing(settings, dlq))
		default:
			r.Problem = kafka.Problem(dlq, r.Err)
		}
	}
	return receipts
}

// ProducerProblem words the receipt's problem for the producer of an invalid
// record. It never blames the record, because only the operator can fix what
// Kafka says about a dead-letter topic.
func (r Receipt) ProducerProblem() error {
	kind := problem.KafkaUnavailable
	if problem.Is(r.Problem, problem.KafkaDenied) {
		kind = problem.KafkaDenied
	}
	return kind.New("invalid records could not be dead-lettered: %v", r.Problem)
}
