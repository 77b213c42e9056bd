package rollout

import (
	"strings"
	"testing"
	"time"

	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/validate"
)

func TestTheFirstDecisionStoredWins(t *testing.T) {
	v, at := view{changed: func() {}}, place{"t", "s"}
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

func TestDefaultsAreLeftOutAtAnyDepth(t *testing.T) {
	schema, err := validate.Compile(validate.Source{Format: validate.Avro, Text: `{"type":"record","name":"R","fields":[
		{"name":"a","type":"int","default":1},
		{"name":"list","type":{"type":"array","items":{"type":"record","name":"I","fields":[
			{"name":"x","type":"int","default":2},{"name":"y","type":"int","default":3}]}}},
		{"name":"one","type":"I","default":{"x":7,"y":3}},
		{"name":"map","type":{"type":"map","values":"int"},"default":{}},
		{"name":"z","type":["null","string"],"default":null}]}`})
	if err != nil {
		t.Fatal(err)
	}
	text := []byte(`{"a":1,"list":[{"x":2,"y":3},{"x":9,"y":3},{"x":2,"y":9}],"one":{"x":7,"y":3},"map":{"a":1},"z":null}`)
	blankDefaults(schema, text, validate.Options{})
	if got, want := strings.ReplaceAll(string(text), " ", ""), `{"list":[{},{"x":9},{"y":9}],"map":{"a":1}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
