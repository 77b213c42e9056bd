package stats_test

import (
	"testing"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

func reportSince(t testing.TB, counts *stats.Stats, since time.Time) report.Report {
	t.Helper()
	reporter := report.Reporter{Stats: counts}
	got, err := reporter.Report(t.Context(), &config.Config{}, report.Query{Scope: access.Everything(), Since: since})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// ledger has what was sent in each minute.
type ledger []report.Period

func (l *ledger) add(m stats.Minute) {
	*l = append(*l, report.Period{Start: m.Start, Accepted: m.Accepted, Invalid: m.Invalid})
}

func (l ledger) sum(start time.Time, length time.Duration) (sum report.Period) {
	for _, minute := range l {
		if !minute.Start.Before(start) && minute.Start.Before(start.Add(length)) {
			sum.Accepted, sum.Invalid = sum.Accepted+minute.Accepted, sum.Invalid+minute.Invalid
		}
	}
	return sum
}

// check compares a report's totals and timelines with the ledger. It must begin on a whole hour.
func (l ledger) check(t testing.TB, got report.Report) {
	t.Helper()
	if want := l.sum(got.Since, got.Until.Sub(got.Since)); got.Accepted != want.Accepted || got.Invalid != want.Invalid {
		t.Errorf("the report has %+v, want %+v", got.Counts, want)
	}
	for length, periods := range map[time.Duration][]report.Period{time.Minute: got.Minutes, time.Hour: got.Hours} {
		for _, period := range periods {
			if want := l.sum(period.Start, length); period.Accepted != want.Accepted || period.Invalid != want.Invalid {
				t.Fatalf("a period of %v is %+v, want %+v", length, period, want)
			}
		}
	}
}

func TestAReportUsesHoursWhereMinutesWereGivenUp(t *testing.T) {
	clock := stats.NewManualClock()
	counts, fleet, start := stats.StartOn(t, clock), stats.Fleet{Pairs: 50, Faulty: 10}, clock.Now()
	counts.LimitTo(200 << 10)
	var sent ledger
	for minute := range fleet.Minutes(start, 20*time.Hour) {
		clock.Set(minute.Start.Add(time.Minute))
		counts.Read(minute)
		sent.add(minute)
	}

	long := reportSince(t, counts, start.Add(90*time.Minute))
	sent.check(t, long)
	if !long.Since.Equal(start.Add(time.Hour)) || len(long.Minutes) < 2*60 || len(long.Minutes) > 15*60 {
		t.Errorf("the report begins at %v, and has %d minutes", long.Since, len(long.Minutes))
	}
	if len(long.Producers) != fleet.Pairs || len(long.Groups) != fleet.Faulty {
		t.Errorf("%d producers and %d groups are named", len(long.Producers), len(long.Groups))
	}
	since := clock.Now().Add(-90 * time.Minute)
	if short := reportSince(t, counts, since); !short.Since.Equal(since) || short.Accepted != sent.sum(since, 90*time.Minute).Accepted {
		t.Errorf("a short report begins at %v, and has %+v", short.Since, short.Counts)
	}
}
