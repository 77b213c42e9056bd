package stats

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/quartz"

	"schemagate/internal/kafka/state"
)

// The exported names in this file are for the tests that also need package report.

// ManualClock moves only when it is told to, and never ticks, so the test makes each flush.
type ManualClock struct {
	quartz.Clock
	millis atomic.Int64
}

// NewManualClock starts at a whole hour.
func NewManualClock() *ManualClock {
	c := &ManualClock{Clock: quartz.NewReal()}
	c.Set(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
	return c
}

func (c *ManualClock) Now(...string) time.Time { return time.UnixMilli(c.millis.Load()).UTC() }
func (c *ManualClock) Set(now time.Time)       { c.millis.Store(now.UnixMilli()) }
func (c *ManualClock) Advance(d time.Duration) { c.millis.Add(d.Milliseconds()) }

func (c *ManualClock) TickerFunc(ctx context.Context, _ time.Duration, tick func() error, _ ...string) quartz.Waiter {
	return c.Clock.TickerFunc(ctx, 24*time.Hour, tick)
}

// StartOn returns a replica that has read its empty topic. The window is one minute.
func StartOn(t testing.TB, clock *ManualClock) *Stats {
	t.Helper()
	s, _ := startReplica(t, startCluster(t), Config{Window: time.Minute, Clock: clock})
	if err := s.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

// LimitTo gives the history less memory.
func (s *Stats) LimitTo(bytes int) {
	s.history.mu.Lock()
	defer s.history.mu.Unlock()
	s.history.budget = budget{total: bytes, names: bytes / 4, openPages: bytes / 12}
}

// Forget empties the history.
func (s *Stats) Forget() { s.history.Reset() }

// LiveBytes is the size of the live heap.
var LiveBytes = liveBytes

func pairs(count int) []Series {
	all := make([]Series, count)
	for i := range all {
		all[i] = Series{Topic: fmt.Sprintf("team-%02d.events-%04d", i%40, i), Producer: fmt.Sprintf("service-%04d", i), Outcome: Accepted, SchemaID: i + 1, Version: 1}
	}
	return all
}

// Fleet is pairs of a topic and a producer that are active in every minute.
type Fleet struct {
	Pairs int
	// Faulty is how many of them also send invalid records in every minute.
	Faulty int
}

// Minute is what a fleet sent in one minute, and what a compacted topic keeps of that.
type Minute struct {
	Start             time.Time
	Accepted, Invalid int64
	entries           []state.Entry
}

// Read gives a replica the minute's records, as its reader of the topic would.
func (s *Stats) Read(m Minute) {
	for _, entry := range m.entries {
		s.history.Apply(entry)
	}
}

// Minutes returns each minute from start on. Each pair sends up to 100 records a second.
func (f Fleet) Minutes(start time.Time, length time.Duration) iter.Seq[Minute] {
	return func(yield func(Minute) bool) {
		random, all := rand.New(rand.NewPCG(1, 2)), pairs(f.Pairs)
		for at := start; at.Before(start.Add(length)); at = at.Add(time.Minute) {
			tally := func(most int64) Tally {
				return Tally{1 + random.Int64N(most), at.UnixMilli() + random.Int64N(30_000), at.UnixMilli() + 30_000 + random.Int64N(30_000)}
			}
			m, page := Minute{Start: at}, Totals{}
			for i, series := range all {
				valid := Count{series, tally(6000)}
				page.Counts, m.Accepted = append(page.Counts, valid), m.Accepted+valid.Count
				if i < f.Faulty {
					series.Outcome = Rejected
					invalid := Count{series, tally(100)}
					page.Counts, m.Invalid = append(page.Counts, invalid), m.Invalid+invalid.Count
					page.Groups = append(page.Groups, Group{GroupKey{Series: series, Path: "/total", Code: "type"}, invalid.Tally, "total must be a number", "send it without quotes"})
				}
				if len(page.Counts) >= seriesPerPage || i == len(all)-1 {
					m.entries = append(m.entries, snapshot{writerName("FLEETREPLICA", len(m.entries)), at, true, page}.entry())
					page = Totals{page.Counts[:0], page.Groups[:0]}
				}
			}
			if !yield(m) {
				return
			}
		}
	}
}
