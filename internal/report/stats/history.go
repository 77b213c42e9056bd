package stats

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/coder/quartz"
	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

// history is the view of the stats topic. It adds up the snapshots of all
// replicas, in one counter for each window, minute and hour.
type history struct {
	clock quartz.Clock

	mu    sync.RWMutex
	tiers [Hours + 1]tier
	// open has the last snapshot of each bucket that may still grow. Snapshots are
	// running totals, so only the difference from the last one is added.
	open map[string]snapshot
	// closed has the start of each replica's last final bucket, so that a final
	// snapshot that is stored twice counts once.
	closed     map[string]time.Time
	lastExpiry time.Time
}

// tier has the periods of one resolution.
type tier struct {
	period, kept time.Duration
	counters     map[int64]*counter // by start, in Unix seconds
}

func newHistory(clock quartz.Clock, window time.Duration) *history {
	h := &history{clock: clock, tiers: [...]tier{
		Windows: {period: window, kept: min(WindowsKept*window, HoursKept)},
		Minutes: {period: time.Minute, kept: MinutesKept},
		Hours:   {period: time.Hour, kept: HoursKept},
	}}
	h.Reset()
	return h
}

// Reset implements state.View.
func (h *history) Reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open, h.closed = map[string]snapshot{}, map[string]time.Time{}
	for i := range h.tiers {
		h.tiers[i].counters = map[int64]*counter{}
	}
}

// Apply implements state.View.
func (h *history) Apply(entry state.Entry) {
	var latest snapshot
	if json.Unmarshal(entry.Value, &latest) != nil {
		return // not written by a gateway
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A write that timed out can still reach Kafka, after a later snapshot. Ignore it then.
	if !latest.Start.After(h.closed[latest.Replica]) || latest.size() < h.open[entry.Key].size() {
		return
	}
	growth := latest.minus(h.open[entry.Key].Totals)
	if h.open[entry.Key] = latest; latest.Final {
		delete(h.open, entry.Key)
		h.closed[latest.Replica] = latest.Start
	}
	now := h.clock.Now()
	for _, t := range h.tiers {
		start := PeriodStart(latest.Start, t.period)
		if t.tooOld(start, now) {
			continue
		}
		if t.counters[start.Unix()] == nil {
			t.counters[start.Unix()] = newCounter(periodCaps)
		}
		t.counters[start.Unix()].add(growth)
	}
	h.expire(now)
}

func (t tier) tooOld(start, now time.Time) bool { return now.Sub(start) > t.kept+t.period }

func (h *history) expire(now time.Time) {
	if now.Sub(h.lastExpiry) < time.Minute {
		return
	}
	h.lastExpiry = now
	for _, t := range h.tiers {
		maps.DeleteFunc(t.counters, func(start int64, _ *counter) bool { return t.tooOld(time.Unix(start, 0), now) })
	}
	// Entries this old belong to replicas that were killed or stopped long ago.
	maps.DeleteFunc(h.open, func(_ string, s snapshot) bool { return h.tiers[Hours].tooOld(s.Start, now) })
	maps.DeleteFunc(h.closed, func(_ string, start time.Time) bool { return h.tiers[Hours].tooOld(start, now) })
}

// each visits the newest period first. If a total has no room for all groups,
// it then keeps the violations that are still happening.
func (h *history) each(resolution Resolution, since, until time.Time, visit func(start time.Time, counted *counter)) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	t, now := h.tiers[resolution], h.clock.Now()
	for _, second := range slices.Backward(slices.Sorted(maps.Keys(t.counters))) {
		start := time.Unix(second, 0).UTC()
		if start.Add(t.period).After(since) && (until.IsZero() || start.Before(until)) && !t.tooOld(start, now) {
			visit(start, t.counters[second])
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
	counts, groups := map[Series]int64{}, map[GroupKey]int64{}
	for _, count := range earlier.Counts {
		counts[count.Series] = count.Count
	}
	for _, group := range earlier.Groups {
		groups[group.GroupKey] = group.Count
	}
	for _, count := range t.Counts {
		if count.Count -= counts[count.Series]; count.Count > 0 {
			growth.Counts = append(growth.Counts, count)
		}
	}
	for _, group := range t.Groups {
		if group.Count -= groups[group.GroupKey]; group.Count > 0 {
			growth.Groups = append(growth.Groups, group)
		}
	}
	return growth
}
