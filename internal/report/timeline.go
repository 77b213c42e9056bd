package report

import (
	"time"

	"schemagate/internal/report/stats"
)

// timeline is periods of one length, with no gaps.
type timeline struct {
	length  time.Duration
	periods []Period
}

func newTimeline(since, until time.Time, length time.Duration) timeline {
	t := timeline{length: length}
	for start := since.Truncate(length); !start.After(until); start = start.Add(length) {
		t.periods = append(t.periods, Period{Start: start})
	}
	return t
}

// add puts counts from the future into the last period. They come from a replica whose clock is ahead.
func (t timeline) add(at time.Time, outcome stats.Outcome, records int64) {
	var counts Counts
	counts.add(outcome, records)
	period := &t.periods[min(int(at.Sub(t.periods[0].Start)/t.length), len(t.periods)-1)]
	period.Accepted += counts.Accepted
	period.Invalid += counts.Invalid
}
