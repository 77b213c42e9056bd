package rollout

import (
	"bytes"
	"context"
	"hash/maphash"
	"runtime"
	"sync/atomic"
	"time"

	"schemagate/internal/report/stats"
)

const (
	// cpuShare is how much of the processors' time shadow checks may take, up to one processor.
	cpuShare = 0.05
	// burst is the work that may be done at full speed after a quiet time.
	burst = 100 * time.Millisecond

	queueBytes = 16 << 20
	// laneBytes is one producer's part of the queue, so that a loud one leaves room for the rest.
	laneBytes   = 4 << 20
	sampleBytes = 256 // what a waiting record costs beyond its own bytes
)

type sample struct {
	Value
	topic, producer string
	candidate       *candidate
	lane            *atomic.Int64
}

// shadow checks copies of accepted records. What does not fit in its queue is not checked.
type shadow struct {
	stats  *stats.Stats
	queue  chan *sample
	queued atomic.Int64
	lanes  [64]atomic.Int64
	seed   maphash.Seed
}

func newShadow(counter *stats.Stats) *shadow {
	return &shadow{stats: counter, queue: make(chan *sample, queueBytes/sampleBytes), seed: maphash.MakeSeed()}
}

// Shadowed reports whether there is a candidate to try accepted records against.
func (s Standing) Shadowed() bool { return s.candidate != nil && s.candidate.trial != nil }

// Shadow queues a copy of an accepted value, for a standing that is Shadowed.
// It never waits, and reports false if there was no room.
func (m *Manager) Shadow(standing Standing, topic, producer string, value Value) bool {
	s := m.shadow
	lane := &s.lanes[maphash.String(s.seed, producer)%uint64(len(s.lanes))]
	if held := lane.Load(); held >= laneBytes || held > 0 && s.queued.Load() >= queueBytes {
		return false
	}
	value.Bytes = bytes.Clone(value.Bytes)
	next := &sample{value, topic, producer, standing.candidate, lane}
	s.weigh(next, 1)
	select {
	case s.queue <- next:
		return true
	default:
		s.weigh(next, -1)
		return false
	}
}

func (s *shadow) weigh(waiting *sample, sign int64) {
	weight := sign * int64(len(waiting.Bytes)+sampleBytes)
	waiting.lane.Add(weight)
	s.queued.Add(weight)
}

// run rests in proportion to the time that checks take.
func (s *shadow) run(ctx context.Context) {
	share := min(cpuShare*float64(runtime.GOMAXPROCS(0)), 1)
	allowance := time.Duration(float64(burst) / share)
	var paidUntil time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case next := <-s.queue:
			started := time.Now()
			s.check(next)
			s.weigh(next, -1)
			if paidUntil.Before(started) {
				paidUntil = started
			}
			// A check that was merely descheduled must not stop the others for long.
			paidUntil = paidUntil.Add(time.Duration(float64(min(time.Since(started), burst)) / share))
		}
		if owed := time.Until(paidUntil) - allowance; owed > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(owed + 20*time.Millisecond): // a little longer, to wake seldom
			}
		}
	}
}

func (s *shadow) check(next *sample) {
	violations, err := next.candidate.trial.Try(next.Value)
	if err != nil {
		return
	}
	series := stats.Series{Topic: next.topic, Producer: next.producer, Outcome: stats.ShadowPassed, SchemaID: next.candidate.ID, Version: next.candidate.Number}
	if len(violations) == 0 {
		s.stats.Add(series, 1)
		return
	}
	series.Outcome = stats.ShadowFailed
	s.stats.AddInvalid(series, violations)
}
