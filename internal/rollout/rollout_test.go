package rollout

import (
	"testing"
	"time"

	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
)

func TestTheFirstDecisionStoredWins(t *testing.T) {
	v, at := decisionView{changed: func() {}}, place{"t", "s"}
	for _, step := range []struct {
		id, value string
		want      int
	}{
		{"a", `{"subject":"s","version":1}`, 1},
		{"b", `{"subject":"s","version":2}`, 1},
		{"c", `{"subject":"s","version":3,"after":"b"}`, 1},
		{"d", `{"subject":"s","version":4,"after":"a"}`, 4},
		{"e", `{"subject":"s","version":5,"after":"a"}`, 4},
		{"f", `not JSON`, 4},
	} {
		v.Apply(state.Entry{Key: "rollout/t/" + step.id, Value: []byte(step.value)})
		if got := v.of(at).Version; got != step.want {
			t.Errorf("after %s, version %d is active, want %d", step.id, got, step.want)
		}
	}
	if allocations := testing.AllocsPerRun(100, func() { v.of(at) }); allocations > 0 {
		t.Errorf("a look-up allocates %v times", allocations)
	}
}

func TestWhenAProducerCountsAsFixed(t *testing.T) {
	now := time.Now()
	tally := func(count int64, first, last time.Duration) stats.Tally {
		return stats.Tally{Count: count, FirstMS: now.Add(-first).UnixMilli(), LastMS: now.Add(-last).UnixMilli()}
	}
	passing := tally(1e6, time.Hour, 0)
	for name, c := range map[string]struct {
		passed, failed stats.Tally
		breaking       int
	}{
		"fixed":             {passing, tally(5000, time.Hour, 2*time.Minute), 0},
		"just failed":       {passing, tally(1, time.Second, time.Second), 1},
		"fails rarely":      {passing, tally(6, time.Hour, 9*time.Minute), 1},
		"only gone to rest": {stats.Tally{}, tally(5000, 2*time.Hour, time.Hour), 1},
	} {
		totals := stats.Totals{Counts: []stats.Count{
			{Series: stats.Series{Producer: "p", Outcome: stats.ShadowPassed}, Tally: c.passed},
			{Series: stats.Series{Producer: "p", Outcome: stats.ShadowFailed}, Tally: c.failed},
		}}
		if got := weigh(totals, time.Minute, now).breaking; len(got) != c.breaking {
			t.Errorf("%s: breaking is %v", name, got)
		}
	}
}

func TestCountsWithoutAProducerFixNothing(t *testing.T) {
	now := time.Now()
	count := func(producer string, outcome stats.Outcome, pinnedID int, ago time.Duration) stats.Count {
		at := now.Add(-ago).UnixMilli()
		return stats.Count{Series: stats.Series{Producer: producer, Outcome: outcome, PinnedID: pinnedID}, Tally: stats.Tally{Count: 1, FirstMS: at, LastMS: at}}
	}
	for name, counts := range map[string][]stats.Count{
		"a later pass": {count(stats.Other, stats.ShadowFailed, 0, time.Hour), count(stats.Other, stats.ShadowPassed, 0, 0)},
		"a later pin":  {count(stats.Other, stats.ShadowFailed, 0, time.Hour), count(stats.Other, stats.ShadowPassed, 1, 0)},
		"an earlier pin": {
			count(stats.Other, stats.ShadowPassed, 1, time.Hour), count("p", stats.ShadowFailed, 0, time.Second), count("p", stats.ShadowPassed, 1, 0),
		},
	} {
		if got := weigh(stats.Totals{Counts: counts}, time.Minute, now).breaking; len(got) != 1 {
			t.Errorf("%s: breaking is %v", name, got)
		}
	}
}
