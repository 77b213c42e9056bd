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

func fullSnapshot() snapshot {
	series := Series{"orders", "a \"quoted\" näme\n\\", Rejected, 7, 1, 3}
	return snapshot{"R.1", time.Unix(946684800, 0).UTC(), true, Totals{
		Counts: []Count{{series, Tally{2, 946684800001, 946684800002}}, {accepted, Tally{1, 0, 0}}},
		Groups: []Group{{GroupKey{series, "key", "/a", "rule", "r"}, Tally{2, 1, 2}, "m", "h"}, {GroupKey: GroupKey{Series: series}}},
	}}
}

// Otherwise a start would still be right, but several times as slow.
func TestWhatGatewaysWriteIsScanned(t *testing.T) {
	for _, value := range append(releasedValues(t), fullSnapshot().entry().Value, snapshot{}.entry().Value) {
		if !new(snapshot).scan(value) {
			t.Errorf("the scan gave up on %s", value)
		}
	}
}

func FuzzScanAgreesWithUnmarshal(f *testing.F) {
	f.Add(fullSnapshot().entry().Value)
	f.Add(releasedValues(f)[0])
	f.Fuzz(func(t *testing.T, value []byte) {
		var got, want snapshot
		if !got.scan(value) {
			return
		}
		if err := json.Unmarshal(value, &want); err != nil || got.Writer != want.Writer || !got.Start.Equal(want.Start) || got.Final != want.Final ||
			!slices.Equal(got.Counts, want.Counts) || !slices.Equal(got.Groups, want.Groups) {
			t.Errorf("scanned %+v, but unmarshalled %+v with error %v", got, want, err)
		}
	})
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
