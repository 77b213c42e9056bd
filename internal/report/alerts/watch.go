package alerts

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
)

const (
	// watchedDetail ends the cause of an alert about a watched topic.
	watchedDetail = "watched"
	// idleRefresh is how often the progress of an idle topic is stored, so that
	// an old Time means that there was no sender.
	idleRefresh   = time.Minute
	watchedAtOnce = 8
	// watchTimeout keeps a topic without a leader from delaying other alerts for long.
	watchTimeout = 2 * time.Second
)

// watchProgress is how far a watched topic had grown, and when. Growth is read from
// offsets, because Kafka Connect's dead letters keep the timestamp of the original record.
type watchProgress struct {
	// End is the sum of the partitions' end offsets.
	End     int64         `json:"end"`
	Time    time.Time     `json:"time"`
	Windows []windowCount `json:"windows,omitempty"`
	// Total counts the records since the first window of the alert that is firing.
	Total int64 `json:"total,omitzero"`
}

// grown adds the new records to the current window. If there was no sender for a
// long time, it adds only their average for one window.
func (p watchProgress) grown(end int64, now time.Time, window time.Duration) watchProgress {
	growth, start := max(end-p.End, 0), stats.PeriodStart(now, window)
	p.Total += growth
	if unwatched := now.Sub(p.Time); unwatched > 2*idleRefresh+window {
		growth = int64(float64(growth) * window.Seconds() / unwatched.Seconds())
	}
	p.End, p.Time, p.Windows = end, now, slices.Clone(p.Windows)
	if len(p.Windows) == 0 || p.Windows[len(p.Windows)-1].Start.Before(start) {
		const kept = 5 // enough to reach back to the window that canResolve looks at
		p.Windows = append(p.Windows[max(0, len(p.Windows)-kept):], windowCount{Start: start})
	}
	p.Windows[len(p.Windows)-1].Invalid += growth
	return p
}

// watchedTopics returns each watched topic's owner.
func watchedTopics(settings *config.Config) map[string]string {
	owners := map[string]string{}
	for _, topic := range settings.Alerts.Watch {
		owners[topic] = settings.Defaults.Team
	}
	for _, team := range slices.Backward(settings.Teams) {
		for _, topic := range team.Watch {
			owners[topic] = team.Name
		}
	}
	return owners
}

func (e *evaluation) checkWatchedTopics(ctx context.Context) {
	owners := watchedTopics(e.settings)
	topics := slices.Sorted(maps.Keys(owners))
	for i, end := range e.endOffsets(ctx, topics) {
		if end >= 0 {
			e.checkWatchedTopic(topics[i], owners[topics[i]], end)
		}
	}
	for topic := range e.watches.All() {
		if _, watched := owners[topic]; watched {
			continue
		}
		if n := e.firing[causeOf(InvalidRate, topic, watchedDetail)]; n != nil {
			e.resolve(*n, *n.Firing, "The topic is no longer watched.", e.now)
		}
		e.changes = append(e.changes, e.watches.Remove(topic))
	}
}

// endOffsets returns each topic's summed end offsets, or -1 if it cannot be read. A missing
// topic keeps its last end, because a broker that has just started may not know it yet.
func (e *evaluation) endOffsets(ctx context.Context, topics []string) []int64 {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	ends := make([]int64, len(topics))
	var requests errgroup.Group
	requests.SetLimit(watchedAtOnce)
	for i, topic := range topics {
		requests.Go(func() error {
			watermarks, err := e.options.Kafka.HighWatermarks(ctx, topic)
			for _, end := range watermarks {
				ends[i] += end
			}
			if errors.Is(err, kafka.ErrUnknownTopic) {
				progress, seen := e.watches.Get(topic)
				if ends[i] = progress.End; !seen {
					e.options.Logger.Warn("a watched topic does not exist yet", "topic", topic)
				}
			} else if err != nil {
				ends[i] = -1
				return err
			}
			return nil
		})
	}
	err := requests.Wait()
	if err != nil && !e.watchFailing {
		e.options.Logger.Warn("a watched topic cannot be read", "topic", topics[slices.Index(ends, -1)], "cause", err)
	}
	e.watchFailing = err != nil
	return ends
}

func (e *evaluation) checkWatchedTopic(topic, owner string, end int64) {
	before, seen := e.watches.Get(topic)
	if !seen {
		e.changes = append(e.changes, e.watches.Set(topic, watchProgress{End: end, Time: e.now}))
		return
	}
	progress, cause := before.grown(end, e.now, e.window), causeOf(InvalidRate, topic, watchedDetail)
	limit := config.AlertSettings{AlertAbove: e.settings.Defaults.AlertAbove}
	over, n := e.windowsOver(cause, limit, progress.Windows), e.firing[cause]
	over = slices.DeleteFunc(over, func(w windowCount) bool { return e.now.Sub(w.Start) > e.lookback() })
	if n == nil {
		progress.Total = 0
		for _, w := range over {
			progress.Total += w.Invalid
		}
	}
	if end != before.End || e.now.Sub(before.Time) > idleRefresh {
		e.changes = append(e.changes, e.watches.Set(topic, progress))
	}
	if n == nil && len(over) > 0 {
		e.fire(cause, fullAlert{Alert: Alert{
			Kind: InvalidRate, Topic: topic, Team: owner, WindowStart: over[0].Start, Count: progress.Total, Message: e.overLimitMessage(limit, "dead letters"),
		}})
	} else if n != nil {
		if until := e.completeUntil(); e.canResolve(until, n, over) {
			last := *n.Firing
			last.Count = max(last.Count, progress.Total)
			e.resolve(*n, last, backUnderLimit, until)
		}
	}
}
