package stats

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/validate"
)

var (
	accepted = Series{Topic: "orders", Producer: "checkout", Outcome: Accepted, SchemaID: 7, Version: 1}
	rejected = Series{Topic: "orders", Producer: "checkout", Outcome: Rejected, SchemaID: 7, Version: 1}
)

func violationsOf(t testing.TB, record string) []validate.Violation {
	t.Helper()
	schema, err := validate.Compile(validate.Source{Format: validate.JSONSchema, Text: `{"properties":{"sizes":{"items":{"type":"integer"}}}}`})
	if err != nil {
		t.Fatal(err)
	}
	_, result, _ := schema.Encode(nil, []byte(record), validate.Options{})
	return result.Violations
}

func startCluster(t testing.TB) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

// startReplica takes the window and the clock from config.
func startReplica(t testing.TB, cluster *kfake.Cluster, config Config) (s *Stats, drain func()) {
	t.Helper()
	kafka, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs()})
	if err != nil {
		t.Fatal(err)
	}
	s = New(Config{Kafka: kafka, Topic: TopicSpec("_test.stats", 0), Create: true, Window: config.Window, Clock: config.Clock, Timeout: time.Minute})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	drain = func() {
		cancel()
		running.Wait()
		kafka.Close()
	}
	t.Cleanup(drain)
	return s, drain
}

func TestCountsAddUpAcrossReplicasDrainsAndCompaction(t *testing.T) {
	cluster := startCluster(t)
	everySecond := Config{Window: time.Second}
	first, drainFirst := startReplica(t, cluster, everySecond)
	second, _ := startReplica(t, cluster, everySecond)
	violations := violationsOf(t, `{"sizes":["4711","4712"]}`)
	for i := range 20 {
		for _, replica := range []*Stats{first, second} {
			if err := errors.Join(replica.Sync(t.Context()), replica.flush(t.Context(), false)); err != nil {
				t.Fatal(err)
			}
			replica.Add(accepted, i)
			replica.AddInvalid(rejected, violations)
		}
	}
	drainFirst()
	if err := second.flush(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	cluster.Compact()
	late, _ := startReplica(t, cluster, everySecond)

	for _, replica := range []*Stats{second, late} {
		if err := replica.Sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		for _, resolution := range []Resolution{Windows, Minutes, Hours} {
			total := replica.Total(resolution, time.Time{}, time.Time{}, nil)
			if total.Records(Accepted) != 380 || total.Records(Rejected) != 40 || len(total.Groups) != 1 {
				t.Fatalf("got %+v", total)
			}
			if g := total.Groups[0]; g.Count != 40 || g.Path != "/sizes/*" || g.Message != "sizes[*] must be an integer" || g.Hint != "send it without quotes" {
				t.Errorf("got %+v", g)
			}
		}
	}
}

// offline counts and folds without Kafka, so that it can run on a fake clock.
func offline(window time.Duration) *Stats { return New(Config{Window: window}) }

func deliver(t testing.TB, s *Stats, times int) {
	t.Helper()
	for ended := true; ended; {
		next := s.recorder.nextFlush(false)
		for range times {
			for _, entry := range entriesOf(next.snapshots) {
				s.history.Apply(entry)
			}
		}
		s.recorder.flushed(next)
		ended = next.final
	}
}

func TestPeriodsAreKeptForTheirTimeAndResendsCountOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := offline(90 * time.Second)
		for range 8 * 24 * 6 {
			s.Add(accepted, 1)
			deliver(t, s, 2)
			s.Add(accepted, 1)
			time.Sleep(10 * time.Minute)
			deliver(t, s, 2)
		}
		minutes, hours := s.Periods(Minutes, time.Time{}, nil), s.Periods(Hours, time.Time{}, nil)
		if len(minutes) != 24*6 || minutes[0].Records(Accepted) != 2 || len(hours) != 7*24+1 || hours[0].Records(Accepted) != 12 {
			t.Errorf("got %d minutes from %+v, and %d hours from %+v", len(minutes), minutes[0], len(hours), hours[0])
		}
		if held := len(s.history.tiers[Minutes].periods) + len(s.history.writers.open); held > 24*6+2 {
			t.Errorf("%d minutes are held in memory", held)
		}
	})
}

func TestCountsWaitOutALongOutageInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := offline(time.Minute)
		for range 1000 {
			s.Add(accepted, 1)
			time.Sleep(time.Minute)
			s.recorder.nextFlush(false) // and the write fails
		}
		waiting := len(s.recorder.buckets)
		deliver(t, s, 1)
		if got := s.Total(Hours, time.Time{}, time.Time{}, nil).Records(Accepted); got != 1000 || waiting > maxUnflushed+1 {
			t.Errorf("%d records were counted, from %d buckets", got, waiting)
		}
	})
}

func TestWhatCallersMakeUpIsCountedUnderOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := offline(time.Minute)
		for i := range 5000 {
			s.AddInvalid(rejected, []validate.Violation{{Path: fmt.Sprint("/field", i), Code: validate.CodeUnknownField}})
		}
		quiet := Series{Topic: "orders", Producer: "quiet", Outcome: Rejected}
		s.AddInvalid(quiet, violationsOf(t, "{"))
		for i := range 20_000 {
			s.Add(Series{Topic: "orders", Producer: fmt.Sprint("producer", i), Outcome: Accepted}, 1)
		}
		deliver(t, s, 1)

		total := s.Total(Minutes, time.Time{}, time.Time{}, nil)
		if other := total.Groups[0]; other.Code != OtherCode || int(other.Count) != 5000-bucketCaps.groupsOfSeries || len(total.Groups) != bucketCaps.groupsOfSeries+2 {
			t.Errorf("%d groups, the largest %+v", len(total.Groups), other)
		}
		if total.Records(Accepted) != 20_000 || len(total.Counts) > bucketCaps.series+3 {
			t.Errorf("%d accepted in %d series", total.Records(Accepted), len(total.Counts))
		}
		groups := s.Total(Minutes, time.Time{}, time.Time{}, func(series Series) bool { return series == quiet }).Groups
		if len(groups) != 1 || groups[0].Message != "the record ends before its JSON is complete" {
			t.Errorf("the quiet producer's groups are %+v", groups)
		}
	})
}

func TestCountingAKnownViolationAllocatesNothingUnderTheLock(t *testing.T) {
	s, sightings := New(Config{Window: time.Minute, Clock: NewManualClock()}), appendSightings(nil, misspelt(50))
	if allocations := testing.AllocsPerRun(10, func() { s.recorder.add(rejected, 1, sightings) }); allocations != 0 {
		t.Errorf("a record made %v allocations", allocations)
	}
	deliver(t, s, 1)
	if groups := s.Total(Hours, time.Time{}, time.Time{}, nil).Groups; len(groups) != 50 || groups[49].Count != 11 || groups[49].Series != rejected {
		t.Errorf("got %+v", groups)
	}
}

func misspelt(fields int) (violations []validate.Violation) {
	for i := range fields {
		violations = append(violations, validate.Violation{Path: fmt.Sprint("/field", i), Code: validate.CodeUnknownField, Message: fmt.Sprint("field", i, " is unknown")})
	}
	return violations
}

// BenchmarkInvalidRecordUnderLock reports the part of AddInvalid that holds the recorder's lock.
func BenchmarkInvalidRecordUnderLock(b *testing.B) {
	s, violations := offline(time.Minute), misspelt(50)
	sightings, whole, locked := appendSightings(nil, violations), time.Hour, time.Hour
	for b.Loop() {
		started := time.Now()
		s.AddInvalid(rejected, violations)
		between := time.Now()
		s.recorder.add(rejected, 1, sightings)
		whole, locked = min(whole, between.Sub(started)), min(locked, time.Since(between))
	}
	b.ReportMetric(float64(locked), "ns-locked")
	b.ReportMetric(float64(locked)/float64(whole), "share-locked")
}

func TestStoredFormatOneIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := offline(time.Minute)
		s.history.Apply(state.Entry{Key: "counts/R/946684800", Value: []byte(`{"replica":"R","start":"2000-01-01T00:00:00Z","final":true,
			"counts":[{"topic":"orders","producer":"checkout","outcome":"rejected","schema_id":7,"version":1,"count":2,"first":946684800001,"last":946684800002}],
			"groups":[{"topic":"orders","producer":"checkout","outcome":"rejected","schema_id":7,"version":1,"part":"key","path":"/a","code":"rule","rule":"r",
				"count":2,"first":946684800001,"last":946684800002,"message":"m","hint":"h"}]}`)})
		want := Group{GroupKey{rejected, "key", "/a", validate.CodeRule, "r"}, Tally{2, 946684800001, 946684800002}, "m", "h"}
		if total := s.Total(Minutes, time.Time{}, time.Time{}, nil); total.Records(Rejected) != 2 || len(total.Groups) != 1 || total.Groups[0] != want {
			t.Errorf("got %+v", total)
		}
	})
}
