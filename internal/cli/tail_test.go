package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

func tailOf(t *testing.T, address, topic string, out *screen) Tail {
	c, err := client.New(client.Config{URL: address, RetryFor: -1})
	if err != nil {
		t.Fatal(err)
	}
	return Tail{Output: out.output(), Client: c, Topic: topic, Count: 10}
}

func TestTailShowsDeadLettersAsText(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, "JSON", counterSchema, "on_invalid: dead_letter")
	const sent = "\x1b[2J\u009b\u202e\nboo"
	g.Want(g.Post("/v1/topics/TOPIC/records?key=%1B", sent), http.StatusAccepted, "dead_lettered")

	var people, programs screen
	asJSON := tailOf(t, g.URL, g.Topic+".dlq", &programs)
	asJSON.JSON = true
	for _, tail := range []Tail{tailOf(t, g.URL, g.Topic+".dlq", &people), asJSON} {
		if err := tail.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	wantText(t, people.String(), `offset 0  key "\u001b"  \u001b[2J\u009b\u202e\u000aboo`, "\n    the record is not valid JSON")
	var record struct {
		Value      string
		Violations []client.Violation
	}
	if err := json.Unmarshal([]byte(programs.String()), &record); err != nil || record.Value != sent || record.Violations[0].Code != "syntax" {
		t.Errorf("got %+v, %v", record, err)
	}
	if strings.ContainsAny(people.String()+programs.String(), "\x1b\u009b\u202e") {
		t.Error("a control character was printed")
	}
}

func TestTailFollowsAcrossARestart(t *testing.T) {
	t.Parallel()
	first := oneLane(t, counterSchema, "")
	var current atomic.Pointer[gatewaytest.Gateway]
	var out screen
	tail := tailOf(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		g := current.Load()
		if g == nil {
			panic(http.ErrAbortHandler)
		}
		forwardTo(g.URL).ServeHTTP(w, r)
	}), first.Topic, &out)
	shows := func(text string) {
		testenv.Eventually(t, "tail shows "+text, func() bool { return strings.Contains(out.String(), text) })
	}

	current.Store(first)
	first.Post("/v1/topics/TOPIC/records", `{"n":1}`)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	tail.Follow = true
	go func() { done <- tail.Run(ctx) }()
	shows(`{"n":1}`)
	current.Store(nil)
	shows("still trying")
	second := first.Start("topics: [{name: TOPIC}]")
	second.Post("/v1/topics/TOPIC/records", `{"n":2}`)
	current.Store(second)
	shows(`{"n":2}`)
	stop()
	if err := <-done; err != nil || strings.Count(out.String(), "offset") != 2 {
		t.Errorf("got %v, after:\n%s", err, out.String())
	}
}
