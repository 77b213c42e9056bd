package stats

import (
	"fmt"
	"testing"
	"time"
)

var shadowFailed = Series{Topic: "orders", Producer: "nightly", Outcome: ShadowFailed, SchemaID: 7}

func totalOf(s *Stats, series Series) Totals {
	return s.OfTopic(series.Topic).Total(Hours, time.Time{}, time.Time{}, func(other Series) bool { return other == series })
}

func wantNamed(t *testing.T, s *Stats, series Series, records int64) {
	t.Helper()
	if got := totalOf(s, series); got.Records(series.Outcome) != records || len(got.Groups) != 1 || got.Groups[0].Path != "/x" {
		t.Errorf("%+v is left with %+v", series, got)
	}
}

func TestAFloodOfNamesCostsOnlyItsOwnTopicInTheHistory(t *testing.T) {
	clock := NewManualClock()
	s := New(Config{Window: time.Minute, Clock: clock})
	s.LimitTo(1 << 20)
	s.AddInvalid(shadowFailed, unknownField("/x"))
	s.AddInvalid(rejected, unknownField("/x"))
	for minute := range 20 {
		for i := range 500 {
			s.Add(Series{Topic: "logs", Producer: fmt.Sprint(minute, "-", i), Outcome: Accepted}, 1)
		}
		clock.Advance(time.Minute)
		deliver(t, s, 1)
	}
	wantNamed(t, s, shadowFailed, 1)
	wantNamed(t, s, rejected, 1)
	if folded := totalOf(s, Series{Topic: "logs", Producer: Other, Outcome: Accepted}).Records(Accepted); folded < 9000 {
		t.Errorf("only %d records of the flood lost their producer", folded)
	}
}

func TestAFloodOfNamesCostsOnlyItsOwnTopicInABucket(t *testing.T) {
	s := New(Config{Window: time.Minute, Clock: NewManualClock()})
	for i := range bucketCaps.series {
		s.AddInvalid(Series{Topic: "logs", Producer: fmt.Sprint(i), Outcome: Rejected}, unknownField("/x"))
	}
	s.AddInvalid(shadowFailed, unknownField("/x"))
	deliver(t, s, 1)
	wantNamed(t, s, shadowFailed, 1)
}

func TestFailuresKeepTheirTopicInAFullBucket(t *testing.T) {
	s := New(Config{Window: time.Minute, Clock: NewManualClock()})
	s.Add(accepted, 1)
	for i := range 2 * bucketCaps.series {
		s.Add(Series{Topic: fmt.Sprint(i), Producer: "p", Outcome: Accepted}, 1)
	}
	s.Add(rejected, 2)
	s.Add(shadowFailed, 3)
	deliver(t, s, 1)
	if got := s.OfTopic("orders").Total(Windows, time.Time{}, time.Time{}, nil); got.Records(Rejected) != 2 || got.Records(ShadowFailed) != 3 {
		t.Errorf("got %+v", got)
	}
}

// The other topics are in steadier use than the failures, and there are too many of them.
func TestFailuresKeepTheirTopicInAFullHistory(t *testing.T) {
	clock := NewManualClock()
	s := New(Config{Window: time.Minute, Clock: clock})
	s.LimitTo(1 << 20)
	steady := Series{Topic: "steady", Producer: "p", Outcome: Accepted}
	s.Add(shadowFailed, 1)
	s.Add(Series{Topic: steady.Topic, Producer: "p", Outcome: Rejected}, 1)
	for minute := range 60 {
		s.Add(steady, 1)
		fresh := Series{Topic: fmt.Sprint("fresh", minute), Producer: "p", Outcome: Rejected}
		s.Add(fresh, 1)
		for i := range 200 {
			s.Add(Series{Topic: fmt.Sprint(minute/3, "-", i), Producer: "p", Outcome: Accepted}, 1)
		}
		clock.Advance(time.Minute)
		deliver(t, s, 1)
		for topic, outcome := range map[string]Outcome{"orders": ShadowFailed, steady.Topic: Rejected, fresh.Topic: Rejected} {
			if got := s.OfTopic(topic).Total(Hours, time.Time{}, time.Time{}, nil); got.Records(outcome) != 1 {
				t.Fatalf("in minute %d, %s has %+v", minute, topic, got)
			}
		}
	}
	if s.OfTopic(Other).Total(Hours, time.Time{}, time.Time{}, nil).Records(Accepted) == 0 {
		t.Error("no topic was folded")
	}
}
