package stats

import (
	"slices"
	"time"
)

// Filter picks series. A nil Filter picks all of them.
type Filter func(Series) bool

// Resolution is the length of the periods that a query reads.
type Resolution int

// The resolutions.
const (
	// Windows have the length of alerts.window.
	Windows Resolution = iota
	Minutes
	Hours
)

// How long the periods of each resolution are kept.
const (
	// WindowsKept is a number of windows. It is enough for one replica to take over the alerts from another.
	WindowsKept = 120
	MinutesKept = 24 * time.Hour
	HoursKept   = 7 * 24 * time.Hour
)

// Period is the totals of all replicas for one window, minute or hour.
type Period struct {
	Start time.Time
	Totals
}

// PeriodStart returns the start of the period of that length which contains t.
// Periods are aligned to the Unix epoch, so that all replicas agree on them.
func PeriodStart(t time.Time, length time.Duration) time.Time {
	return time.UnixMilli(t.UnixMilli() - t.UnixMilli()%length.Milliseconds()).UTC()
}

// Periods returns the periods that have a matching record, oldest first. It
// starts with the period that contains since. They have counts but no groups.
func (s *Stats) Periods(resolution Resolution, since time.Time, match Filter) (periods []Period) {
	s.history.each(resolution, since, time.Time{}, func(start time.Time, counted *counter) {
		if totals := counted.totals(match, false); len(totals.Counts) > 0 {
			periods = append(periods, Period{start, totals.sorted()})
		}
	})
	slices.Reverse(periods)
	return periods
}

// Total sums the periods from the one that contains since, up to but not including
// the one that starts at until. A zero until means up to now.
func (s *Stats) Total(resolution Resolution, since, until time.Time, match Filter) Totals {
	return s.TotalAndEach(resolution, since, until, match, func(time.Time, Count) {})
}

// TotalAndEach is Total, and also calls visit for each count that it adds. Both
// happen under one lock, so they agree even while more records are counted.
func (s *Stats) TotalAndEach(resolution Resolution, since, until time.Time, match Filter, visit func(start time.Time, count Count)) Totals {
	total := newCounter(totalCaps)
	s.history.each(resolution, since, until, func(start time.Time, counted *counter) {
		totals := counted.totals(match, true).sorted()
		total.add(totals)
		for _, count := range totals.Counts {
			visit(start, count)
		}
	})
	return total.totals(nil, true).sorted()
}

// Each calls visit for each matching count, in no fixed order. It starts with the
// period that contains since. It skips the groups, so it is much cheaper than Total.
func (s *Stats) Each(resolution Resolution, since time.Time, match Filter, visit func(start time.Time, count Count)) {
	s.history.each(resolution, since, time.Time{}, func(start time.Time, counted *counter) {
		for _, count := range counted.totals(match, false).Counts {
			visit(start, count)
		}
	})
}
