package deadletter

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
)

// cleanUpRegularly deletes entries from the state topic that describe nothing any
// more. Every replica does so, at random times, since deleting twice does no harm.
func (s *Store) cleanUpRegularly(ctx context.Context) {
	var suspects map[string]bool
	for kafka.Pause(ctx, time.Minute+rand.N(time.Minute)) {
		var err error
		if suspects, err = s.cleanUp(ctx, suspects); err != nil && ctx.Err() == nil {
			s.options.Logger.Warn("the state of dead letters that are gone could not all be deleted", "cause", err)
		}
	}
}

// cleanUp deletes expired lease requests, and the entries of letters that retention
// has removed. If an entry's topic seems to have been deleted, the entry is only a
// suspect at first, because a broker that has just started can be wrong about that.
// It is deleted if the next cleanUp finds the same.
func (s *Store) cleanUp(ctx context.Context, earlierSuspects map[string]bool) (suspects map[string]bool, _ error) {
	if err := s.sync(ctx); err != nil {
		return nil, err
	}
	// Take the entries before asking Kafka. An entry that is newer than Kafka's answer would look like one whose letter is gone.
	resolutions, errants := s.resolutions.snapshot(), s.errants.All()
	dlqs := dlqCache{Store: s, spans: map[string][]kafka.Span{}, current: map[dlqPartition][]*generation{}, failed: map[string]error{}}
	gone, suspects := s.leases.expired(), map[string]bool{}
	check := func(key, dlq string, at position, current func() bool) {
		span, exists := dlqs.span(ctx, dlq, at.partition)
		missing := !exists || at.offset >= span.HighWatermark || !current()
		switch {
		case dlqs.failed[dlq] != nil:
		case exists && at.offset < span.First, missing && earlierSuspects[key]:
			gone = append(gone, key)
		case missing:
			suspects[key] = true
		}
	}
	for key, r := range resolutions {
		check(key, r.DLQ, position{r.Partition, r.lastOffset()}, func() bool { return dlqs.isCurrent(ctx, r) })
	}
	for key, r := range errants {
		at, _ := positionOf(r.ID)
		check(s.errants.Remove(key).Key, r.DLQ, at, func() bool { return true })
	}
	failures := slices.Collect(maps.Values(dlqs.failed))
	return suspects, errors.Join(append(failures, s.deleteEntries(ctx, gone))...)
}

func (s *Store) deleteEntries(ctx context.Context, keys []string) error {
	const entriesPerWrite = 5000
	for keys := range slices.Chunk(keys, entriesPerWrite) {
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

// dlqCache keeps Kafka's answers for one cleanUp, so that each topic and partition is asked
// about once. A topic that cannot be read is put in failed, and the others are still cleaned up.
type dlqCache struct {
	*Store
	spans   map[string][]kafka.Span
	current map[dlqPartition][]*generation
	failed  map[string]error
}

func (s *dlqCache) span(ctx context.Context, dlq string, partition int) (span kafka.Span, exists bool) {
	spans, asked := s.spans[dlq]
	if !asked {
		var err error
		if spans, err = s.options.Kafka.Spans(ctx, dlq); err != nil && !errors.Is(err, kafka.ErrUnknownTopic) {
			s.failed[dlq] = kafka.Problem(dlq, err)
		}
		s.spans[dlq] = spans
	}
	if partition < 0 || partition >= len(spans) {
		return kafka.Span{}, false
	}
	return spans[partition], true
}

func (s *dlqCache) isCurrent(ctx context.Context, r *resolution) bool {
	place := dlqPartition{r.DLQ, r.Partition}
	if _, asked := s.current[place]; !asked {
		states, err := s.statesOf(ctx, r.DLQ, r.Partition)
		if s.current[place] = states.current; err != nil {
			s.failed[r.DLQ] = err
		}
	}
	return slices.ContainsFunc(s.current[place], func(g *generation) bool { return g.name == r.Generation })
}
