package rollout

import (
	"context"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/report/stats"
)

// evidenceKept is how far back shadow checks and versions in use are counted.
const evidenceKept = 24 * time.Hour

// evidence is what the fleet's shadow checks say of one candidate.
type evidence struct {
	stats.Totals
	passed, failed stats.Tally
	// pins has, for each producer, its records that named their version by number.
	pins map[string]stats.Tally
	// breaking names the producers that are not yet known to be fixed.
	breaking []string
}

func shadowsOf(topic string, c *candidate) stats.Filter {
	return func(s stats.Series) bool {
		return s.Topic == topic && s.SchemaID == c.ID && (s.Outcome == stats.ShadowPassed || s.Outcome == stats.ShadowFailed)
	}
}

// CountPinned notes accepted records that named their version by number. Such
// a producer stays on that version, so it is not in a promotion's way.
func (m *Manager) CountPinned(topic, producer string, schemaID, records int) {
	m.options.Stats.Add(stats.Series{Topic: topic, Producer: producer, Outcome: stats.ShadowPassed, PinnedID: schemaID}, records)
}

func (m *Manager) evidenceOn(ctx context.Context, settings *config.Topic, at place, c *candidate) evidence {
	now, isShadow := time.Now(), shadowsOf(at.topic, c)
	totals := m.options.Stats.Total(stats.Hours, now.Add(-evidenceKept), time.Time{}, func(s stats.Series) bool {
		return isShadow(s) || s.Topic == at.topic && s.PinnedID != 0
	})
	totals.Counts = slices.DeleteFunc(totals.Counts, func(count stats.Count) bool {
		return count.PinnedID != 0 && !m.isOfSubject(ctx, settings, at, count.PinnedID)
	})
	return weigh(totals, m.options.Config.Now().Alerts.Window, now)
}

// weigh counts a producer as fixed once it has sent a passing or pinned record
// since its last failure, and has not failed for a window, or for twice the mean
// time between its failures if that is longer. One that began to pin its version
// after its last failure does not have to wait.
func weigh(totals stats.Totals, window time.Duration, now time.Time) evidence {
	e := evidence{Totals: stats.Totals{Groups: totals.Groups}, pins: map[string]stats.Tally{}, breaking: []string{}}
	passes, failures := map[string]stats.Tally{}, map[string]stats.Tally{}
	for _, count := range totals.Counts {
		switch {
		case count.PinnedID != 0:
			e.pins[count.Producer] = e.pins[count.Producer].Plus(count.Tally)
			continue
		case count.Outcome == stats.ShadowPassed:
			e.passed, passes[count.Producer] = e.passed.Plus(count.Tally), passes[count.Producer].Plus(count.Tally)
		default:
			e.failed, failures[count.Producer] = e.failed.Plus(count.Tally), failures[count.Producer].Plus(count.Tally)
		}
		e.Counts = append(e.Counts, count)
	}
	for producer, failed := range failures {
		pinned := e.pins[producer]
		meanGap := failed.Last().Sub(failed.First()) / time.Duration(max(failed.Count-1, 1))
		fixed := max(passes[producer].LastMS, pinned.LastMS) > failed.LastMS && now.Sub(failed.Last()) >= max(window, 2*meanGap)
		if !fixed && pinned.FirstMS <= failed.LastMS {
			e.breaking = append(e.breaking, producer)
		}
	}
	slices.Sort(e.breaking)
	return e
}

// proven reports whether a candidate has earned an automatic promotion.
func (m *Manager) proven(ctx context.Context, t *tracker, c *candidate) bool {
	e := m.evidenceOn(ctx, t.settings, t.place, c)
	cleanSince := time.UnixMilli(max(e.passed.FirstMS, e.failed.LastMS))
	if len(e.breaking) > 0 || e.passed.Count == 0 || time.Since(cleanSince) < t.settings.PromoteAfter {
		return false
	}
	passes := e.passed.Count
	if e.failed.Count > 0 {
		// Windows are finer, and minutes reach further back.
		passes = max(m.passesAfter(stats.Windows, cleanSince, t.topic, c), m.passesAfter(stats.Minutes, cleanSince, t.topic, c))
	}
	return passes >= int64(t.settings.PromoteAfterRecords)
}

func (m *Manager) passesAfter(resolution stats.Resolution, since time.Time, topic string, c *candidate) (passes int64) {
	for _, period := range m.options.Stats.Periods(resolution, since, shadowsOf(topic, c)) {
		if period.Start.After(since) {
			passes += period.Records(stats.ShadowPassed)
		}
	}
	return passes
}
