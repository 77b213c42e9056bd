package client_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

const counterSchema = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`

func connect(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func texts(values ...string) (records [][]byte) {
	for _, value := range values {
		records = append(records, []byte(value))
	}
	return records
}

func statuses(reply client.Reply) (all []client.Status) {
	for _, result := range reply.Results {
		all = append(all, result.Status)
	}
	return all
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "")
	c, mixed := connect(t, client.Config{URL: g.URL + "/"}), texts("{\n \"n\": 1\n}\n", `{"n":"2"}`)

	result, err := c.Send(t.Context(), g.Topic, mixed[1], nil)
	problem, _ := errors.AsType[*client.Problem](err)
	if problem == nil || problem.Type != client.ProblemInvalidRecords || result.Status != client.Rejected || result.Violations[0].Path != "/n" {
		t.Fatalf("got %+v, %v", result, err)
	}
	for _, test := range []struct {
		options client.SendOptions
		want    []client.Status
		fails   bool
	}{
		{client.SendOptions{}, []client.Status{client.Skipped, client.Rejected}, true},
		{client.SendOptions{DryRun: true, Version: 1}, []client.Status{client.Valid, client.Rejected}, true},
		{client.SendOptions{Version: 9}, nil, true},
		{client.SendOptions{Partial: true, IdempotencyKey: "once"}, []client.Status{client.Accepted, client.Rejected}, false},
		{client.SendOptions{Partial: true, IdempotencyKey: "once", Minimal: true}, []client.Status{client.Rejected}, false},
	} {
		reply, err := c.SendMany(t.Context(), g.Topic, mixed, &test.options)
		if !slices.Equal(statuses(reply), test.want) || (err != nil) != test.fails || errors.Is(err, client.ErrOutcomeUnknown) {
			t.Errorf("%+v: got %v, %v", test.options, statuses(reply), err)
		}
	}
	for _, unframed := range []string{" ", "{", "{\"n\":\nx"} {
		if _, err := c.SendMany(t.Context(), g.Topic, texts(`{"n":1}`, unframed), &client.SendOptions{Partial: true}); err == nil {
			t.Errorf("%q was sent", unframed)
		}
	}
	if stored := g.Stored(g.Topic); len(stored) != 1 {
		t.Errorf("the topic has %d records, want 1", len(stored))
	}
}

func TestABatchIsReadBack(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "tombstones: true")
	c, when := connect(t, client.Config{URL: g.URL}), time.Now().Truncate(time.Second)
	start, err := c.Last(t.Context(), g.Topic, 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.SendBatch(t.Context(), g.Topic, []client.Record{{Value: []byte(`{"n":1}`), Key: "\xff"}}, nil); err == nil {
		t.Error("a key that is not UTF-8 was sent")
	}
	_, err = c.SendBatch(t.Context(), g.Topic, []client.Record{
		{Value: []byte(`{"n":1,"s":"<&>"}`), Key: "a&b", Headers: map[string]string{"Trace": "7"}, Partition: new(2), Timestamp: when},
		{KeyJSON: []byte("42"), Partition: new(2)},
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	page, err := c.After(t.Context(), g.Topic, start.Cursor)
	if err != nil || len(page.Records) != 2 {
		t.Fatalf("got %+v, %v", page, err)
	}
	first, second := page.Records[0], page.Records[1]
	got := fmt.Sprintf("%d %s %s %s=%s, %s %s", first.Partition, first.Key, first.Value, first.Headers[0].Name, *first.Headers[0].Value, second.Key, second.Value)
	if want := `2 "a&b" {"n":1,"s":"<&>"} Trace=7, "42" null`; got != want || !first.Timestamp.Equal(when) {
		t.Errorf("got %s at %v\nwant %s", got, first.Timestamp, want)
	}
}

// lossyProxy passes every request on, and loses a third of the replies, whole or in part.
func lossyProxy(t *testing.T, gateway string) (address string, lost func() int) {
	target, _ := url.Parse(gateway)
	forward := httputil.NewSingleHostReverseProxy(target)
	var mu sync.Mutex
	random, count := rand.New(rand.NewPCG(4, 4)), 0
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		mu.Lock()
		defer mu.Unlock()
		switch random.IntN(9) {
		case 0:
			w.WriteHeader(http.StatusBadGateway)
			count++
		case 1:
			_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
			w.(http.Flusher).Flush()
			fallthrough
		case 2:
			count++
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, func() int {
		mu.Lock()
		defer mu.Unlock()
		return count
	}
}

func TestLostRepliesStoreEachRecordOnce(t *testing.T) {
	t.Parallel()
	const senders, requests, each = 10, 20, 50
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "framing: none")
	address, lost := lossyProxy(t, g.URL)
	c := connect(t, client.Config{URL: address, RetryFor: 5 * time.Minute})

	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for request := range requests {
				var values [][]byte
				for i := range each {
					values = append(values, fmt.Appendf(nil, `{"n":%d}`, request*each+i))
				}
				reply, err := c.SendMany(t.Context(), g.Topic, values, &client.SendOptions{Key: fmt.Sprint(sender)})
				if err != nil || reply.Counts[client.Accepted] != each {
					t.Errorf("got %v, %v", reply.Counts, err)
				}
			}
		})
	}
	sending.Wait()

	stored, next := g.Stored(g.Topic), map[string]int{}
	for _, record := range stored {
		if want := fmt.Sprintf(`{"n":%d}`, next[string(record.Key)]); string(record.Value) != want {
			t.Fatalf("sender %s: got %s, want %s", record.Key, record.Value, want)
		}
		next[string(record.Key)]++
	}
	if len(stored) != 10_000 || lost() < 50 {
		t.Errorf("%d records are stored, after %d lost replies", len(stored), lost())
	}
}
