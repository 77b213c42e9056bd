package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"schemagate/client"
	"schemagate/internal/problem"
)

// deliver sends the batch in order, and stops at the first failure. No request starts after
// ctx has ended. Requests run under the second context, which Ctrl-C does not end, so that
// every request gets its reply.
func (s *sending) deliver(ctx, requests context.Context, batch []*item) error {
	for len(batch) > 0 {
		count := 1
		for count < min(len(batch), s.mostRecords) && batch[0].sharesRequest() && batch[count].sharesRequest() {
			count++
		}
		switch first := batch[0]; {
		case ctx.Err() != nil:
			return errInterrupted
		case first.fileViolation != nil:
		case first.Text == nil:
			first.refuseAsTooLarge("it is " + counted(first.Size, "byte"))
			s.sawTooLarge = true
		default:
			if err := s.deliverTogether(ctx, requests, batch[:count]); err != nil {
				return err
			}
		}
		batch = batch[count:]
	}
	return nil
}

// deliverTogether sends records in one request. If that is too large, it sends each half, and
// so on until it has found any single record that is too large.
func (s *sending) deliverTogether(ctx, requests context.Context, items []*item) error {
	if s.ordered && s.sawTooLarge && !s.Options.DryRun {
		return errWouldOvertake
	}
	err := s.request(requests, items)
	refusal, answered := errors.AsType[*client.Problem](err)
	switch {
	case !answered || errors.Is(err, client.ErrOutcomeUnknown):
		return err
	case refusal.Type == client.ProblemInvalidRecords && s.Options.DryRun:
		return nil
	case refusal.Type == client.ProblemPartialBreaksOrder && !s.ordered:
		s.ordered = true
		return s.deliverTogether(ctx, requests, items)
	case refusal.Type == client.ProblemInvalidRecords, isProblem(err, problem.HaltUnconfirmed):
		// The topic is ordered or halts, so no record may be written after the invalid one.
		for _, item := range items {
			item.requestRefused = true
		}
		return err
	case refusal.Status != http.StatusRequestEntityTooLarge:
		return err
	case len(items) == 1:
		items[0].refuseAsTooLarge(strings.Replace(refusal.Detail, "record 0 is", "it is", 1))
		s.sawTooLarge = true
		return nil
	}
	// If the limit was Kafka's, some of the records may have been written already.
	unsent := notFinal(items)
	half := (len(unsent) + 1) / 2
	if err := s.deliver(ctx, requests, unsent[:half]); err != nil {
		return err
	}
	if err := s.deliver(ctx, requests, unsent[half:]); err != nil {
		return err
	}
	if !anyTooLarge(items) {
		s.mostRecords = min(s.mostRecords, (len(items)+1)/2)
	}
	return nil
}

func (s *sending) request(ctx context.Context, items []*item) (err error) {
	options := s.Options
	options.Partial = !s.ordered
	if len(items) == 1 {
		items[0].result, err = s.client.Send(ctx, s.Topic, items[0].body(), &options)
	} else {
		values := make([][]byte, len(items))
		for i, item := range items {
			values[i] = item.body()
		}
		var reply client.Reply
		reply, err = s.client.SendMany(ctx, s.Topic, values, &options)
		assignResults(items, reply)
	}
	if errors.Is(err, client.ErrOutcomeUnknown) {
		for _, item := range items {
			item.result.Status = cmp.Or(item.result.Status, client.Unknown)
		}
	}
	return err
}

// assignResults gives each item its result. A minimal reply does not list the accepted records.
func assignResults(items []*item, reply client.Reply) {
	var unlisted client.Result
	if reply.Counts != nil {
		unlisted.Status = client.Accepted
	}
	for _, item := range items {
		item.result = unlisted
	}
	for _, result := range reply.Results {
		items[result.Index].result = result
	}
}

// isProblem reports whether the gateway answered with a problem of this kind.
func isProblem(err error, kind problem.Kind) bool {
	refusal, answered := errors.AsType[*client.Problem](err)
	return answered && string(refusal.Type) == kind.Type()
}
