package stats

import (
	"log/slog"
	"sync"
	"time"

	"github.com/coder/quartz"
	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

// history is the view of the stats topic. It adds up the snapshots of all
// replicas, for each window, minute and hour.
type history struct {
	clock  quartz.Clock
	logger *slog.Logger
	budget budget

	mu      sync.RWMutex
	tiers   [Hours + 1]tier
	names   names
	writers writers
	// newest is the start of the newest bucket, but never in the future. While the topic
	// is read from its start, it says how far the reading has come.
	newest                  time.Time
	lastExpiry, lastWarning time.Time
}

func newHistory(clock quartz.Clock, window time.Duration, logger *slog.Logger) *history {
	h := &history{clock: clock, logger: logger, budget: defaultBudget, tiers: [...]tier{
		Windows: {length: window, kept: min(WindowsKept*window, HoursKept)},
		Minutes: {length: time.Minute, kept: MinutesKept},
		Hours:   {length: time.Hour, kept: HoursKept},
	}}
	h.Reset()
	return h
}

// Reset implements state.View.
func (h *history) Reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.names, h.writers, h.newest = newNames(), newWriters(), time.Time{}
	for i, t := range h.tiers {
		h.tiers[i] = tier{length: t.length, kept: t.kept, floor: t.floor}
	}
}

// Apply implements state.View.
func (h *history) Apply(entry state.Entry) {
	var s snapshot
	if json.Unmarshal(entry.Value, &s) != nil {
		return // not written by a gateway
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.clock.Now()
	if s.Start.Before(h.forgottenBefore(now)) || !h.writers.cutToGrowth(&s) {
		return
	}
	h.add(s.Start, s.Totals, now)
	if s.Start.After(h.newest) && !s.Start.After(now) {
		h.newest = s.Start
		h.writers.closeAbandoned(h.newest.Add(-abandonedAfter), h.budget.openPages)
	}
	h.expire(now)
	h.keepToBudget(now)
}

func (h *history) add(start time.Time, growth Totals, now time.Time) {
	var periods [len(h.tiers)]*period
	for i := range h.tiers {
		periods[i] = h.tiers[i].toChange(start, now, len(h.names.all))
	}
	add := func(id nameID, tally Tally, isGroup bool) {
		for resolution, p := range periods {
			switch {
			case p == nil:
			case isGroup || Resolution(resolution) == Hours:
				p.add(id, tally)
			default:
				p.add(id, Tally{tally.Count, p.startMS, p.startMS})
			}
		}
	}
	used := usageAt(start.UnixMilli())
	for i := range growth.Counts {
		if count := &growth.Counts[i]; count.Count > 0 {
			add(h.names.ofSeries(count.Series, used), count.Tally, false)
		}
	}
	for _, group := range growth.Groups {
		if group.Count > 0 {
			add(h.names.ofGroup(h.names.ofSeries(group.Series, used), faultOf(group), used), group.Tally, true)
		}
	}
}

// forgottenBefore returns the time before which no tier keeps a period.
func (h *history) forgottenBefore(now time.Time) time.Time {
	return time.UnixMilli(min(h.tiers[Windows].oldestMS(now), h.tiers[Hours].oldestMS(now)))
}

func (h *history) expire(now time.Time) {
	if now.Sub(h.lastExpiry) < time.Minute {
		return
	}
	h.lastExpiry = now
	for i := range h.tiers {
		h.tiers[i].expire(now)
	}
	before := h.forgottenBefore(now)
	h.writers.expire(before)
	h.names.remove(h.names.ids(func(n *name) bool { return n.lastMS < before.UnixMilli() }))
}
