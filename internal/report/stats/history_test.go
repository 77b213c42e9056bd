package stats

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"schemagate/internal/kafka/state"
	"schemagate/validate"
)

func unknownField(path string) []validate.Violation {
	return []validate.Violation{{Path: path, Code: validate.CodeUnknownField}}
}

// Three replicas flush at random times, so old periods are unpacked and packed again. One
// reader sees every write twice, and the other sees the compacted topic.
func TestTheHistoryAgreesWithAPlainSum(t *testing.T) {
	clock, random, all := NewManualClock(), rand.New(rand.NewPCG(3, 4)), pairs(300)
	replica := func() *Stats { return New(Config{Window: 90 * time.Second, Clock: clock}) }
	writers, running, restarted := []*Stats{replica(), replica(), replica()}, replica(), replica()
	var log []state.Entry
	flush := func(s *Stats) {
		for ended := true; ended; {
			next := s.recorder.nextFlush(false)
			entries := entriesOf(next.snapshots)
			for _, entry := range slices.Concat(entries, entries) {
				running.history.Apply(entry)
			}
			s.recorder.flushed(next)
			log, ended = append(log, entries...), next.final
		}
	}
	type cell struct {
		start time.Time
		Series
	}
	lengths := map[Resolution]time.Duration{Windows: 90 * time.Second, Minutes: time.Minute, Hours: time.Hour}
	want, wantGroups := map[Resolution]map[cell]Tally{Windows: {}, Minutes: {}, Hours: {}}, map[GroupKey]Tally{}
	for range 20_000 {
		clock.Advance(time.Duration(random.IntN(500)) * time.Millisecond)
		s, series, now := writers[random.IntN(len(writers))], all[random.IntN(len(all))], clock.Now()
		tally := Tally{1, now.UnixMilli(), now.UnixMilli()}
		if random.IntN(4) == 0 {
			series.Outcome = Rejected
			key := GroupKey{Series: series, Path: fmt.Sprint("/f", random.IntN(3)), Code: validate.CodeUnknownField}
			wantGroups[key] = wantGroups[key].Plus(tally)
			s.AddInvalid(series, unknownField(key.Path))
		} else {
			tally.Count += random.Int64N(1 << random.IntN(30))
			s.Add(series, int(tally.Count))
		}
		for resolution, length := range lengths {
			at := cell{PeriodStart(now, length), series}
			sum := want[resolution][at].Plus(tally)
			if resolution != Hours {
				sum.FirstMS, sum.LastMS = at.start.UnixMilli(), at.start.UnixMilli()
			}
			want[resolution][at] = sum
		}
		if random.IntN(200) == 0 {
			flush(s)
		}
	}
	for _, s := range writers {
		flush(s)
	}
	last := map[string]int{}
	for i, entry := range log {
		last[entry.Key] = i
	}
	for _, i := range slices.Sorted(maps.Values(last)) {
		restarted.history.Apply(log[i])
	}

	for name, reader := range map[string]*Stats{"running": running, "restarted": restarted} {
		for resolution := range lengths {
			together, byTopic := map[cell]Tally{}, map[cell]Tally{}
			reader.Each(resolution, time.Time{}, nil, func(start time.Time, c Count) { together[cell{start, c.Series}] = c.Tally })
			for _, series := range all {
				reader.OfTopic(series.Topic).Each(resolution, time.Time{}, nil, func(start time.Time, c Count) { byTopic[cell{start, c.Series}] = c.Tally })
			}
			groups := map[GroupKey]Tally{}
			for _, group := range reader.Total(resolution, time.Time{}, time.Time{}, nil).Groups {
				groups[group.GroupKey] = group.Tally
			}
			if a, b, c := maps.Equal(together, want[resolution]), maps.Equal(byTopic, want[resolution]), maps.Equal(groups, wantGroups); !a || !b || !c {
				t.Errorf("%s, by %v: the counts agree: %t; those of single topics: %t; the groups: %t", name, lengths[resolution], a, b, c)
			}
		}
	}
}

func TestMadeUpNamesFillNoMemoryAndLoseNoRecord(t *testing.T) {
	const minutes, perMinute, limit = 300, 50, 1 << 20
	rare := Series{Topic: "orders", Producer: "rare", Outcome: Rejected}
	for name, c := range map[string]struct {
		madeUp func(n int) (Series, string)
		kept   Series
	}{
		"fields": {func(n int) (Series, string) { return rejected, fmt.Sprint("/field", n) }, rare},
		"producers": {func(n int) (Series, string) {
			return Series{Topic: "orders", Producer: fmt.Sprint(n), Outcome: Rejected}, "/a"
		}, accepted},
		"topics": {func(n int) (Series, string) {
			return Series{Topic: fmt.Sprint(n), Producer: "p", Outcome: Rejected}, "/a"
		}, accepted},
	} {
		t.Run(name, func(t *testing.T) {
			clock := NewManualClock()
			s := New(Config{Window: time.Minute, Clock: clock})
			s.LimitTo(limit)
			s.AddInvalid(rare, unknownField("/once"))
			for n := range minutes * perMinute {
				series, path := c.madeUp(n)
				s.AddInvalid(series, unknownField(path))
				if s.Add(accepted, 1); (n+1)%perMinute == 0 {
					clock.Advance(time.Minute)
					deliver(t, s, 1)
				}
			}
			if h := s.history; h.overBudget() || len(h.names.all) > limit/200 {
				t.Errorf("%d names take %d bytes, and the periods %d", len(h.names.all), h.names.bytes, h.periodBytes())
			}
			total, inGroups := s.Total(Hours, time.Time{}, time.Time{}, nil), int64(0)
			for _, group := range total.Groups {
				inGroups += group.Count
			}
			if total.Records(Rejected) != minutes*perMinute+1 || inGroups != minutes*perMinute+1 {
				t.Errorf("%d records are counted, and %d are in groups", total.Records(Rejected), inGroups)
			}
			kept := s.Total(Hours, time.Time{}, time.Time{}, func(series Series) bool { return series == c.kept })
			if c.kept == rare && (len(kept.Groups) != 1 || kept.Groups[0].Path != "/once") || c.kept == accepted && kept.Records(Accepted) != minutes*perMinute {
				t.Errorf("another producer is left with %+v", kept)
			}

			clock.Advance(HoursKept + 2*time.Hour)
			s.Add(accepted, 1)
			deliver(t, s, 1)
			if h := s.history; len(h.names.byHash) != 1 || len(h.writers.closed) != 0 {
				t.Errorf("a week later, %d names and %d replicas are held", len(h.names.byHash), len(h.writers.closed))
			}
		})
	}
}

func TestKilledReplicasFillNoMemoryAndLoseNoRecord(t *testing.T) {
	const kills, limit = 200, 1 << 20
	clock, all := NewManualClock(), pairs(100)
	reader := New(Config{Window: time.Minute, Clock: clock})
	reader.LimitTo(limit)
	for range kills {
		killed := New(Config{Window: time.Minute, Clock: clock})
		for _, series := range all {
			killed.Add(series, 1)
		}
		reader.Read(Minute{entries: entriesOf(killed.recorder.nextFlush(false).snapshots)})
		clock.Advance(20 * time.Minute)
	}
	total := reader.Total(Hours, time.Time{}, time.Time{}, nil)
	if open := reader.history.writers.openBytes; open > limit/10 || total.Records(Accepted) != kills*100 || len(total.Counts) != len(all) {
		t.Errorf("open pages take %d bytes, and %d records are counted in %d series", open, total.Records(Accepted), len(total.Counts))
	}
}
