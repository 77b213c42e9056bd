package report

import (
	"context"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
)

// Reporter builds reports from the counts of all replicas. It is safe for concurrent use.
type Reporter struct {
	Stats *stats.Stats
}

// Report counts all that this replica has answered, and all that others have
// flushed. Its errors are *problem.Error.
func (r *Reporter) Report(ctx context.Context, settings *config.Config, q Query) (Report, error) {
	if err := q.check(settings, r.Stats.Clock().Now()); err != nil {
		return Report{}, err
	}
	stale, err := r.catchUp(ctx, settings)
	if err != nil {
		return Report{}, err
	}
	now := r.Stats.Clock().Now().UTC()
	since, resolution := span(q.Since, now)
	match := q.filter(settings)
	minutesSince := later(since, now.Add(-stats.MinutesKept))
	minutes, hours := newTimeline(minutesSince, now, time.Minute), newTimeline(since, now, time.Hour)
	totals := r.Stats.TotalAndEach(resolution, since, time.Time{}, match, func(start time.Time, count stats.Count) {
		if hours.add(start, count); resolution == stats.Minutes {
			minutes.add(start, count)
		}
	})
	if resolution != stats.Minutes {
		r.Stats.Each(stats.Minutes, minutesSince, match, minutes.add)
	}

	report := Report{
		Topic: q.Topic, Team: q.Team, Producer: q.Producer, Owner: q.Owner,
		Since: since, Until: now.Truncate(time.Millisecond), Stale: stale, Minutes: minutes.periods, Hours: hours.periods,
	}
	for _, count := range totals.Counts {
		report.add(count)
	}
	teamOf := cached(settings.Teams.Of)
	report.Teams = rows(totals.Counts, report.Sent(), func(s stats.Series) string { return teamOf(s.Producer) }, func(string) string { return "" })
	report.Producers = rows(totals.Counts, report.Sent(), func(s stats.Series) string { return s.Producer }, teamOf)
	report.Topics = rows(totals.Counts, report.Sent(), func(s stats.Series) string { return s.Topic }, ownersOf(settings))
	acceptedBy := map[string]int64{}
	if report.Errant > 0 {
		accepted := func(s stats.Series) bool { return s.Outcome == stats.Accepted }
		r.Stats.Each(resolution, since, accepted, func(_ time.Time, count stats.Count) { acceptedBy[count.Topic] += count.Count })
	}
	report.Groups = append(findings(settings.Teams, totals, false, acceptedBy), findings(settings.Teams, totals, true, nil)...)
	return report, nil
}

// Rates returns the counts by minute, oldest first and with no gaps, of each topic that
// has records in the scope. since is an hour ago if it is zero, and a day ago at most.
// Its errors are *problem.Error.
func (r *Reporter) Rates(ctx context.Context, settings *config.Config, scope access.Scope, since time.Time) (map[string][]Period, error) {
	if _, err := r.catchUp(ctx, settings); err != nil {
		return nil, err
	}
	now := r.Stats.Clock().Now().UTC()
	since, _ = span(since, now)
	since = later(since, now.Add(-stats.MinutesKept))
	rates := map[string][]Period{}
	r.Stats.Each(stats.Minutes, since, Query{Scope: scope}.filter(settings), func(start time.Time, count stats.Count) {
		if rates[count.Topic] == nil {
			rates[count.Topic] = newTimeline(since, now, time.Minute).periods
		}
		timeline{time.Minute, rates[count.Topic]}.add(start, count)
	})
	return rates, nil
}

// catchUp waits for the latest counts. If Kafka does not answer, the report uses the
// counts in memory, because reports are needed most when something is wrong.
func (r *Reporter) catchUp(ctx context.Context, settings *config.Config) (stale bool, _ error) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := r.Stats.Sync(ctx)
	if err != nil && !r.Stats.Loaded() {
		return false, problem.KafkaUnavailable.New("this replica has not yet read the counts in %s: %v", settings.Kafka.StatsTopic(), err)
	}
	return err != nil, nil
}
