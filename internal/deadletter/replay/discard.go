package replay

import (
	"context"

	"schemagate/internal/access"
)

// Discard closes open dead letters without writing them anywhere. They stay in
// the dead-letter topic until retention removes them. With an error comes what
// was done before it.
func (s *Service) Discard(ctx context.Context, request Request) (outcome Outcome, err error) {
	defer func() { s.audit(ctx, access.ActionDiscard, request, outcome, err) }()
	j, err := s.newJob(request, Discarded)
	if err != nil {
		return Outcome{}, err
	}
	j.action = discarder{}
	return j.run(ctx)
}

type discarder struct{}

func (discarder) prepare(context.Context, *item) error { return nil }

func (discarder) apply(ctx context.Context, items []*item) error {
	if ctx.Err() == nil {
		for _, it := range items {
			it.Status = StatusDiscarded
		}
	}
	return nil
}
