package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// ReportErrant gives up on a record: the gateway copies it into the dead-letter
// topic, and the consumer may commit past it. It returns the dead letter's id,
// which is the same if the group reports the record again. A replay of it goes
// to <topic>.retry.<group>, which the group should read too.
func (c *Client) ReportErrant(ctx context.Context, record Consumed, cause error) (string, error) {
	call, err := postJSON(record.Topic, "errant", struct {
		Group          string `json:"group"`
		Partition      int    `json:"partition"`
		Offset         int64  `json:"offset"`
		Error          string `json:"error"`
		ExceptionClass string `json:"exception_class,omitempty"`
	}{record.Group, record.Partition, record.Offset, cmp.Or(fmt.Sprint(cause), "no cause was given"), record.ExceptionClass})
	if err != nil {
		return "", err
	}
	reply, err := do[struct {
		DeadLetter string `json:"dead_letter"`
	}](ctx, c, call)
	if err == nil && reply.DeadLetter == "" {
		err = errForeignReply
	}
	return reply.DeadLetter, err
}

// Source is a Kafka consumer that commits only when told to. kafka-go's
// *Reader is a Source[kafka.Message].
type Source[Message any] interface {
	FetchMessage(context.Context) (Message, error)
	CommitMessages(context.Context, ...Message) error
}

// Consumer handles a group's records one at a time, and commits each only once
// it is handled or safely in the dead-letter topic.
type Consumer[Message any] struct {
	Client *Client
	Group  string
	Source Source[Message]
	// Locate says where a message was read.
	Locate func(Message) Position
	// Handle may be called more than once for a message. Mark its error with
	// Permanent or Outage where the cause is known.
	Handle func(context.Context, Message) error
	// Attempts is how many unmarked errors make a record errant. Zero means 3.
	Attempts int
	// BeforeRetry, if set, hears why handling or reporting is to be tried again.
	BeforeRetry func(cause error, wait time.Duration)
}

type (
	permanentError struct{ error }
	outageError    struct{ error }
)

func (e permanentError) Unwrap() error { return e.error }
func (e outageError) Unwrap() error    { return e.error }

// Permanent marks a handler's error as the record's fault, so that it is
// reported at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// Outage marks a handler's error as no fault of the record's, so that it is
// tried for as long as it takes and never dead-lettered. Outage(nil) is nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return outageError{err}
}

// Run returns when ctx ends, when the source fails, or when the gateway refuses
// a report for good. The message in hand is then not committed.
func (c Consumer[Message]) Run(ctx context.Context) error {
	for {
		message, err := c.Source.FetchMessage(ctx)
		if err == nil {
			err = c.process(ctx, message)
		}
		if err == nil {
			err = c.Source.CommitMessages(ctx, message)
		}
		if err != nil {
			return err
		}
	}
}

func (c Consumer[Message]) process(ctx context.Context, message Message) error {
	attemptsLeft := cmp.Or(c.Attempts, 3)
	cause := c.repeat(ctx, func() (bool, error) {
		err := c.Handle(ctx, message)
		if _, outage := errors.AsType[outageError](err); outage {
			return true, err
		}
		_, permanent := errors.AsType[permanentError](err)
		attemptsLeft--
		return !permanent && attemptsLeft > 0, err
	})
	if cause == nil || ctx.Err() != nil {
		return ctx.Err() // a handler that was cut off says nothing about the record
	}
	return c.repeat(ctx, func() (bool, error) {
		_, err := c.Client.ReportErrant(ctx, Consumed{Group: c.Group, Position: c.Locate(message)}, cause)
		if err == nil {
			return false, nil
		}
		_, passing := retryHint(err)
		return passing, fmt.Errorf("reporting an errant record: %w", err)
	})
}

// repeat calls try, with growing pauses, while it fails and asks for another go.
func (c Consumer[Message]) repeat(ctx context.Context, try func() (again bool, err error)) error {
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		again, err := try()
		if err == nil || !again {
			return err
		}
		wait := backoff/2 + rand.N(backoff/2)
		if c.BeforeRetry != nil && ctx.Err() == nil {
			c.BeforeRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
