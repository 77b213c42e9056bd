//go:build unix

package stats_test

import (
	"syscall"
	"testing"
	"time"

	"schemagate/internal/report/stats"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkGrowthWeekOfCounts gives a replica a week of 2,000 pairs, either as the week
// passes or all at once, as after a restart. It reports the most that the counts took of the
// live heap, and the CPU time of reports. Each case takes one to two minutes of CPU.
func BenchmarkGrowthWeekOfCounts(b *testing.B) {
	for _, c := range []struct {
		name    string
		fleet   stats.Fleet
		restart bool
	}{
		{"running", stats.Fleet{Pairs: 2000}, false},
		{"restart", stats.Fleet{Pairs: 2000}, true},
		{"restart-all-faulty", stats.Fleet{Pairs: 2000, Faulty: 2000}, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				measureWeek(b, c.fleet, c.restart)
			}
		})
	}
}

func measureWeek(b *testing.B, fleet stats.Fleet, restart bool) {
	clock := stats.NewManualClock()
	start, end := clock.Now(), clock.Now().Add(stats.HoursKept)
	counts := stats.StartOn(b, clock)
	var (
		peak    float64
		reading time.Duration
		sent    ledger
	)
	clock.Set(end)
	for minute := range fleet.Minutes(start, stats.HoursKept) {
		if !restart {
			clock.Set(minute.Start.Add(time.Minute))
		}
		before := cpuTime(b)
		counts.Read(minute)
		reading += cpuTime(b) - before
		if sent.add(minute); minute.Start.Minute() == 59 {
			peak = max(peak, stats.LiveBytes())
		}
	}
	b.ReportMetric(reading.Seconds(), "read-cpu-s")
	for unit, span := range map[string]time.Duration{"day-report-cpu-s": 24 * time.Hour, "week-report-cpu-s": stats.HoursKept} {
		before := cpuTime(b)
		got := reportSince(b, counts, end.Add(-span))
		b.ReportMetric((cpuTime(b) - before).Seconds(), unit)
		b.ReportMetric(float64(len(got.Minutes)), "minutes-kept")
		// The faulty fleet fills the memory, so it may lose minutes, but no record.
		if sent.check(b, got); fleet.Faulty == 0 && len(got.Minutes) != 24*60+1 || !got.Since.Equal(end.Add(-span)) {
			b.Errorf("the report has %d minutes, and begins at %v", len(got.Minutes), got.Since)
		}
	}
	counts.Forget()
	if peak -= stats.LiveBytes(); peak > stats.MemoryBytes {
		b.Errorf("the counts took %.0f bytes", peak)
	}
	b.ReportMetric(peak/(1<<20), "peak-MiB")
}
