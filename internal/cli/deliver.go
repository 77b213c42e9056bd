package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"schemagate/client"
)

const problemHaltUnconfirmed client.ProblemType = "urn:schemagate:problem:halt-unconfirmed"

// deliver gives a result to each record that it can, in order, and stops at the
// first failure. No request starts once ctx has ended.
func (s *sending) deliver(ctx, requests context.Context, batch []*item) error {
	for len(batch) > 0 {
		count := 1
		for count < min(len(batch), s.mostRecords) && batch[0].sharesRequest() && batch[count].sharesRequest() {
			count++
		}
		switch first := batch[0]; {
		case ctx.Err() != nil:
			return errInterrupted
		case first.fileFault != nil:
		case first.Text == nil:
			first.refuseAsTooLarge("it is " + counted(first.Size, "byte"))
			s.leftOut = true
		default:
			if err := s.deliverTogether(ctx, requests, batch[:count]); err != nil {
				return err
			}
		}
		batch = batch[count:]
	}
	return nil
}

// deliverTogether sends records in one request. If that is too large, it sends
// the halves, down to the single record that is to blame.
func (s *sending) deliverTogether(ctx, requests context.Context, items []*item) error {
	if s.ordered && s.leftOut && !s.Options.DryRun {
		return errWouldOvertake
	}
	err := s.request(requests, items)
	problem, answered := errors.AsType[*client.Problem](err)
	switch {
	case !answered || errors.Is(err, client.ErrOutcomeUnknown):
		return err
	case problem.Type == client.ProblemInvalidRecords && s.Options.DryRun:
		return nil
	case problem.Type == client.ProblemPartialBreaksOrder && !s.ordered:
		s.ordered = true
		return s.deliverTogether(ctx, requests, items)
	case problem.Type == client.ProblemInvalidRecords, problem.Type == problemHaltUnconfirmed:
		// The topic is ordered, or halts: nothing may pass the invalid record.
		for _, item := range items {
			item.heldUp = true
		}
		return err
	case problem.Status != http.StatusRequestEntityTooLarge:
		return err
	case len(items) == 1:
		items[0].refuseAsTooLarge(strings.Replace(problem.Detail, "record 0 is", "it is", 1))
		s.leftOut = true
		return nil
	}
	// Kafka's own limit can strike after some of the records were written.
	unsent := unsettled(items)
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

// assignResults fills in the accepted records, which a minimal reply leaves out.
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

func isProblem(err error, kind client.ProblemType) bool {
	problem, answered := errors.AsType[*client.Problem](err)
	return answered && problem.Type == kind
}
