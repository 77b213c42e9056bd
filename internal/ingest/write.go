package ingest

import (
	"cmp"
	"context"
	"errors"

	"schemagate/internal/config"
	"schemagate/internal/deadletter"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

// writeValid writes the valid records, with the observed ones in their places among them. If any is not
// surely written, it returns the problem of the first.
func (b *batch) writeValid(ctx context.Context) (failure error) {
	if len(b.outgoing) == 0 {
		return nil
	}
	topic, spec := b.destination()
	step, trace := b.pipeline.options.Tracer.StartSend(ctx, topic, len(b.outgoing))
	defer func() { step.End(problem.ForRequest(ctx, failure)) }()
	if trace != nil {
		for i := range b.outgoing {
			out := &b.outgoing[i]
			out.Headers = b.withTrace(out.Key, out.Value, out.Headers, trace)
		}
	}
	if err := b.refuseOversized(ctx, topic); err != nil {
		return err
	}
	b.receipts = b.pipeline.options.Kafka.ProduceOrCreate(ctx, topic, spec, kafka.Partitioner(b.topic.Partitioner), b.outgoing, b.receipts)
	for i, receipt := range b.receipts {
		result := &b.results[b.sources[i]]
		result.Partition = receipt.Partition
		if receipt.Outcome == kafka.Written {
			result.Status, result.Offset, result.Time = Accepted, receipt.Offset, receipt.Time
			if result.Observable {
				result.Status = Observed
			}
			continue
		}
		result.Status, result.Err = unwrittenStatus(receipt), writeProblem(receipt, b.destinationProblem(topic, receipt.Err))
		failure = cmp.Or(failure, result.Err)
	}
	return failure
}

// refuseOversized fails all the valid records if Kafka is certain to refuse one for its size.
// Kafka itself would do so only after it has stored the records before that one.
func (b *batch) refuseOversized(ctx context.Context, topic string) error {
	if len(b.outgoing) == 1 || b.request.AnsweredSingly {
		return nil
	}
	found := b.pipeline.options.Kafka.FindOversized(ctx, topic, b.outgoing)
	if found == nil {
		return nil
	}
	refusal := problem.TooLarge.New("record %d is %d bytes as it would go to Kafka, and topic %s allows %d (max.message.bytes), so no record was sent",
		b.sources[found.Index], found.Bytes, topic, found.Limit)
	for _, source := range b.sources {
		b.results[source].Status, b.results[source].Err = Failed, refusal
	}
	return refusal
}

// destination returns where valid records go, and how to create that topic if
// the gateway may.
func (b *batch) destination() (string, *kafka.TopicSpec) {
	if group := b.request.RetryGroup; group != "" {
		topic := config.RetryTopic(b.request.Topic, group)
		return topic, deadletter.SpecToCreate(b.settings, topic)
	}
	if b.pipeline.options.CreateProducerTopics {
		return b.request.Topic, &kafka.TopicSpec{Name: b.request.Topic, Partitions: b.topic.Partitions}
	}
	return b.request.Topic, nil
}

func unwrittenStatus(receipt kafka.Receipt) Status {
	if receipt.Outcome == kafka.NotWritten {
		return Failed
	}
	return Unknown
}

// writeProblem marks a failure of Kafka as not caused by the caller. The gateway waits
// for queued records even after the caller has hung up, so such a failure is a real outage.
func writeProblem(receipt kafka.Receipt, err error) error {
	if errors.Is(receipt.Err, context.Canceled) {
		return err
	}
	return problem.Genuine(err)
}

// destinationProblem tells a missing retry topic, which is the gateway's own, from a producer's.
func (b *batch) destinationProblem(topic string, err error) error {
	switch {
	case !errors.Is(err, kafka.ErrUnknownTopic):
		return kafka.Problem(topic, err)
	case b.request.RetryGroup != "":
		return problem.UnknownTopic.New("%s", deadletter.ExplainMissing(b.settings, topic))
	}
	return problem.UnknownTopic.New("topic %s does not exist in Kafka, and the gateway does not create it", topic)
}

// explainFailed gives a cause to the failed records that were never tried.
func (b *batch) explainFailed(cause error) {
	for i := range b.results {
		if result := &b.results[i]; result.Status == Failed && result.Err == nil {
			result.Err = cause
		}
	}
}

// outcome is the request's error, given the first failure of this attempt. A
// request with an unknown record is never a success, even if that record is
// from an earlier attempt.
func (b *batch) outcome(failure error) error {
	if failure != nil && Counts(b.results)[Failed] > 0 {
		return failure
	}
	for i := range b.results {
		if b.results[i].Status == Unknown {
			return problem.Genuine(problem.OutcomeUnknown.New("Kafka did not confirm the records marked unknown, so sending them again may store them twice: %v",
				b.results[i].Err))
		}
	}
	return failure
}
