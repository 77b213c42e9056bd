package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
	"schemagate/registry"
	"schemagate/validate"
)

const (
	// checkTimeout bounds the checking of a whole request, as the step budget
	// bounds that of one record.
	checkTimeout = 20 * time.Second
	// maxListedBytes bounds the violations of a whole request: 10,000 tiny
	// records could otherwise earn a reply of hundreds of megabytes. Past it,
	// each invalid record lists only its first.
	maxListedBytes = 24 << 20
	// maxJudgements bounds how often a request is judged again because a schema has changed.
	maxJudgements = 5
)

// batch is one request on its way through the pipeline.
type batch struct {
	pipeline *Pipeline
	settings *config.Config // in force when the request came, whatever a reload does meanwhile
	topic    *config.Topic
	request  *Request
	earlier  []Result

	judged     time.Time // when the last judgement began
	subject    string
	standing   rollout.Standing
	value, key *terms // key is nil if the topic has no key schema

	results     []Result
	invalid     int
	listedBytes int
	footprint   footprint
	turn        turn

	arena    []byte         // the encoded keys and values
	outgoing []kafka.Record // the valid records
	sources  []int          // for each of them, its index in the request
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch(p *Pipeline, settings *config.Config, topic *config.Topic, request *Request, earlier []Result) *batch {
	b := batches.Get().(*batch)
	b.pipeline, b.settings, b.topic, b.request, b.earlier = p, settings, topic, request, earlier
	return b
}

func (b *batch) release() {
	const keptBytes, keptRecords = 1 << 20, 2000
	if cap(b.arena) > keptBytes || cap(b.outgoing) > keptRecords {
		return
	}
	clear(b.outgoing)
	*b = batch{arena: b.arena[:0], outgoing: b.outgoing[:0], sources: b.sources[:0]}
	batches.Put(b)
}

func (b *batch) registry() *registry.Cache  { return b.pipeline.options.Registry }
func (b *batch) rollouts() *rollout.Manager { return b.pipeline.options.Rollout }
func (b *batch) kafka() *kafka.Client       { return b.pipeline.options.Kafka }
func (b *batch) limits() config.Limits      { return b.settings.Limits }

// check gives every record the status Valid or Rejected, and encodes the valid
// ones. An error means that the request as a whole got no verdict.
func (b *batch) check(ctx context.Context) error {
	for range maxJudgements {
		refusal := b.judge(ctx)
		if refusal == nil && b.invalid == 0 || refusal != nil && !curable(refusal) {
			return refusal
		}
		stands, err := b.stands(ctx, refusal)
		if err != nil {
			return err
		}
		if stands {
			if refusal == nil {
				b.hintAtCandidate()
			}
			return refusal
		}
	}
	return problem.RegistryUnavailable.New("the schemas of topic %s kept changing while the request was checked", b.request.Topic)
}

// judge checks the request against the cached schemas. It does not look for newer ones.
func (b *batch) judge(ctx context.Context) error {
	b.judged, b.key = time.Now(), nil
	if err := b.resolve(ctx); err != nil {
		return err
	}
	if err := b.checkPartitions(ctx); err != nil {
		return err
	}
	return b.checkRecords(ctx)
}

func (b *batch) checkRecords(ctx context.Context) error {
	clear(b.outgoing)
	b.arena, b.outgoing, b.sources, b.invalid, b.listedBytes = b.arena[:0], b.outgoing[:0], b.sources[:0], 0, 0
	b.footprint.retired = 0
	defer b.endTurn()
	if b.results = b.request.RoomForResults; b.results == nil {
		b.results = make([]Result, len(b.request.Records))
	}
	started, encodedBytes, limits := time.Now(), 0, b.limits()

	for i := range b.request.Records {
		result := &b.results[i]
		if b.earlier != nil && b.earlier[i].settled() {
			*result = b.earlier[i]
			continue
		}
		if i > 0 && (ctx.Err() != nil || time.Since(started) > checkTimeout) {
			return problem.Overloaded.New("checking the request took too long; send fewer records at a time")
		}
		*result = Result{} // of an earlier check, against another version
		record := &b.request.Records[i]
		if err := b.claimGrowth(encodedBytes); err != nil {
			return err
		}
		if err := b.takeTurn(ctx, len(record.Key.Bytes)+len(record.Value.Bytes)); err != nil {
			return err
		}
		b.makeRoom(record)
		encoded, err := b.checkRecord(ctx, record, result)
		if err != nil {
			return b.noVerdict(i, err)
		}
		if result.Invalid() {
			result.Status = Rejected
			b.invalid++
			continue
		}
		size := recordSize(encoded.Key, encoded.Value, b.request.Records[i].Headers)
		if size > limits.RecordBytes {
			return b.noVerdict(i, validate.ErrTooLarge)
		}
		if encodedBytes += size; encodedBytes > limits.EncodedRequestBytes() {
			return problem.TooLarge.New("once encoded, the records are over %d bytes, twice limits.body_bytes; send fewer at a time",
				limits.EncodedRequestBytes())
		}
		result.Status = Valid
		b.outgoing, b.sources = append(b.outgoing, encoded), append(b.sources, i)
	}
	return b.claimGrowth(encodedBytes)
}

func (b *batch) noVerdict(index int, err error) error {
	switch {
	case errors.Is(err, validate.ErrTooLarge):
		return problem.TooLarge.New("once encoded, record %d is over limits.record_bytes, which is %d with its key and headers",
			index, b.limits().RecordBytes)
	case errors.Is(err, validate.ErrUnknownRecord):
		return problem.UnknownSchema.New("subject %q: %v", b.subject, err)
	case errors.Is(err, validate.ErrTimeout):
		return problem.Overloaded.New("record %d: %v", index, err)
	}
	if _, known := errors.AsType[*problem.Error](err); known {
		return err
	}
	return problem.SchemaUnusable.New("subject %q could not check record %d: %v", b.subject, index, err)
}

// checkPartitions refuses a partition that does not exist before anything is
// stored, and in a dry run too. If Kafka cannot say, the write will.
func (b *batch) checkPartitions(ctx context.Context) error {
	highest := -1
	for i := range b.request.Records {
		if partition := b.request.Records[i].Partition; partition != nil {
			highest = max(highest, *partition)
		}
	}
	if highest < 0 {
		return nil
	}
	topic, err := b.kafka().Topic(ctx, b.request.Topic)
	if err == nil && highest >= len(topic.Partitions) {
		return problem.UnknownPartition.New("topic %s has partitions 0 to %d, not %d", b.request.Topic, len(topic.Partitions)-1, highest)
	}
	return nil
}

// mark moves every record of one status to another.
func (b *batch) mark(from, to Status) {
	for i := range b.results {
		if b.results[i].Status == from {
			b.results[i].Status = to
		}
	}
}

func (b *batch) invalidError(consequence string) error {
	switch total := len(b.results); {
	case b.invalid == 0:
		return nil
	case total == 1:
		return problem.InvalidRecords.New("the record is invalid; %s", consequence)
	case b.invalid == 1:
		return problem.InvalidRecords.New("1 of %d records is invalid; %s", total, consequence)
	default:
		return problem.InvalidRecords.New("%d of %d records are invalid; %s", b.invalid, total, consequence)
	}
}
