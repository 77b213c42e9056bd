package ingest

import (
	"context"
	"slices"
	"time"

	"schemagate/internal/cloudevent"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/validate"
)

// checkTimeout bounds the checking of a whole request, as the step budget bounds that of one record.
const checkTimeout = 20 * time.Second

// lookAtClockEvery is in records. A look costs a tenth of a small record's check.
const lookAtClockEvery = 8

// batch is one attempt at a request, on its way through the pipeline.
type batch struct {
	pipeline *Pipeline
	settings *config.Config // as it was when the request came, whatever a reload does meanwhile
	topic    *config.Topic
	request  *Request
	earlier  []Result // of an earlier attempt, or nil

	check    contract.Check
	results  []Result
	outgoing []kafka.Record  // the records for the topic, encoded: valid ones, and those to be observed
	sources  []int           // for each of them, its index in the request
	receipts []kafka.Receipt // for each of them too
	rejected int             // how many records the check has kept off the topic
	ids      idHeaders
	repeats  repeats

	// The memory that is reserved for the encoded records and for the violations.
	reservedWork, reservedResults int
}

var batches pools[batch]

func (p *Pipeline) newBatch(settings *config.Config, topic *config.Topic, request *Request, earlier []Result) *batch {
	b := batches.get(len(request.Records))
	b.pipeline, b.settings, b.topic, b.request, b.earlier = p, settings, topic, request, earlier
	b.check.Start(p.options.Judge, contract.Request{
		Settings: settings, Topic: topic, Target: contract.Target{Topic: request.Topic, Record: request.RecordName},
		ValueSchema: request.ValueSchema, KeySchema: request.KeySchema, DecimalStringsAreBytes: request.DecimalStringsAreBytes,
		DryRun: request.DryRun, Replay: request.Replay, Native: request.native, Turns: request.Memory,
		KeepKeys: request.RetryGroup != "", // A record for a retry topic is a copy of one that was stored.
	})
	return b
}

// release keeps the batch's buffers for another request.
func (b *batch) release() {
	records := len(b.request.Records)
	clear(b.outgoing)
	b.check.Reset()
	*b = batch{check: b.check, outgoing: b.outgoing[:0], sources: b.sources[:0], receipts: b.receipts[:0], ids: b.ids.emptied()}
	batches.put(records, b)
}

// storedEarlier reports whether an earlier attempt may have stored the record with this index.
func (b *batch) storedEarlier(index int) bool {
	return b.earlier != nil && b.earlier[index].mayBeStored()
}

// checkRecords collects the records for the topic and gives them the status Valid, and the
// others Rejected. It runs again from the start if the judge finds a newer schema.
func (b *batch) checkRecords(ctx context.Context) error {
	if err := b.checkPartitions(ctx); err != nil {
		return err
	}
	clear(b.outgoing)
	b.outgoing, b.sources, b.rejected, b.ids, b.repeats = b.outgoing[:0], b.sources[:0], 0, b.ids.emptied(), repeats{}
	if b.results = b.request.roomForResults; b.results == nil {
		b.results = make([]Result, len(b.request.Records))
	}
	started, encodedBytes, mostEncodedBytes := time.Now(), 0, b.settings.Limits.EncodedRequestBytes()

	for i := range b.request.Records {
		record, result := &b.request.Records[i], &b.results[i]
		if b.storedEarlier(i) {
			*result = b.earlier[i]
			continue
		}
		if i%lookAtClockEvery == 1 && (ctx.Err() != nil || time.Since(started) > checkTimeout) {
			return problem.Overloaded.New("checking the request took too long; send fewer records at a time")
		}
		if err := b.reserveGrowth(encodedBytes); err != nil {
			return err
		}
		*result = Result{Status: Rejected}
		key, value, err := b.check.Record(ctx, i, record, &result.Verdict)
		if err != nil {
			return err
		} else if b.request.identified != nil && b.repeats.take(&b.request.identified[i], result) {
			continue
		} else if result.Invalid() && (!result.Observable || b.request.DryRun) {
			b.rejected++ // A dry run says whether records are valid, whatever the policy.
			continue
		}
		if result.Status, b.sources = Valid, append(b.sources, i); b.request.native {
			continue
		}
		if encodedBytes += contract.Size(key, value, record.Headers); encodedBytes > mostEncodedBytes {
			return problem.TooLarge.New("once encoded, the records are over %d bytes, twice limits.body_bytes; send fewer at a time", mostEncodedBytes)
		}
		b.outgoing = append(b.outgoing, b.toWrite(record, result, key, value))
	}
	return b.reserveGrowth(encodedBytes)
}

// toWrite returns a record as it goes to the topic, given its encoded key and value.
func (b *batch) toWrite(record *contract.Record, result *Result, key, value []byte) kafka.Record {
	out := kafka.Record{Key: key, Value: value, Headers: b.ids.headersOf(record), Time: record.Time, Partition: kafka.AnyPartition}
	if record.Partition != nil {
		out.Partition = *record.Partition
	}
	if b.topic.CloudEvents {
		written := contract.Binary // With Confluent's prefix, not even a JSON Schema's record is JSON.
		if b.topic.Framing == config.FramingNone && (!result.Invalid() || result.Violations[0].Stage != validate.StageParse) {
			written = contract.JSON
		}
		out.Headers = cloudevent.WithContentType(out.Headers, string(written))
	}
	if result.Observable {
		out.Headers = append(slices.Clip(out.Headers), result.Mark())
	}
	return out
}

// checkPartitions refuses a partition that does not exist before anything is stored,
// and in a dry run too. If Kafka does not answer now, the write finds the mistake.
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
	topic, err := b.pipeline.options.Kafka.Topic(ctx, b.request.Topic)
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

// invalidError returns nil if no record is rejected.
func (b *batch) invalidError(consequence string) error {
	switch invalid, total := b.rejected, len(b.results); {
	case invalid == 0:
		return nil
	case total == 1:
		return problem.InvalidRecords.New("the record is invalid; %s", consequence)
	case invalid == 1:
		return problem.InvalidRecords.New("1 of %d records is invalid; %s", total, consequence)
	default:
		return problem.InvalidRecords.New("%d of %d records are invalid; %s", invalid, total, consequence)
	}
}
