package stats

import (
	"cmp"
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

// View answers queries about the records of all replicas. Their filters and visit
// functions run under a lock, and must not query again.
type View struct {
	history *history
	topic   string // empty for all topics
}

// OfTopic narrows the view to one topic. The cost of its queries does not depend on the
// number of other topics. The empty name stands for all topics.
func (v View) OfTopic(topic string) View { return View{v.history, topic} }

// Periods returns the periods that have a matching record, oldest first. It
// starts with the period that contains since. They have counts but no groups.
func (v View) Periods(resolution Resolution, since time.Time, match Filter) (periods []Period) {
	v.Each(resolution, since, match, func(start time.Time, count Count) {
		if len(periods) == 0 || !periods[len(periods)-1].Start.Equal(start) {
			periods = append(periods, Period{Start: start})
		}
		last := &periods[len(periods)-1]
		last.Counts = append(last.Counts, count)
	})
	for _, period := range periods {
		period.sorted()
	}
	return periods
}

// Each calls visit for each matching count of each period, oldest period first. It starts
// with the period that contains since.
func (v View) Each(resolution Resolution, since time.Time, match Filter, visit func(start time.Time, count Count)) {
	h := v.history
	h.mu.RLock()
	defer h.mu.RUnlock()
	wanted := h.names.matching(v.topic, match, false)
	for _, p := range h.tiers[resolution].between(since, time.Time{}, h.clock.Now()) {
		start := time.UnixMilli(p.startMS).UTC()
		p.each(wanted, func(i int, tally Tally) { visit(start, Count{h.names.all[wanted[i]].Series, tally}) })
	}
}

// Total sums the periods from the one that contains since, up to but not including
// the one that starts at until. A zero until means up to now.
func (v View) Total(resolution Resolution, since, until time.Time, match Filter) Totals {
	return v.TotalAndTimeline(resolution, since, until, match, func(time.Time, Outcome, int64) {})
}

// TotalAndTimeline is Total, and also calls visit with each period's records of each
// outcome. Both happen under one lock, so they agree even while more records are counted.
func (v View) TotalAndTimeline(resolution Resolution, since, until time.Time, match Filter, visit func(start time.Time, outcome Outcome, records int64)) Totals {
	totals := v.sum(resolution, since, until, match, true, visit).sorted()
	// If there is no room for all groups, keep the violations that are still happening.
	slices.SortStableFunc(totals.Groups, func(a, b Group) int { return cmp.Compare(b.LastMS, a.LastMS) })
	capped := newCounter(totalCaps)
	capped.add(totals)
	return totalsOf(capped.order)
}

// Timeline is TotalAndTimeline up to now, without the cost of the total.
func (v View) Timeline(resolution Resolution, since time.Time, match Filter, visit func(start time.Time, outcome Outcome, records int64)) {
	v.sum(resolution, since, time.Time{}, match, false, visit)
}

// sum returns a group once for each of its wordings.
func (v View) sum(resolution Resolution, since, until time.Time, match Filter, withGroups bool, visit func(time.Time, Outcome, int64)) (totals Totals) {
	h := v.history
	h.mu.RLock()
	defer h.mu.RUnlock()
	wanted := h.names.matching(v.topic, match, withGroups)
	// The loop over the periods runs millions of times, so it looks at no name. Each id has
	// a column for its outcome. Groups go to column 0, which is not reported.
	outcomes, columns := []Outcome{""}, make([]int, len(wanted))
	for i, id := range wanted {
		if n := &h.names.all[id]; n.fault == nil {
			if !slices.Contains(outcomes, n.Outcome) {
				outcomes = append(outcomes, n.Outcome)
			}
			columns[i] = slices.Index(outcomes, n.Outcome)
		}
	}
	sums, records := make([]Tally, len(wanted)), make([]int64, len(outcomes))
	for _, p := range h.tiers[resolution].between(since, until, h.clock.Now()) {
		clear(records)
		p.each(wanted, func(i int, tally Tally) {
			sums[i] = sums[i].Plus(tally)
			records[columns[i]] += tally.Count
		})
		for column := 1; column < len(outcomes); column++ {
			if records[column] > 0 {
				visit(time.UnixMilli(p.startMS).UTC(), outcomes[column], records[column])
			}
		}
	}
	for i, id := range wanted {
		switch n := &h.names.all[id]; {
		case sums[i].Count == 0:
		case n.fault == nil:
			totals.Counts = append(totals.Counts, Count{n.Series, sums[i]})
		default:
			totals.Groups = append(totals.Groups, n.group(sums[i]))
		}
	}
	return totals
}

// MinutesSince returns the time before which minutes were given up for lack of memory. Hours
// still have those records. It is the zero time if none were, and it only ever moves forward.
func (v View) MinutesSince() time.Time {
	v.history.mu.RLock()
	defer v.history.mu.RUnlock()
	return v.history.tiers[Minutes].floor
}
