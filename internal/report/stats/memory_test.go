package stats

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"schemagate/internal/kafka/state"
	"schemagate/validate"
)

func liveBytes() float64 {
	var memory runtime.MemStats
	for range 3 { // interned keys go a cycle after their last use
		runtime.GC()
	}
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

// BenchmarkMillionFieldNames compares the live heap after a million distinct
// unknown fields with that after ten thousand.
func BenchmarkMillionFieldNames(b *testing.B) {
	for b.Loop() {
		s, early := offline(time.Minute), 0.0
		for i := range 1_000_000 {
			name := "field" + strconv.Itoa(i)
			s.AddInvalid(rejected, []validate.Violation{{Path: "/" + name, Code: validate.CodeUnknownField, Message: name + " is unknown"}})
			if i == 10_000 {
				early = liveBytes()
			}
		}
		b.ReportMetric(liveBytes()/early, "heap-ratio")
		runtime.KeepAlive(s)
	}
}

func TestAWriteThatLandsLateIsNotCountedTwice(t *testing.T) {
	s := offline(time.Minute)
	start := time.Now().Truncate(time.Minute)
	entryOf := func(records int64) state.Entry {
		return snapshot{Writer: "R", Start: start, Totals: Totals{Counts: []Count{{accepted, Tally{Count: records}}}}}.entry()
	}
	for _, records := range []int64{5, 2, 6} {
		s.history.Apply(entryOf(records))
	}
	if got := s.Total(Minutes, time.Time{}, time.Time{}, nil).Records(Accepted); got != 6 {
		t.Errorf("%d records were counted, want 6", got)
	}
}
