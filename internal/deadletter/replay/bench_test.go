//go:build unix

package replay

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"schemagate/internal/access"
)

// BenchmarkBacklog takes a backlog through its life once, so run it with
// -benchtime 1x. With the embedded broker, CPU time includes the broker's.
func BenchmarkBacklog(b *testing.B) {
	const pageSize, pages = 100, 50
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f := newFleet(b, 3)
			s := f.replica()
			f.fill(s, count)
			page := func() {
				if page, err := s.List(b.Context(), access.Everything(), f.topic, Filter{}, "", pageSize); err != nil || len(page.Letters) != pageSize {
					b.Fatalf("the page has %d letters, %v", len(page.Letters), err)
				}
			}
			page() // connections are made, and the broker's code is loaded
			measure(b, "page", pages, page)
			measure(b, "replay", 1, func() {
				for left, cursor := count-pageSize, ""; left > 0; {
					outcome, err := s.Replay(b.Context(), Request{Scope: access.Everything(), Topic: f.topic, Filter: &Filter{}, Cursor: cursor, Limit: min(left, MaxLimit)}, rename)
					if err != nil || outcome.Counts[StatusReplayed] != len(outcome.Results) {
						b.Fatalf("the replay gave %v, %v", outcome.Counts, err)
					}
					left, cursor = left-len(outcome.Results), outcome.Cursor
				}
			})
			measure(b, "page-past-resolved", pages, page)

			before := liveHeap()
			s.ledger.Reset()
			b.ReportMetric(float64(before-liveHeap())/1e3, "state-kB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func measure(b *testing.B, name string, times int, do func()) {
	runtime.GC()
	wall, cpu := time.Now(), cpuTime(b)
	for range times {
		do()
	}
	b.ReportMetric(time.Since(wall).Seconds()*1e3/float64(times), name+"-ms")
	b.ReportMetric((cpuTime(b)-cpu).Seconds()*1e3/float64(times), name+"-cpu-ms")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first only moves pooled buffers aside
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
