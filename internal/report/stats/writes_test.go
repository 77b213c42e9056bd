package stats

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// topicMeter measures what is written to a replica's topic.
type topicMeter struct {
	*Stats
	t    testing.TB
	next int64
}

func (m *topicMeter) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// written returns the records since the last call, and the bytes of their keys and values.
func (m *topicMeter) written() (records, bytes int) {
	m.t.Helper()
	for {
		page, err := m.config.Kafka.Fetch(m.t.Context(), m.config.Topic.Name, 0, m.next, 1<<20, 0)
		m.must(err)
		for _, record := range page.Records {
			records, bytes = records+1, bytes+len(record.Key)+len(record.Value)
		}
		if m.next = page.Next; m.next >= page.End {
			return records, bytes
		}
	}
}

func TestOnlyAFlushWritesAndOnlyWhatChanged(t *testing.T) {
	clock, all := NewManualClock(), pairs(2000)
	m := topicMeter{Stats: StartOn(t, clock), t: t}
	want := func(after string, records int, counted int64) {
		t.Helper()
		got, _ := m.written()
		if total := m.Total(Minutes, time.Time{}, time.Time{}, nil).Records(Accepted); got != records || total != counted {
			t.Fatalf("after %s, %d records were written and %d are counted, want %d and %d", after, got, total, records, counted)
		}
	}
	for _, series := range all {
		m.Add(series, 1)
	}
	m.must(m.flush(t.Context(), false))
	want("a flush", len(all)/seriesPerPage, 2000)

	for range 50 {
		m.Add(all[1234], 1)
		m.must(m.Sync(t.Context()))
	}
	want("50 queries", 0, 2050)
	m.must(m.flush(t.Context(), false))
	want("a change to one series", 1, 2050)
	m.must(m.flush(t.Context(), false))
	want("no change", 0, 2050)

	clock.Advance(time.Minute)
	m.must(m.flush(t.Context(), false))
	want("the end of the bucket", len(all)/seriesPerPage, 2050)
	clock.Advance(time.Minute)
	m.must(m.flush(t.Context(), false))
	want("an idle bucket", 0, 2050)
}

// BenchmarkGrowthStatsWrites counts 20 records a second for three minutes, each on a random
// topic. Ten times a second it syncs, as the alerts' poller does for each topic. If all
// are active, each topic also has a record in the first moment of each minute.
func BenchmarkGrowthStatsWrites(b *testing.B) {
	for _, c := range []struct {
		topics    int
		allActive bool
	}{{200, false}, {2000, false}, {2000, true}} {
		b.Run(fmt.Sprintf("topics=%d/all-active=%t", c.topics, c.allActive), func(b *testing.B) {
			for b.Loop() {
				const length, step = 3 * time.Minute, 100 * time.Millisecond
				clock, all, random := NewManualClock(), pairs(c.topics), rand.New(rand.NewPCG(1, 2))
				m := topicMeter{Stats: StartOn(b, clock), t: b}
				bytes, writes := 0, 0
				for at := time.Duration(0); at < length; at += step {
					if c.allActive && at%time.Minute == 0 {
						for _, series := range all {
							m.Add(series, 1)
						}
					}
					m.Add(all[random.IntN(len(all))], 1)
					m.Add(all[random.IntN(len(all))], 1)
					clock.Advance(step)
					if m.must(m.Sync(b.Context())); (at+step)%m.FlushInterval() == 0 {
						m.must(m.flush(b.Context(), false))
					}
					if _, size := m.written(); size > 0 {
						bytes, writes = bytes+size, writes+1
					}
				}
				b.ReportMetric(float64(bytes)/1000/length.Seconds(), "kB/s")
				b.ReportMetric(length.Seconds()/float64(writes), "s-between-writes")
			}
		})
	}
}
