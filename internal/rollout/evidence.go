package rollout

import (
	"slices"
	"time"

	"schemagate/internal/stats"
)

// evidenceKept is how far back shadow checks and versions in use are counted.
const evidenceKept = 24 * time.Hour

// evidence is what the fleet's shadow checks say of one candidate.
type evidence struct {
	stats.Totals
	passed, failed stats.Tally
	// breaking names the producers that are not yet known to be fixed.
	breaking []string
}

func shadowsOf(topic string, c *candidate) stats.Filter {
	return func(s stats.Series) bool {
		return s.Topic == topic && s.SchemaID == c.ID && (s.Outcome == stats.ShadowPassed || s.Outcome == stats.ShadowFailed)
	}
}

func (m *Manager) evidenceOn(topic string, c *candidate) evidence {
	now := time.Now()
	return weigh(m.options.Stats.Total(stats.Hours, now.Add(-evidenceKept), time.Time{}, shadowsOf(topic, c)), m.options.Config.Now().Alerts.Window, now)
}

// weigh counts a producer as fixed once it has sent a passing record since its
// last failure, and has not failed for a window, or for twice the mean time
// between its failures if that is longer.
func weigh(totals stats.Totals, window time.Duration, now time.Time) evidence {
	e := evidence{Totals: totals, breaking: []string{}}
	passes, failures := map[string]stats.Tally{}, map[string]stats.Tally{}
	for _, count := range totals.Counts {
		if count.Outcome == stats.ShadowPassed {
			e.passed, passes[count.Producer] = e.passed.Plus(count.Tally), passes[count.Producer].Plus(count.Tally)
		} else {
			e.failed, failures[count.Producer] = e.failed.Plus(count.Tally), failures[count.Producer].Plus(count.Tally)
		}
	}
	for producer, failed := range failures {
		meanGap := failed.Last().Sub(failed.First()) / time.Duration(max(failed.Count-1, 1))
		if passes[producer].LastMS <= failed.LastMS || now.Sub(failed.Last()) < max(window, 2*meanGap) {
			e.breaking = append(e.breaking, producer)
		}
	}
	slices.Sort(e.breaking)
	return e
}

// proven reports whether a candidate has earned an automatic promotion.
func (m *Manager) proven(t *tracker, c *candidate) bool {
	e := m.evidenceOn(t.topic, c)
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
