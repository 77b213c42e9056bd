package stats

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

// releasedValues returns the values that the first release wrote to its stats topic, in order.
func releasedValues(t testing.TB) [][]byte {
	t.Helper()
	text, err := os.ReadFile("testdata/released.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

// A bucket's last snapshot has all of its records, so the sum of those is what the release counted.
func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	type bucketKey struct {
		replica string
		start   time.Time
	}
	clock, last := NewManualClock(), map[bucketKey]Totals{}
	s := New(Config{Window: time.Minute, Clock: clock})
	for _, value := range releasedValues(t) {
		var stored snapshot
		if err := json.Unmarshal(value, &stored, json.RejectUnknownMembers(true)); err != nil {
			t.Fatal(err)
		}
		last[bucketKey{stored.Writer, stored.Start}] = stored.Totals
		clock.Set(stored.Start.Add(time.Minute))
		s.history.Apply(state.Entry{Value: value})
	}
	sum := newCounter(totalCaps)
	for _, totals := range last {
		sum.add(totals)
	}
	got, want := s.Total(Hours, time.Time{}, time.Time{}, nil), totalsOf(sum.order)
	if len(want.Counts) <= seriesPerPage || len(want.Groups) == 0 || !slices.Equal(got.Counts, want.Counts) || !slices.Equal(got.Groups, want.Groups) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
