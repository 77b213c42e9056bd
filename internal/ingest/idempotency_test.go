package ingest

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
)

func someRequest() *Request {
	return &Request{
		Topic: "orders", Producer: "checkout", IdempotencyKey: "k", Memory: new(inflight.Reservation),
		Records: []contract.Record{{Value: contract.Datum{Encoding: contract.JSON, Bytes: []byte(`{}`)}}},
	}
}

func TestAnswerIsKeptForTheWindowAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window, tries := newIdempotencyWindow(config.Idempotency{Window: time.Minute, MemoryBytes: 1 << 20}, nil), 0
		for _, step := range []struct {
			after time.Duration
			tries int
		}{{0, 1}, {59 * time.Second, 1}, {2 * time.Second, 2}} {
			time.Sleep(step.after) // on the bubble's clock
			_, err := window.once(t.Context(), someRequest(), func([]Result) ([]Result, error) {
				tries++
				return []Result{{Status: Accepted}}, nil
			})
			if err != nil || tries != step.tries {
				t.Fatalf("after %v more: %d tries and error %v, want %d tries", step.after, tries, err, step.tries)
			}
		}
	})
}

func TestAttemptThatPanickedIsNotRepeated(t *testing.T) {
	window := newIdempotencyWindow(config.Default().Idempotency, nil)
	func() {
		defer func() { _ = recover() }()
		_, _ = window.once(t.Context(), someRequest(), func([]Result) ([]Result, error) { panic("in mid-write") })
	}()
	_, err := window.once(t.Context(), someRequest(), func([]Result) ([]Result, error) {
		t.Error("the request was tried again")
		return nil, nil
	})
	if err == nil || problem.Of(err).Kind != problem.Internal {
		t.Errorf("got %v, want an internal error", err)
	}
}

func TestAFullWindowDropsWhatWroteNothingAndThenTheLargestShare(t *testing.T) {
	evicted := map[string]int{}
	window := newIdempotencyWindow(config.Idempotency{Window: time.Hour, MemoryBytes: 100_000}, func(producer string, stored bool) {
		evicted[producer+" "+strconv.FormatBool(stored)]++
	})
	isTried := func(producer string, key int, status Status, records int) (tried bool) {
		request := someRequest()
		request.Producer, request.IdempotencyKey = producer, strconv.Itoa(key)
		_, _ = window.once(t.Context(), request, func([]Result) ([]Result, error) {
			tried = true
			return slices.Repeat([]Result{{Status: status}}, records), nil
		})
		return tried
	}
	for key := range 10 {
		isTried("quiet", key, Accepted, 1)
	}
	for key := range 3 {
		isTried("invalid", key, Rejected, 10_000)
	}
	isTried("invalid", 3, Rejected, 1)
	if want := map[string]int{"invalid false": 3}; !maps.Equal(evicted, want) || isTried("invalid", 3, Rejected, 1) {
		t.Fatalf("evicted %v, want %v and the small answer kept", evicted, want)
	}

	for key := range 1000 {
		isTried("busy", key, DeadLettered, 10)
	}
	for key := range 10 {
		if isTried("quiet", key, Accepted, 1) {
			t.Errorf("the quiet producer's request %d was tried again", key)
		}
	}
	if evicted["invalid false"] != 4 || evicted["busy true"] < 900 || len(evicted) != 2 || window.kept.bytes > 100_000 {
		t.Errorf("evicted %v, and kept %d bytes", evicted, window.kept.bytes)
	}
	if isTried("busy", 999, DeadLettered, 10) || !isTried("busy", 0, DeadLettered, 10) {
		t.Error("the busy producer did not lose its oldest answers first")
	}

	for key := range 400 { // Forty equal shares now fill the window, and one answer is larger than any of them.
		isTried("team "+strconv.Itoa(key%40), key, Accepted, 1)
	}
	if isTried("bulk", 0, DeadLettered, 30); isTried("bulk", 0, DeadLettered, 30) {
		t.Error("a large answer was dropped as soon as it was stored")
	}
}

// Consumers keep these ids across an upgrade, and replicas of two releases run side by side.
func TestRecordIDsNeverChange(t *testing.T) {
	request := someRequest()
	assignIDs(request, keyDigest(request.Producer, request.IdempotencyKey), requestDigest(request))
	if got, want := request.Records[0].ID, "d393e19a2262422f75426320f20c735e-0"; got != want {
		t.Errorf("the id is %s, want %s", got, want)
	}
}

func TestAcceptedResultsAreKeptSmallAndComeBackWhole(t *testing.T) {
	schema, now := &contract.SchemaVersion{ID: 7}, time.Now().UnixMilli()
	results := make([]Result, 100)
	for i := range results {
		results[i] = Result{
			Status: Accepted, Partition: i % 3, Offset: int64(i%3*50_000 + i), Time: time.UnixMilli(now),
			Verdict: contract.Verdict{Key: contract.PartInfo{Schema: nil, Size: i%2*37 - 1}, Value: contract.PartInfo{Schema: schema, Size: 200 + i*7%90}},
		}
	}
	window := newIdempotencyWindow(config.Default().Idempotency, nil)
	_, _ = window.once(t.Context(), someRequest(), func([]Result) ([]Result, error) { return results, nil })
	repeated, err := window.once(t.Context(), someRequest(), nil)
	if err != nil || !reflect.DeepEqual(repeated, results) {
		t.Errorf("the repeat got %+v, %v", repeated, err)
	}
	if window.kept.bytes > 1300 {
		t.Errorf("the answer takes %d bytes", window.kept.bytes)
	}
}
