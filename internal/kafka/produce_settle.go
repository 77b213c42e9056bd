package kafka

import (
	"cmp"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"
)

// settle acts on the broker's response for a partition's batch.
//
// One rule holds throughout. Once an attempt may have been written, the batch is either sent
// again unchanged, so that the broker can recognise it, or reported as Unknown. Its records
// never go into another batch.
func (p *producer) settle(part *partition, result *produce.ResponsePartition) {
	code, err := kafkago.Error(result.ErrorCode), codeError(result.ErrorCode, result.ErrorMessage)
	maybeWritten := part.batch.maybeWritten
	switch {
	case err == nil:
		part.acknowledge(result.BaseOffset, part.appendTime(result))
	case maybeWritten && (isFinal(err) || isSequenceError(code)):
		part.giveUp(err)
		part.identity.valid = part.identity.valid && !needsNewProducerID(code)
	case causedByRecord(code):
		part.isolate(result, err)
	case isFinal(err):
		part.dropBatch()
		part.failAll(err)
	case isSequenceError(code):
		part.dropBatch()
		part.identity.bump()
		part.identity.valid = part.identity.valid && !needsNewProducerID(code)
		p.retryLater(part, err)
		return
	default:
		part.slow = part.slow || code == kafkago.RequestTimedOut
		if maybeWritten || !precedesAppend(code) {
			part.batch.maybeWritten = true
		} else {
			part.dropBatch()
		}
		p.retryLater(part, err)
		return
	}
	part.waitingSince = time.Time{}
	p.release(part)
}

// precedesAppend lists the retriable errors that prove that an attempt was not written. Any
// other can come after the write: timeouts, "not leader" and "not enough replicas after
// append" are known to.
func precedesAppend(code kafkago.Error) bool {
	return code == kafkago.NotEnoughReplicas || code == kafkago.UnknownTopicOrPartition || code == kafkago.InvalidMessage
}

// causedByRecord lists the refusals of a whole batch that a single record can cause.
func causedByRecord(code kafkago.Error) bool {
	return code == kafkago.MessageSizeTooLarge || code == kafkago.RecordListTooLarge ||
		code == kafkago.InvalidRecord || code == kafkago.InvalidTimestamp
}

// isSequenceError lists the errors with which a broker says that a batch does not fit this
// producer's sequence. It then cannot recognise a duplicate either.
func isSequenceError(code kafkago.Error) bool {
	return code == kafkago.OutOfOrderSequenceNumber || code == kafkago.DuplicateSequenceNumber ||
		code == kafkago.UnknownProducerId || needsNewProducerID(code)
}

// needsNewProducerID lists the sequence errors that a new epoch does not fix.
func needsNewProducerID(code kafkago.Error) bool {
	return code == kafkago.InvalidProducerEpoch || code == kafkago.InvalidProducerIDMapping || code == kafkago.ProducerFenced
}

// appendTime returns the time that the broker put on the batch's records, or zero or less if
// they keep their own. For a batch that it already had, Kafka gives the highest timestamp in
// it as that time, whatever the topic's message.timestamp.type is.
func (p *partition) appendTime(result *produce.ResponsePartition) int64 {
	if !p.batch.maybeWritten {
		p.topic.stampsRecords = result.LogAppendTime > 0
	} else if !p.topic.stampsRecords && result.LogAppendTime == p.batch.maxTimestamp {
		return 0
	}
	return result.LogAppendTime
}

func (p *partition) acknowledge(baseOffset, appendTime int64) {
	for _, m := range p.batch.parts {
		m.run.acknowledge(baseOffset+int64(m.first), appendTime)
	}
	p.identity.advance(p.batch.count)
	p.slow = p.slow && time.Since(p.batch.sealedAt) >= slowAfter
	p.dropBatch()
	p.batchLimit = min(p.batchLimit+p.batchLimit/4+1, maxBatchBytes)
	p.failures, p.lastError = 0, nil
	p.setTimingOut(false)
}

// isolate fails the records that caused a batch to be refused, and leaves the rest queued.
// If the broker names none, batches are halved until they are accepted or the refused record
// is alone.
func (p *partition) isolate(result *produce.ResponsePartition, refusal error) {
	parts, count, size := slices.Clone(p.batch.parts), p.batch.count, p.batch.plainSize
	p.dropBatch()

	named := false
	for _, refused := range result.RecordErrors {
		position := int(refused.BatchIndex)
		if position < 0 || position >= count {
			continue
		}
		named = true
		at, _ := slices.BinarySearchFunc(parts, position, func(m batchPart, position int) int {
			return cmp.Compare(m.first+m.count-1, position)
		})
		parts[at].run.failAt(position-parts[at].first, recordError(result.ErrorCode, refused.BatchIndexErrorMessage))
	}
	switch {
	case named:
	case count == 1:
		parts[0].run.failAt(0, refusal)
	default:
		p.batchLimit = size / 2
	}
}

// recordError returns the error for one refused record. A batch whose records were refused
// for different reasons carries the code of only one, so a missing key is recognised by its
// message.
func recordError(code int16, message string) error {
	if lacksKey(message) {
		code = int16(kafkago.InvalidRecord)
	}
	return codeError(code, message)
}
