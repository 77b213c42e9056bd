package halt

import (
	"context"
	"errors"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// Check returns the problem of a write that a halt stops, or nil. With no producer,
// only a halt of the whole topic counts. seenBy is called only if there is a halt,
// to learn how much of it the caller may be told.
func (b *Board) Check(ctx context.Context, topic, producer string, seenBy func() access.Scope) error {
	stopping, err := b.Stopping(ctx, topic, producer)
	if err != nil {
		return problem.NotReady.New("whether topic %s is halted is not known: %v", topic, err)
	} else if stopping == nil {
		return nil
	}
	stopping = stopping.SeenBy(seenBy())
	return &Error{Halt: stopping, Problem: problem.Halted.New("%s is halted until an operator resumes it: %s", stopping.Stops(topic), stopping.Why())}
}

// AfterInvalid stores a halt from ForRecord, and returns the problem for the producer
// of that record. refusal says what became of the request. It waits for Kafka even
// if ctx ends, because a producer that hangs up has still sent the record.
func (b *Board) AfterInvalid(ctx context.Context, settings *config.Config, topic string, wanted Halt, seenBy access.Scope, refusal error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settings.Kafka.DeliveryTimeout)
	defer cancel()
	inForce, stored, err := b.Add(ctx, topic, wanted)
	if errors.Is(err, ErrTooManyProducers) {
		// This producer must stop, and the only way left is to stop them all.
		wanted.Producer, wanted.Reason = "", err.Error()
		inForce, stored, err = b.Add(ctx, topic, wanted)
	}
	if err != nil {
		return problem.Genuine(problem.HaltUnconfirmed.New("%v, but %s may not be halted: %v", refusal, wanted.Stops(topic), err))
	}
	if stored {
		b.logger.Warn("halted by an invalid record", "topic", topic, "stops", inForce.Stops(topic), "cause", inForce.Why())
	}
	return &Error{
		Halt:    inForce.SeenBy(seenBy),
		Problem: problem.InvalidRecords.New("%v, and %s is halted until an operator resumes it", refusal, inForce.Stops(topic)),
	}
}
