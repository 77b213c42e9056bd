package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"schemagate/client"
)

func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func refusal(status int, name, more string, headers ...string) http.HandlerFunc {
	return answer(status, fmt.Sprintf(`{"type":"urn:schemagate:problem:%s","retriable":%t%s}`, name, status == 503, more), headers...)
}

func results(status string) string {
	return fmt.Sprintf(`"counts":{%[1]q:1},"results":[{"index":0,"status":%[1]q}]`, status)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// scripted answers with each handler in turn, and keeps what it was sent.
func scripted(t *testing.T, script ...http.HandlerFunc) (address string, seen func() []string) {
	var mu sync.Mutex
	var requests []string
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		requests = append(requests, fmt.Sprint(r.Method, r.URL, r.Header, string(body)))
		script[min(len(requests), len(script))-1](w, r)
	}))
	server.Config.SetKeepAlivesEnabled(false) // or net/http would make attempts of its own
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(requests)
	}
}

func TestWhatIsRepeated(t *testing.T) {
	type script = []http.HandlerFunc
	accepted := answer(200, "{"+results("accepted")+"}")
	for name, test := range map[string]struct {
		script         script
		fails, unknown bool
	}{
		"outages":              {script{hangUp, refusal(503, "kafka-unavailable", ","+results("failed")), answer(429, ""), answer(504, "<html>"), accepted}, false, false},
		"invalid data":         {script{refusal(422, "invalid-records", ","+results("rejected"))}, true, false},
		"another 4xx":          {script{answer(401, "")}, true, false},
		"outcome unknown":      {script{refusal(503, "outcome-unknown", ","+results("unknown"))}, true, true},
		"internal":             {script{refusal(500, "internal", "")}, true, true},
		"doubt remains":        {script{hangUp, refusal(404, "unknown-topic", "")}, true, true},
		"results settle doubt": {script{hangUp, refusal(400, "kafka-refused", ","+results("failed"))}, true, false},
		"redirect":             {script{answer(301, "", "Location", "/elsewhere")}, true, false},
		"another server's 200": {script{answer(200, `{"ok":true}`)}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			address, seen := scripted(t, test.script...)
			_, err := connect(t, client.Config{URL: address}).Send(t.Context(), "t", []byte("{}"), nil)
			if (err != nil) != test.fails || errors.Is(err, client.ErrOutcomeUnknown) != test.unknown {
				t.Errorf("got %v", err)
			}
			if requests := seen(); len(requests) != len(test.script) || len(slices.Compact(requests)) != 1 {
				t.Errorf("want %d identical requests, got %q", len(test.script), seen())
			}
		})
	}
}

func TestRetryAfterIsTheLeastWait(t *testing.T) {
	for _, header := range []string{"3600", time.Now().Add(65 * time.Minute).UTC().Format(http.TimeFormat)} {
		address, seen := scripted(t, refusal(503, "overloaded", "", "Retry-After", header))
		ctx, cancel := context.WithCancel(t.Context())
		var wait time.Duration
		patient := connect(t, client.Config{URL: address, RetryFor: 2 * time.Hour, BeforeRetry: func(_ error, d time.Duration) bool {
			wait = d
			cancel()
			return true
		}})
		if _, err := patient.Send(ctx, "t", []byte("{}"), nil); !errors.Is(err, context.Canceled) || wait < time.Hour {
			t.Errorf("%s: waited %v, got %v", header, wait, err)
		}
		// A wait that passes RetryFor is not begun.
		if _, err := connect(t, client.Config{URL: address}).Send(t.Context(), "t", []byte("{}"), nil); err == nil || len(seen()) != 2 {
			t.Errorf("%s: got %v after %d requests", header, err, len(seen()))
		}
	}
}

func TestNoConnectionLeavesNoDoubt(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := connect(t, client.Config{URL: server.URL, RetryFor: -1}).Send(t.Context(), "t", []byte("{}"), nil)
	if err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

// The alert that refuses a client certificate can be lost in the hang-up that follows it.
func TestABodyThatWasNeverSentLeavesNoDoubt(t *testing.T) {
	for _, asksForBody := range []bool{false, true} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asksForBody {
				_, _ = io.ReadAll(r.Body)
			}
			// An aborted handler would wait for the body before it hung up.
			if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_ = connection.Close()
			}
		}))
		t.Cleanup(server.Close)
		server.Client().Transport.(*http.Transport).ExpectContinueTimeout = time.Minute
		_, err := connect(t, client.Config{URL: server.URL, HTTPClient: server.Client(), RetryFor: -1}).Send(t.Context(), "t", []byte("{}"), nil)
		if err == nil || errors.Is(err, client.ErrOutcomeUnknown) != asksForBody {
			t.Errorf("with the body sent %v: got %v", asksForBody, err)
		}
	}
}

// Whichever came first, the attempt with no reply may have reached another replica.
func TestAFailedRecordIsUnknownIfAnAttemptWentUnanswered(t *testing.T) {
	outage := refusal(503, "kafka-unavailable", ","+results("failed"))
	for _, script := range [][]http.HandlerFunc{{outage, hangUp}, {hangUp, outage}} {
		address, seen := scripted(t, script...)
		c := connect(t, client.Config{URL: address, BeforeRetry: func(error, time.Duration) bool { return len(seen()) < 2 }})
		result, err := c.Send(t.Context(), "t", []byte("{}"), nil)
		if result.Status != client.Unknown || !errors.Is(err, client.ErrOutcomeUnknown) {
			t.Errorf("got %s, %v", result.Status, err)
		}
	}
}
