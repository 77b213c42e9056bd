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
)

const (
	watchedDetail = "watched"
	// remarkEvery keeps a mark's time true while its topic is idle.
	remarkEvery   = time.Minute
	watchedAtOnce = 8
	// watchTimeout keeps a topic without a leader from holding up other alerts for long.
	watchTimeout = 2 * time.Second
)

// watchMark is how far a watched topic had grown, and when. Growth is read
// from offsets, since Kafka Connect's dead letters keep the original's timestamp.
type watchMark struct {
	// End is the sum of the partitions' end offsets.
	End     int64         `json:"end"`
	Time    time.Time     `json:"time"`
	Windows []windowCount `json:"windows,omitempty"`
	// Total counts the records since the first window of the alert that is firing.
	Total int64 `json:"total,omitzero"`
}

// grown counts what came since the mark in the current window. What piled up
// in a long time without a sender counts at its average rate.
func (m watchMark) grown(end int64, now time.Time, window time.Duration) watchMark {
	growth, start := max(end-m.End, 0), floor(now, window)
	m.Total += growth
	if unwatched := now.Sub(m.Time); unwatched > 2*remarkEvery+window {
		growth = int64(float64(growth) * window.Seconds() / unwatched.Seconds())
	}
	m.End, m.Time, m.Windows = end, now, slices.Clone(m.Windows)
	if len(m.Windows) == 0 || m.Windows[len(m.Windows)-1].Start.Before(start) {
		const kept = 5 // more than can pass while a window is judged quiet
		m.Windows = append(m.Windows[max(0, len(m.Windows)-kept):], windowCount{Start: start})
	}
	m.Windows[len(m.Windows)-1].Invalid += growth
	return m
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

func (r *round) judgeWatched(ctx context.Context) {
	owners := watchedTopics(r.options.Config.Now())
	topics := slices.Sorted(maps.Keys(owners))
	for i, end := range r.endsOf(ctx, topics) {
		if end >= 0 {
			r.judgeWatch(topics[i], owners[topics[i]], end)
		}
	}
	for topic := range r.watches.all() {
		if _, watched := owners[topic]; watched {
			continue
		}
		if n := r.open[causeOf(InvalidRate, topic, watchedDetail)]; n != nil {
			r.resolve(*n, *n.Firing, "The topic is no longer watched.", r.now)
		}
		r.changes = append(r.changes, r.watches.remove(topic))
	}
}

// endsOf gives -1 for a topic that cannot be read. One that does not exist has
// not grown. Its mark stands, as a broker that has just started may deny it.
func (r *round) endsOf(ctx context.Context, topics []string) []int64 {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	ends := make([]int64, len(topics))
	var asking errgroup.Group
	asking.SetLimit(watchedAtOnce)
	for i, topic := range topics {
		asking.Go(func() error {
			spans, err := r.options.Kafka.Spans(ctx, topic)
			for _, span := range spans {
				ends[i] += span.End
			}
			if errors.Is(err, kafka.ErrUnknownTopic) {
				mark, seen := r.watches.get(topic)
				if ends[i] = mark.End; !seen {
					r.options.Logger.Warn("a watched topic does not exist yet", "topic", topic)
				}
			} else if err != nil {
				ends[i] = -1
				return err
			}
			return nil
		})
	}
	err := asking.Wait()
	if err != nil && !r.watchFailing {
		r.options.Logger.Warn("a watched topic cannot be read", "topic", topics[slices.Index(ends, -1)], "cause", err)
	}
	r.watchFailing = err != nil
	return ends
}

func (r *round) judgeWatch(topic, owner string, end int64) {
	before, seen := r.watches.get(topic)
	if !seen {
		r.changes = append(r.changes, r.watches.set(topic, watchMark{End: end, Time: r.now}))
		return
	}
	mark, cause := before.grown(end, r.now, r.window), causeOf(InvalidRate, topic, watchedDetail)
	limit := config.AlertSettings{AlertAbove: r.options.Config.Now().Defaults.AlertAbove}
	over, n := r.windowsOver(cause, limit, mark.Windows), r.open[cause]
	over = slices.DeleteFunc(over, func(w windowCount) bool { return r.now.Sub(w.Start) > r.lookback() })
	if n == nil {
		mark.Total = 0
		for _, w := range over {
			mark.Total += w.Invalid
		}
	}
	if end != before.End || r.now.Sub(before.Time) > remarkEvery {
		r.changes = append(r.changes, r.watches.set(topic, mark))
	}
	if n == nil && len(over) > 0 {
		r.fire(cause, edition{Alert: Alert{
			Kind: InvalidRate, Topic: topic, Team: owner, WindowStart: over[0].Start, Count: mark.Total, Message: r.overLimit(limit, "dead letters"),
		}})
	} else if n != nil {
		if until := r.complete(); r.quietBefore(until, n, over) {
			last := *n.Firing
			last.Count = max(last.Count, mark.Total)
			r.resolve(*n, last, backUnderLimit, until)
		}
	}
}
