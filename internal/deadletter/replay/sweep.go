package replay

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
)

// sweepRegularly deletes state that no longer describes anything. Every replica
// does, at its own times; deleting twice does no harm.
func (s *Service) sweepRegularly(ctx context.Context) {
	var doubted map[string]bool
	for {
		select {
		case <-time.After(time.Minute + rand.N(time.Minute)):
		case <-ctx.Done():
			return
		}
		var err error
		if doubted, err = s.sweep(ctx, doubted); err != nil && ctx.Err() == nil {
			s.options.Logger.Warn("the state of dead letters that are gone could not all be deleted", "cause", err)
		}
	}
}

// sweep deletes expired claims, and the entries for letters that retention has
// removed. Entries whose topic seems to have been deleted go only if the sweep
// before doubted them too, since a broker that has just started may be wrong.
func (s *Service) sweep(ctx context.Context, doubtedBefore map[string]bool) (doubted map[string]bool, _ error) {
	if err := s.sync(ctx); err != nil {
		return nil, err
	}
	// The entries are taken before Kafka is asked, so none is newer than its answers.
	resolutions, reports := s.ledger.snapshot(), s.reports.snapshot()
	survey := survey{Service: s, spans: map[string][]kafka.Span{}, current: map[queuePartition][]*generation{}, failed: map[string]error{}}
	gone, doubted := s.claims.expired(), map[string]bool{}
	judge := func(key, queue string, at position, current func() bool) {
		span, exists := survey.span(ctx, queue, at.partition)
		missing := !exists || at.offset >= span.HighWatermark || !current()
		switch {
		case survey.failed[queue] != nil:
		case exists && at.offset < span.First, missing && doubtedBefore[key]:
			gone = append(gone, key)
		case missing:
			doubted[key] = true
		}
	}
	for key, r := range resolutions {
		judge(key, r.Queue, position{r.Partition, r.lastOffset()}, func() bool { return survey.isCurrent(ctx, r) })
	}
	for key, r := range reports {
		at, _ := positionOf(r.ID)
		judge(key, r.Queue, at, func() bool { return true })
	}

	var failures []error
	for _, err := range survey.failed {
		failures = append(failures, err)
	}
	return doubted, errors.Join(append(failures, s.deleteEntries(ctx, gone))...)
}

func (s *Service) deleteEntries(ctx context.Context, keys []string) error {
	const together = 5000
	for keys := range slices.Chunk(keys, together) {
		entries := make([]state.Entry, len(keys))
		for i, key := range keys {
			entries[i].Key = key
		}
		if err := s.options.State.Put(ctx, entries...); err != nil {
			return err
		}
	}
	return nil
}

// survey asks Kafka about each topic and partition once. A topic that cannot be
// read is noted in failed, and does not hold up the others.
type survey struct {
	*Service
	spans   map[string][]kafka.Span
	current map[queuePartition][]*generation
	failed  map[string]error
}

func (s *survey) span(ctx context.Context, queue string, partition int) (span kafka.Span, exists bool) {
	spans, asked := s.spans[queue]
	if !asked {
		var err error
		if spans, err = s.options.Kafka.Spans(ctx, queue); err != nil && !errors.Is(err, kafka.ErrUnknownTopic) {
			s.failed[queue] = kafka.Problem(queue, err)
		}
		s.spans[queue] = spans
	}
	if partition < 0 || partition >= len(spans) {
		return kafka.Span{}, false
	}
	return spans[partition], true
}

func (s *survey) isCurrent(ctx context.Context, r *resolution) bool {
	place := queuePartition{r.Queue, r.Partition}
	if _, asked := s.current[place]; !asked {
		standing, err := s.standing(ctx, r.Queue, r.Partition)
		if s.current[place] = standing.current; err != nil {
			s.failed[r.Queue] = err
		}
	}
	return slices.ContainsFunc(s.current[place], func(g *generation) bool { return g.name == r.Generation })
}
