package ingest

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
)

// LongestThrottle is how long a Kafka client is made to wait for its quota. A producer that owes more
// than this is refused, since a longer wait could outlast its client's timeout for a request.
const LongestThrottle = 5 * time.Second

// NativeBatch is what a Kafka client sends to one partition. Its records are from contract.Record.SetNative.
type NativeBatch struct {
	Topic, Producer string
	Partition       int
	Records         []contract.Record
	// Results has an entry for each record. Screen gives the status Valid to those that may go to Kafka.
	Results []Result
	// Sequenced says that the batch has a producer id. No record can then be taken out of
	// it, because Kafka would refuse the producer's next sequence number.
	Sequenced bool
	// Memory counts the violations and the dead letters, until the caller releases it.
	Memory *inflight.Reservation
}

// Screened is what is left to do once Kafka has answered for a batch. It shares no memory with the NativeBatch.
type Screened struct {
	// invalid has copies of only the invalid records.
	invalid batch
	valid   []validCount
	// Held is the bytes that it has taken from the batch's reservation.
	Held int
}

type validCount struct {
	schema  *contract.SchemaVersion
	records int
}

// Screen admits and judges a batch, and applies its topic's policy. It can store a halt or dead
// letters with the gateway's own rights, so Kafka must have said that the client may write to the topic.
//
// After an error, which holds a *problem.Error, nothing of the batch may go to Kafka. Otherwise the
// caller sends the records that have the status Valid, and calls Settle if Kafka takes them.
func (p *Pipeline) Screen(ctx context.Context, settings *config.Config, topic *config.Topic, native *NativeBatch) (*Screened, error) {
	request := &Request{Topic: native.Topic, Producer: native.Producer, Records: native.Records, roomForResults: native.Results, Memory: native.Memory, native: true}
	b := p.newBatch(settings, topic, request, nil)
	defer b.release()
	err := b.keepIfHalted(b.screen(ctx, native.Sequenced))
	var screened *Screened
	if err == nil {
		screened, err = b.keepForLater(native.Partition)
	}
	// If the dead letters cannot be stored, the client sends the valid records again too. So for a while
	// after that, the dead letters go first. Otherwise each retry would store the valid ones.
	if err == nil && screened.TakesOut() && p.deadLettersFailedLately(native.Topic) {
		err = screened.storeDeadLetters(ctx)
	}
	if err != nil {
		request.ReleaseResults()
		return nil, err
	}
	b.shadow(Valid)
	screened.Held = request.resultBytes
	return screened, nil
}

func (b *batch) screen(ctx context.Context, sequenced bool) error {
	if err := checkRequest(b.request, b.topic, b.settings.Limits); err != nil {
		return err
	}
	if err := b.checkHalts(ctx); err != nil {
		return err
	}
	if err := b.oweQuota(); err != nil {
		return err
	}
	if err := b.judge(ctx); err != nil {
		return err
	}
	handling, consequence := b.topic.Handling(), "nothing of this batch was written"
	if b.check.LacksSubject() && !handling.Observes {
		handling = config.Handling{}
	}
	if b.rejected == 0 || handling.TakesInvalid() && !sequenced {
		return b.checkHalts(ctx) // Checking can take seconds, and a halt may have come meanwhile.
	}
	if handling.TakesInvalid() {
		consequence += ", because records cannot be taken out of an idempotent or transactional producer's batch"
	}
	err := b.refuse(ctx, handling, consequence)
	b.count(err)
	b.keepRejections()
	return err
}

// oweQuota counts the batch even if that is more than the quota allows. The client pays by waiting: see Throttle.
func (b *batch) oweQuota() error {
	p, producer := b.pipeline, b.request.Producer
	if debt := p.Throttle(producer); debt > LongestThrottle {
		p.countOverQuota(b.request.Topic, producer)
		return problem.OverQuota.New("producer %q is over its quota; try again in %.3f s", producer, debt.Seconds())
	}
	p.options.Quotas.Owe(producer, b.usage())
	return nil
}

// Throttle returns how long a Kafka client must wait for its producer's quota before it sends more.
func (p *Pipeline) Throttle(producer string) time.Duration { return p.options.Quotas.Debt(producer) }

// keepForLater takes what Settle needs, so that the batch's memory is free while Kafka takes its time.
func (b *batch) keepForLater(partition int) (*Screened, error) {
	kept := &Request{Topic: b.request.Topic, Producer: b.request.Producer, Memory: b.request.Memory}
	s := &Screened{invalid: batch{pipeline: b.pipeline, settings: b.settings, topic: b.topic, request: kept, rejected: b.rejected}}
	for i := range b.results {
		result := &b.results[i]
		if !result.Invalid() {
			s.addValid(result.Value.Schema)
			continue
		}
		var letter contract.Record
		if result.Status == Rejected {
			if result.Status = Failed; b.topic.Handling().DeadLetters {
				letter = b.request.Records[i].AsText()
			} else if b.keepsRejections() {
				letter.Key = contract.Datum{Encoding: contract.Text, Bytes: []byte(b.keyText(&b.request.Records[i], &result.Verdict))}
			}
		}
		if err := b.request.reserve(0, recordCost+contract.Size(letter.Key.Bytes, letter.Value.Bytes, letter.Headers)); err != nil {
			return nil, err
		}
		// The client's partitioner may not be the topic's, so a replay must not choose again, unless it adds a key.
		if letter = cloneRecord(letter); letter.Key.Encoding != contract.Absent || b.topic.Key == "" {
			letter.Partition = &partition
		}
		kept.Records, s.invalid.results = append(kept.Records, letter), append(s.invalid.results, *result)
	}
	return s, nil
}

func cloneRecord(record contract.Record) contract.Record {
	record.Key.Bytes, record.Value.Bytes, record.Headers = bytes.Clone(record.Key.Bytes), bytes.Clone(record.Value.Bytes), slices.Clone(record.Headers)
	for i, header := range record.Headers {
		record.Headers[i].Key, record.Headers[i].Value = strings.Clone(header.Key), bytes.Clone(header.Value)
	}
	return record
}

func (s *Screened) addValid(schema *contract.SchemaVersion) {
	for i := range s.valid {
		if s.valid[i].schema == schema {
			s.valid[i].records++
			return
		}
	}
	s.valid = append(s.valid, validCount{schema, 1})
}

// TakesOut reports whether the policy keeps any record off the topic.
func (s *Screened) TakesOut() bool { return s.invalid.rejected > 0 }

// Settle stores the dead letters and counts the records. It blocks until Kafka has
// acknowledged them. After an error, the client must not be told of a success.
func (s *Screened) Settle(ctx context.Context) error {
	b := &s.invalid
	err := s.storeDeadLetters(ctx)
	if b.topic.Handling().Drops {
		b.mark(Failed, Dropped)
	}
	b.mark(Valid, Observed)
	b.count(err)
	b.keepRejections()
	for _, valid := range s.valid {
		b.pipeline.countValid(b.series(valid.schema, stats.Accepted), valid.records)
	}
	return err
}

func (s *Screened) storeDeadLetters(ctx context.Context) error {
	b := &s.invalid
	if !b.topic.Handling().DeadLetters || !slices.ContainsFunc(b.results, func(r Result) bool { return r.Status == Failed }) {
		return nil
	}
	err := b.writeDeadLetters(ctx)
	if err != nil {
		b.pipeline.deadLettersFailed.Store(b.request.Topic, time.Now())
	}
	return err
}

// deadLettersFailedLately goes by time, because another batch's success does not show that the one which failed will pass.
func (p *Pipeline) deadLettersFailedLately(topic string) bool {
	const lately = time.Minute
	failed, found := p.deadLettersFailed.Load(topic)
	return found && time.Since(failed.(time.Time)) < lately
}
