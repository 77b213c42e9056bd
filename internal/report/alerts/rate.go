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

// rate is a kind of alert that fires when a topic has too many bad records in a window.
type rate struct {
	kind Kind
	// bad records count towards the limit, and their share is of the whole.
	bad, whole stats.Filter
	// hasProducers says that the teams that sent the records are known, and so are told.
	hasProducers bool
	// limit returns a topic's limit, and the message of an alert that is over it.
	limit func(*evaluation, *config.Topic) (config.AlertSettings, string)
}

var sentRate = rate{
	kind: InvalidRate, hasProducers: true,
	bad: func(s stats.Series) bool { return s.Outcome.Invalid() || s.Outcome == stats.Errant },
	// Errant records were already counted as accepted.
	whole: func(s stats.Series) bool { return s.Outcome.Invalid() || s.Outcome == stats.Accepted },
	limit: func(e *evaluation, topic *config.Topic) (config.AlertSettings, string) {
		message := e.overLimitMessage(topic.AlertSettings, "invalid records")
		if topic.Handling().Observes {
			message += " The topic has on_invalid: observe, so invalid records are written to it."
		}
		return topic.AlertSettings, message
	},
}

// auditRate leaves out the records that the gateway has observed, because sentRate has those.
var auditRate = rate{
	kind: AuditInvalid,
	bad: func(s stats.Series) bool {
		return s.Outcome == stats.AuditInvalid && s.Producer != stats.ObservingGateway
	},
	whole: func(s stats.Series) bool { return s.Outcome == stats.AuditInvalid || s.Outcome == stats.AuditValid },
	limit: func(e *evaluation, topic *config.Topic) (config.AlertSettings, string) {
		if topic.Handling().Observes {
			return topic.AlertSettings, e.overLimitMessage(topic.AlertSettings, "invalid records that did not come through the gateway")
		}
		return config.AlertSettings{}, "The audit found invalid records on a topic where the gateway refuses them, so a producer writes to Kafka directly."
	},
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

// windowsByTopic returns the windows, oldest first, of the topics that have had invalid
// records. No other topic can be over its limit.
func (e *evaluation) windowsByTopic(r *rate) map[string][]windowCount {
	since, byTopic := e.now.Add(-e.lookback()), map[string][]windowCount{}
	e.options.Stats.Each(stats.Windows, since, r.bad, func(_ time.Time, count stats.Count) { byTopic[count.Topic] = nil })
	ofTheseTopics := func(series stats.Series) bool {
		_, listed := byTopic[series.Topic]
		return listed
	}
	e.options.Stats.Each(stats.Windows, since, ofTheseTopics, func(start time.Time, count stats.Count) {
		windows := byTopic[count.Topic]
		if len(windows) == 0 || !windows[len(windows)-1].Start.Equal(start) {
			windows = append(windows, windowCount{Start: start})
			byTopic[count.Topic] = windows
		}
		w := &windows[len(windows)-1]
		if r.whole(count.Series) {
			w.sent += count.Count
		}
		if r.bad(count.Series) {
			if w.Invalid += count.Count; r.hasProducers {
				w.producers = append(w.producers, count.Producer)
			}
		}
	})
	return byTopic
}

// checkRates also checks the topics that fire but have no recent records, so that they can resolve.
func (e *evaluation) checkRates(r *rate) {
	byTopic := e.windowsByTopic(r)
	for cause, n := range e.firing {
		if topic := n.Firing.Topic; cause == causeOf(r.kind, topic, "") && byTopic[topic] == nil {
			byTopic[topic] = []windowCount{}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		if settings, open := e.settings.Topics.Find(topic); open {
			limit, message := r.limit(e, settings)
			e.checkRate(r, topic, limit, message, byTopic[topic])
		} else {
			e.checkRate(r, topic, config.AlertSettings{}, "", nil)
		}
	}
}

func (e *evaluation) checkRate(r *rate, topic string, limit config.AlertSettings, message string, windows []windowCount) {
	cause := causeOf(r.kind, topic, "")
	over, n := e.windowsOver(cause, limit, windows), e.firing[cause]
	confirmed := e.confirmed(limit, over)
	if n == nil {
		if len(confirmed) > 0 {
			alert := fullAlert{Alert: Alert{Kind: r.kind, Topic: topic, WindowStart: confirmed[0].Start, Message: message}}
			e.fire(cause, e.withCounts(r, alert, confirmed[len(confirmed)-1].Start.Add(e.window)))
		}
		return
	}
	// If another team starts to send invalid records while the alert fires, add it, so that it is told too.
	if slices.ContainsFunc(confirmed, func(w windowCount) bool { return e.hasNewTeam(n.Firing, w) }) {
		wider := *n
		wider.Firing = new(e.withCounts(r, *n.Firing, confirmed[len(confirmed)-1].Start.Add(e.window)))
		if len(wider.Firing.Teams) > len(n.Firing.Teams) {
			e.store(wider)
			return
		}
	}
	if until := e.completeUntil(); e.canResolve(until, n, over) {
		e.resolve(*n, e.withCounts(r, *n.Firing, until), backUnderLimit, until)
	}
}

const backUnderLimit = "A whole window has passed within the limit."

func (e *evaluation) overLimitMessage(limit config.AlertSettings, what string) string {
	message := fmt.Sprintf("More than %d %s in a window of %s", limit.AlertAbove, what, shortDuration(e.window))
	if limit.AlertShare > 0 {
		message += fmt.Sprintf(", and at least %.4g%% of its records", 100*limit.AlertShare)
	}
	return message + "."
}

// windowsOver returns the windows that are over the limit, and that no resolved alert covers.
func (e *evaluation) windowsOver(cause string, limit config.AlertSettings, windows []windowCount) []windowCount {
	return slices.DeleteFunc(slices.Clone(windows), func(w windowCount) bool { return !w.exceeds(limit) || w.Start.Before(e.resolvedUntil[cause]) })
}

// confirmed returns the windows that will stay over the limit. A count can only grow.
// A share falls again if valid records follow, so it needs a complete window.
func (e *evaluation) confirmed(limit config.AlertSettings, over []windowCount) []windowCount {
	if limit.AlertShare == 0 {
		return over
	}
	return slices.DeleteFunc(slices.Clone(over), func(w windowCount) bool { return !w.Start.Before(e.completeUntil()) })
}

// completeUntil returns the end of the last window for which all counts have arrived.
func (e *evaluation) completeUntil() time.Time {
	return stats.PeriodStart(e.now.Add(-e.countDelay()), e.window)
}

// canResolve reports whether the window that ends at until shows that the trouble
// is over. It must have begun after the alert fired, Kafka must have been healthy
// since it began, and neither it nor a later window may be over the limit.
func (e *evaluation) canResolve(until time.Time, n *notice, over []windowCount) bool {
	start := until.Add(-e.window)
	eligible := start.After(n.Firing.WindowStart) && start.After(n.Firing.Time) && !start.Before(e.healthySince)
	return eligible && (len(over) == 0 || over[len(over)-1].Start.Before(start))
}

func (e *evaluation) hasNewTeam(alert *fullAlert, w windowCount) bool {
	return !w.Start.Before(alert.WindowStart) && slices.ContainsFunc(w.producers, func(producer string) bool {
		team := e.teamOf(producer)
		_, told := alert.Teams[team]
		return team != "" && !told
	})
}

// withCounts returns the alert with the invalid records from its first window up to until.
func (e *evaluation) withCounts(r *rate, alert fullAlert, until time.Time) fullAlert {
	totals := e.options.Stats.OfTopic(alert.Topic).Total(e.finestSince(alert.WindowStart), alert.WindowStart, until, r.bad)
	var teams config.Teams
	if r.hasProducers {
		teams = e.settings.Teams
	}
	alert.Count, alert.Teams, alert.Groups = 0, map[string]int64{}, largest(report.Groups(teams, totals))
	for _, count := range totals.Counts {
		alert.Count += count.Count
		if team := e.teamOf(count.Producer); team != "" && r.hasProducers {
			alert.Teams[team] += count.Count
		}
	}
	return alert
}

// finestSince returns the finest resolution that is kept for long enough to include since.
func (e *evaluation) finestSince(since time.Time) stats.Resolution {
	switch age := e.now.Sub(since); {
	case age < min(stats.WindowsKept*e.window, stats.HoursKept):
		return stats.Windows
	case e.hasMinutesSince(since):
		return stats.Minutes
	}
	return stats.Hours
}

func (e *evaluation) hasMinutesSince(since time.Time) bool {
	return e.now.Sub(since) < stats.MinutesKept && !since.Before(e.options.Stats.MinutesSince())
}
