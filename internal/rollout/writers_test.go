package rollout

import (
	"testing"
	"time"

	"schemagate/internal/report/stats"
)

func TestAStoredRecordIsMatchedToThoseWhoWereWriting(t *testing.T) {
	count := func(producer string, firstMS, lastMS int64) stats.Count {
		return stats.Count{Series: stats.Series{Producer: producer, SchemaID: 1}, Tally: stats.Tally{Count: 2, FirstMS: firstMS, LastMS: lastMS}}
	}
	w := writers{
		counts:       []stats.Count{count("pinned", 20_000, 40_000), count("other", 35_000, 50_000)},
		excused:      map[string]bool{"pinned": true},
		slowestWrite: 10 * time.Second,
	}
	for writtenMS, want := range map[int64]bool{
		5_000:  false, // Nobody that the gateway knows wrote it.
		17_000: true,  // The pinned producer's first write was slow.
		30_000: true,
		34_900: false, // It may be the other producer's first record.
		45_000: false,
	} {
		if got := w.excuse(1, time.UnixMilli(writtenMS)); got != want {
			t.Errorf("a record written at %d ms is excused: %v, want %v", writtenMS, got, want)
		}
	}
}
