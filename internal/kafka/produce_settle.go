package kafka

import (
	"cmp"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"
)

// settle acts on the broker's answer for a partition's batch.
//
// The rule throughout: once an attempt may have been written, the batch is
// either sent again unchanged, for the broker to recognise, or reported as
// Unknown. Its records never go into another batch.
func (p *producer) settle(part *partition, result *produce.ResponsePartition) {
	code, err := kafkago.Error(result.ErrorCode), codeError(result.ErrorCode, result.ErrorMessage)
	doubtful := part.batch.doubtful
	switch {
	case err == nil:
		part.acknowledge(result.BaseOffset, result.LogAppendTime)
	case doubtful && (isFinal(err) || lostTrack(code)):
		part.giveUp(err)
		part.identity.valid = part.identity.valid && !disowned(code)
	case blamesRecord(code):
		part.isolate(result, err)
	case isFinal(err):
		part.dissolve()
		part.failAll(err)
	case lostTrack(code):
		part.dissolve()
		part.identity.bump()
		part.identity.valid = part.identity.valid && !disowned(code)
		p.retryLater(part, err)
		return
	default:
		if doubtful || !precedesAppend(code) {
			part.batch.doubtful = true
		} else {
			part.dissolve()
		}
		p.retryLater(part, err)
		return
	}
	p.release(part)
}

// precedesAppend lists the passing errors that prove an attempt was not
// written. All others may follow an append: timeouts, "not leader" and "not
// enough replicas after append" are known to.
func precedesAppend(code kafkago.Error) bool {
	return code == kafkago.NotEnoughReplicas || code == kafkago.UnknownTopicOrPartition || code == kafkago.InvalidMessage
}

// blamesRecord lists the refusals that one record can bring on a whole batch.
func blamesRecord(code kafkago.Error) bool {
	return code == kafkago.MessageSizeTooLarge || code == kafkago.RecordListTooLarge ||
		code == kafkago.InvalidRecord || code == kafkago.InvalidTimestamp
}

// lostTrack lists the ways in which a broker says that it cannot place a batch
// in this producer's sequence, and so cannot tell a duplicate either.
func lostTrack(code kafkago.Error) bool {
	return code == kafkago.OutOfOrderSequenceNumber || code == kafkago.DuplicateSequenceNumber ||
		code == kafkago.UnknownProducerId || disowned(code)
}

// disowned lists those of them that a new epoch does not cure.
func disowned(code kafkago.Error) bool {
	return code == kafkago.InvalidProducerEpoch || code == kafkago.InvalidProducerIDMapping || code == kafkago.ProducerFenced
}

func (p *partition) acknowledge(baseOffset, appendTime int64) {
	for _, m := range p.batch.members {
		m.run.acknowledge(baseOffset+int64(m.first), appendTime)
	}
	p.identity.advance(p.batch.count)
	p.dissolve()
	p.batchLimit = min(p.batchLimit+p.batchLimit/4+1, maxBatchBytes)
	p.failures, p.lastError = 0, nil
	p.setTimingOut(false)
}

// isolate fails the records at fault in a refused batch and leaves the rest
// queued. If the broker names none, batches are halved until they pass or the
// culprit stands alone.
func (p *partition) isolate(result *produce.ResponsePartition, refusal error) {
	members, count, size := slices.Clone(p.batch.members), p.batch.count, p.batch.plainSize
	p.dissolve()

	named := false
	for _, fault := range result.RecordErrors {
		position := int(fault.BatchIndex)
		if position < 0 || position >= count {
			continue
		}
		named = true
		at, _ := slices.BinarySearchFunc(members, position, func(m member, position int) int {
			return cmp.Compare(m.first+m.count-1, position)
		})
		members[at].run.failAt(position-members[at].first, recordError(result.ErrorCode, fault.BatchIndexErrorMessage))
	}
	switch {
	case named:
	case count == 1:
		members[0].run.failAt(0, refusal)
	default:
		p.batchLimit = size / 2
	}
}

// recordError words one record's fault. A batch with several kinds of fault
// carries the code of one of them, so a missing key is told by its message.
func recordError(code int16, message string) error {
	if lacksKey(message) {
		code = int16(kafkago.InvalidRecord)
	}
	return codeError(code, message)
}
