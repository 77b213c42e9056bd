package ingest

import (
	"cmp"
	"context"
	"sync"
	"time"

	"schemagate/internal/contract"
	"schemagate/internal/deadletter"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/reject"
)

// deadLetterGroupBytes is how much is handed to Kafka at a time. With their
// violations, a request's dead letters can be far larger than the request.
const deadLetterGroupBytes = 4 << 20

// writeDeadLetters stores the invalid records. It stops at the first group
// that is not wholly written, and leaves the rest failed.
func (b *batch) writeDeadLetters(ctx context.Context) (failure error) {
	step, trace := b.pipeline.options.Tracer.StartSend(ctx, b.topic.DeadLetterTopicOf(b.request.Topic), b.rejected)
	defer func() { step.End(problem.ForRequest(ctx, failure)) }()
	now, group := time.Now(), letterGroups.Get().(*letterGroup)
	defer group.release()
	defer b.request.Memory.EndTurn()
	for i := range b.results {
		b.request.Memory.Pace(i)
		if result := &b.results[i]; result.Status == Failed && result.Invalid() {
			b.addDeadLetter(group, i, now, trace)
		}
		full := group.size >= min(deadLetterGroupBytes, b.settings.Limits.BodyBytes/2)
		if len(group.letters) > 0 && (full || i == len(b.results)-1) {
			if err := b.writeDeadLetterGroup(ctx, group); err != nil {
				return err
			}
			group.empty()
		}
	}
	return nil
}

// letterGroup is dead letters that are handed to Kafka together.
type letterGroup struct {
	letters []kafka.Record
	sources []int          // for each of them, its index in the request
	headers []kafka.Header // those of all letters, one after another
	size    int
}

var letterGroups = sync.Pool{New: func() any { return new(letterGroup) }}

func (g *letterGroup) empty() {
	clear(g.letters)
	clear(g.headers)
	*g = letterGroup{letters: g.letters[:0], sources: g.sources[:0], headers: g.headers[:0]}
}

// release keeps the group's lists for another request, unless they are unusually long.
func (g *letterGroup) release() {
	const keptHeaders = 4096
	if g.empty(); cap(g.headers) <= keptHeaders {
		letterGroups.Put(g)
	}
}

func (b *batch) writeDeadLetterGroup(ctx context.Context, group *letterGroup) error {
	b.request.Memory.EndTurn()
	var failure error
	for i, receipt := range deadletter.Write(ctx, b.pipeline.options.Kafka, b.settings, b.topic, b.request.Topic, group.letters) {
		result := &b.results[group.sources[i]]
		if receipt.Outcome == kafka.Written {
			result.Status, result.DeadLetter = DeadLettered, receipt.ID
			continue
		}
		result.Status, result.Err = unwrittenStatus(receipt.Receipt), writeProblem(receipt.Receipt, receipt.ProducerProblem())
		failure = cmp.Or(failure, result.Err)
	}
	return failure
}

func (b *batch) addDeadLetter(group *letterGroup, index int, now time.Time, trace []kafka.Header) {
	record, result := &b.request.Records[index], &b.results[index]
	key := record.Key.Unquoted()
	subject, _ := contract.Target{Topic: b.request.Topic, Record: result.RecordName}.Subject(b.topic) // A native record may have none.
	letter := reject.DeadLetter{
		Topic:                  b.request.Topic,
		Producer:               b.request.Producer,
		RequestID:              b.request.ID,
		Time:                   now,
		ContentType:            string(record.Value.Encoding),
		KeyContentType:         string(key.Encoding),
		Subject:                subject,
		SchemaID:               result.SchemaID(),
		Violations:             result.Violations,
		RecordName:             result.RecordName,
		Partition:              record.Partition,
		Timestamp:              record.Time,
		DecimalStringsAreBytes: b.request.DecimalStringsAreBytes,
	}
	// The trace is among the record's own headers, so a replay keeps it.
	own := b.withTrace(record.Key.Bytes, record.Value.Bytes, b.ids.headersOf(record), trace)
	stored := deadletter.NewRecord(letter, key.Stored(), record.Value.Stored(), append(group.headers, own...))
	group.headers, stored.Headers = stored.Headers, stored.Headers[len(group.headers):]
	group.letters, group.sources = append(group.letters, stored), append(group.sources, index)
	group.size += contract.Size(stored.Key, stored.Value, stored.Headers)
}
