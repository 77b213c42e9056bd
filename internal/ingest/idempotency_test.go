package ingest

import (
	"testing"
	"testing/synctest"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

func someRequest() *Request {
	return &Request{Topic: "orders", Producer: "checkout", IdempotencyKey: "k", Records: []Record{{Value: Datum{JSON, []byte(`{}`)}}}}
}

func TestAnswerIsKeptForTheWindowAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window, tries := newIdempotencyWindow(config.Idempotency{Window: time.Minute, MemoryBytes: 1 << 20}), 0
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
	window := newIdempotencyWindow(config.Default().Idempotency)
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

// Consumers keep these ids across an upgrade, and replicas of two releases run side by side.
func TestRecordIDsNeverChange(t *testing.T) {
	request := someRequest()
	assignIDs(request, keyDigest(request), requestDigest(request))
	if got, want := request.Records[0].ID, "d393e19a2262422f75426320f20c735e-0"; got != want {
		t.Errorf("the id is %s, want %s", got, want)
	}
}
