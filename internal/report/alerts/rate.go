package alerts

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

// isInvalid leaves out trials and shadow checks. Outages are never counted.
func isInvalid(outcome stats.Outcome) bool {
	return outcome == stats.Rejected || outcome == stats.DeadLettered || outcome == stats.Dropped || outcome == stats.Errant
}

// isSent leaves out errant records too, which were counted when they were accepted.
func isSent(outcome stats.Outcome) bool {
	return outcome == stats.Accepted || outcome != stats.Errant && isInvalid(outcome)
}

// windowCount is one topic's records in one window.
type windowCount struct {
	Start   time.Time `json:"start"`
	Invalid int64     `json:"invalid"`

	sent      int64
	producers []string // of the invalid records
}

func (w windowCount) exceeds(limit config.AlertSettings) bool {
	return w.Invalid > int64(limit.AlertAbove) && float64(w.Invalid)/float64(max(w.sent, w.Invalid)) >= limit.AlertShare
}

// windowsByTopic reads the counts once for all topics. Windows are oldest first.
func (r *round) windowsByTopic() map[string][]windowCount {
	byTopic := map[string][]windowCount{}
	for _, period := range r.options.Stats.Periods(stats.Windows, r.now.Add(-r.lookback()), nil) {
		for _, count := range period.Counts {
			windows := byTopic[count.Topic]
			if len(windows) == 0 || !windows[len(windows)-1].Start.Equal(period.Start) {
				windows = append(windows, windowCount{Start: period.Start})
				byTopic[count.Topic] = windows
			}
			w := &windows[len(windows)-1]
			if isSent(count.Outcome) {
				w.sent += count.Count
			}
			if isInvalid(count.Outcome) {
				w.Invalid, w.producers = w.Invalid+count.Count, append(w.producers, count.Producer)
			}
		}
	}
	return byTopic
}

func (r *round) judgeRates() {
	byTopic := r.windowsByTopic()
	for cause, n := range r.open {
		if topic := n.Firing.Topic; cause == causeOf(InvalidRate, topic, "") && byTopic[topic] == nil {
			byTopic[topic] = []windowCount{}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		if settings, open := r.options.Config.Now().Topics.Find(topic); open {
			r.judgeRate(topic, settings.AlertSettings, byTopic[topic])
		} else {
			r.judgeRate(topic, config.AlertSettings{}, nil)
		}
	}
}

func (r *round) judgeRate(topic string, limit config.AlertSettings, windows []windowCount) {
	cause := causeOf(InvalidRate, topic, "")
	over, n := r.windowsOver(cause, limit, windows), r.open[cause]
	proven := r.proven(limit, over)
	if n == nil {
		if len(proven) > 0 {
			e := edition{Alert: Alert{Kind: InvalidRate, Topic: topic, WindowStart: proven[0].Start, Message: r.overLimit(limit, "invalid records")}}
			r.fire(cause, r.counted(e, proven[len(proven)-1].Start.Add(r.window)))
		}
		return
	}
	// A team that joins in while the alert fires has yet to hear of it.
	if slices.ContainsFunc(proven, func(w windowCount) bool { return r.hasNewTeam(n.Firing, w) }) {
		wider := *n
		wider.Firing = new(r.counted(*n.Firing, proven[len(proven)-1].Start.Add(r.window)))
		if len(wider.Firing.Teams) > len(n.Firing.Teams) {
			r.store(wider)
			return
		}
	}
	if until := r.complete(); r.quietBefore(until, n, over) {
		r.resolve(*n, r.counted(*n.Firing, until), backUnderLimit, until)
	}
}

const backUnderLimit = "A whole window has passed within the limit."

func (r *round) overLimit(limit config.AlertSettings, what string) string {
	message := fmt.Sprintf("More than %d %s in a window of %s", limit.AlertAbove, what, spell(r.window))
	if limit.AlertShare > 0 {
		message += fmt.Sprintf(", and at least %.4g%% of its records", 100*limit.AlertShare)
	}
	return message + "."
}

// windowsOver returns those past the limit that no resolved alert accounts for.
func (r *round) windowsOver(cause string, limit config.AlertSettings, windows []windowCount) []windowCount {
	return slices.DeleteFunc(slices.Clone(windows), func(w windowCount) bool { return !w.exceeds(limit) || w.Start.Before(r.accounted[cause]) })
}

// proven returns the windows that will stay past the limit. A count only grows,
// but a share falls again if good records follow, so it waits for the window's end.
func (r *round) proven(limit config.AlertSettings, over []windowCount) []windowCount {
	if limit.AlertShare == 0 {
		return over
	}
	return slices.DeleteFunc(slices.Clone(over), func(w windowCount) bool { return !w.Start.Before(r.complete()) })
}

// complete returns the end of the last window whose counts are all in.
func (r *round) complete() time.Time { return floor(r.now.Add(-r.lag()), r.window) }

// quietBefore reports whether the window that ends at until was within the
// limit, began after the alert fired, was watched throughout, and has been
// followed by no more trouble.
func (r *round) quietBefore(until time.Time, n *notice, over []windowCount) bool {
	start := until.Add(-r.window)
	watched := start.After(n.Firing.WindowStart) && start.After(n.Firing.Time) && !start.Before(r.steady)
	return watched && (len(over) == 0 || over[len(over)-1].Start.Before(start))
}

func (r *round) hasNewTeam(e *edition, w windowCount) bool {
	return !w.Start.Before(e.WindowStart) && slices.ContainsFunc(w.producers, func(producer string) bool {
		team := r.options.Config.Now().Teams.Of(producer)
		_, told := e.Teams[team]
		return team != "" && !told
	})
}

// counted fills in the invalid records since the alert's first window.
func (r *round) counted(e edition, until time.Time) edition {
	totals := r.options.Stats.Total(r.finestSince(e.WindowStart), e.WindowStart, until, func(series stats.Series) bool {
		return series.Topic == e.Topic && isInvalid(series.Outcome)
	})
	e.Count, e.Teams, e.Groups = 0, map[string]int64{}, largest(report.Groups(r.options.Config.Now().Teams, totals))
	for _, count := range totals.Counts {
		e.Count += count.Count
		if team := r.options.Config.Now().Teams.Of(count.Producer); team != "" {
			e.Teams[team] += count.Count
		}
	}
	return e
}

// finestSince returns the finest counts that still reach back to a time.
func (r *round) finestSince(since time.Time) stats.Resolution {
	switch age := r.now.Sub(since); {
	case age < min(stats.WindowsKept*r.window, stats.HoursKept):
		return stats.Windows
	case age < stats.MinutesKept:
		return stats.Minutes
	}
	return stats.Hours
}
