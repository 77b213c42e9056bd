package stats

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

// Filter picks series. Nil picks all.
type Filter func(Series) bool

// Resolution is the length of the periods that a question is answered in.
type Resolution int

// The resolutions.
const (
	// Windows are the alerts' windows. The last WindowsKept are kept.
	Windows Resolution = iota
	Minutes
	Hours
)

// WindowsKept is long enough for one replica to take over the alerts from another.
const WindowsKept = 120

// Period is the fleet's totals for one window, minute or hour.
type Period struct {
	Start time.Time
	Totals
}

// Periods returns the periods that have any matching record, oldest first, from
// the one that holds since. They have counts and no groups.
func (s *Stats) Periods(resolution Resolution, since time.Time, match Filter) (periods []Period) {
	s.fleet.each(resolution, since, time.Time{}, func(start time.Time, counted *sheet) {
		if totals := counted.totals(match, false); len(totals.Counts) > 0 {
			periods = append(periods, Period{start, totals.sorted()})
		}
	})
	slices.Reverse(periods)
	return periods
}

// Total sums the periods from the one that holds since, up to but not including
// the one that starts at until. A zero until means up to now.
func (s *Stats) Total(resolution Resolution, since, until time.Time, match Filter) Totals {
	return s.sum(resolution, since, until, match, func(time.Time, Count) {})
}

// Sum is Total up to now. It also shows visit every count that it adds, so that
// a sum and its breakdown over time agree while records keep coming.
func (s *Stats) Sum(resolution Resolution, since time.Time, match Filter, visit func(start time.Time, count Count)) Totals {
	return s.sum(resolution, since, time.Time{}, match, visit)
}

func (s *Stats) sum(resolution Resolution, since, until time.Time, match Filter, visit func(time.Time, Count)) Totals {
	total := newSheet(totalCaps)
	s.fleet.each(resolution, since, until, func(start time.Time, counted *sheet) {
		totals := counted.totals(match, true).sorted()
		total.add(totals)
		for _, count := range totals.Counts {
			visit(start, count)
		}
	})
	return total.totals(nil, true).sorted()
}

// Each shows visit every matching count, in no order, from the period that
// holds since. It looks at no groups, and is much cheaper than Sum.
func (s *Stats) Each(resolution Resolution, since time.Time, match Filter, visit func(start time.Time, count Count)) {
	s.fleet.each(resolution, since, time.Time{}, func(start time.Time, counted *sheet) {
		for _, count := range counted.totals(match, false).Counts {
			visit(start, count)
		}
	})
}

// fleet folds every replica's snapshots into a sheet for each period.
type fleet struct {
	mu     sync.RWMutex
	scales [Hours + 1]scale
	// open has the last snapshot of each bucket that may still grow, so that
	// only the growth is added.
	open map[string]snapshot
	// closed has the start of each replica's last final bucket, so that a final
	// snapshot that is stored twice counts once.
	closed  map[string]time.Time
	expired time.Time
}

type scale struct {
	period, kept time.Duration
	sheets       map[int64]*sheet // by start, in Unix seconds
}

func newFleet(window time.Duration) *fleet {
	f := &fleet{scales: [...]scale{
		Windows: {period: window, kept: min(WindowsKept*window, HoursKept)},
		Minutes: {period: time.Minute, kept: MinutesKept},
		Hours:   {period: time.Hour, kept: HoursKept},
	}}
	f.Reset()
	return f
}

// Reset implements state.View.
func (f *fleet) Reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open, f.closed = map[string]snapshot{}, map[string]time.Time{}
	for i := range f.scales {
		f.scales[i].sheets = map[int64]*sheet{}
	}
}

// Apply implements state.View.
func (f *fleet) Apply(entry state.Entry) {
	var latest snapshot
	if json.Unmarshal(entry.Value, &latest) != nil {
		return // not written by a gateway
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	// A write that was given up on can still land, after a later one.
	if !latest.Start.After(f.closed[latest.Replica]) || latest.size() < f.open[entry.Key].size() {
		return
	}
	growth := latest.minus(f.open[entry.Key].Totals)
	if f.open[entry.Key] = latest; latest.Final {
		delete(f.open, entry.Key)
		f.closed[latest.Replica] = latest.Start
	}
	now := time.Now()
	for _, s := range f.scales {
		start := floor(latest.Start, s.period)
		if s.tooOld(start, now) {
			continue
		}
		if s.sheets[start.Unix()] == nil {
			s.sheets[start.Unix()] = newSheet(periodCaps)
		}
		s.sheets[start.Unix()].add(growth)
	}
	f.expire(now)
}

func (s scale) tooOld(start, now time.Time) bool { return now.Sub(start) > s.kept+s.period }

func (f *fleet) expire(now time.Time) {
	if now.Sub(f.expired) < time.Minute {
		return
	}
	f.expired = now
	for _, s := range f.scales {
		maps.DeleteFunc(s.sheets, func(start int64, _ *sheet) bool { return s.tooOld(time.Unix(start, 0), now) })
	}
	// These are of replicas that were killed, or have long stopped.
	maps.DeleteFunc(f.open, func(_ string, s snapshot) bool { return f.scales[Hours].tooOld(s.Start, now) })
	maps.DeleteFunc(f.closed, func(_ string, start time.Time) bool { return f.scales[Hours].tooOld(start, now) })
}

// each goes from the newest period back, so that a sum with no room for every
// fault names those that are still happening.
func (f *fleet) each(resolution Resolution, since, until time.Time, visit func(start time.Time, counted *sheet)) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	s, now := f.scales[resolution], time.Now()
	for _, second := range slices.Backward(slices.Sorted(maps.Keys(s.sheets))) {
		start := time.Unix(second, 0).UTC()
		if start.Add(s.period).After(since) && (until.IsZero() || start.Before(until)) && !s.tooOld(start, now) {
			visit(start, s.sheets[second])
		}
	}
}

func (t Totals) size() (records int64) {
	for _, count := range t.Counts {
		records += count.Count
	}
	return records
}

// minus returns what was counted since an earlier snapshot of the same bucket.
func (t Totals) minus(earlier Totals) (growth Totals) {
	counts, groups := map[Series]int64{}, map[Fault]int64{}
	for _, count := range earlier.Counts {
		counts[count.Series] = count.Count
	}
	for _, group := range earlier.Groups {
		groups[group.Fault] = group.Count
	}
	for _, count := range t.Counts {
		if count.Count -= counts[count.Series]; count.Count > 0 {
			growth.Counts = append(growth.Counts, count)
		}
	}
	for _, group := range t.Groups {
		if group.Count -= groups[group.Fault]; group.Count > 0 {
			growth.Groups = append(growth.Groups, group)
		}
	}
	return growth
}
