package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
)

// load is one kind of traffic.
type load struct {
	name string
	post
	// status is that of a request that is served.
	status int
	// clients are enough to keep the gateway busy, and capacity is what they are served a second.
	clients  int
	capacity float64
	// cpuEach is the gateway's CPU time for one request at that rate.
	cpuEach time.Duration
}

func newLoads() []*load {
	const ok, tiny, v3Entry = http.StatusOK, `{"sku":""}`, `{"value":{"type":"JSON","data":{"sku":""}}}`
	large := items(`{"sku":"`+strings.Repeat("x", 4000)+`"}`, 4000)
	v2 := post{
		path: "/topics/items", contentType: "application/vnd.kafka.json.v2+json",
		body: []byte(`{"records":[` + strings.Repeat(`{"value":`+tiny+`},`, 9999) + `{"value":` + tiny + `}]}`),
	}
	// With a key, v3 would write each record alone.
	v3 := post{path: "/v3/clusters/c/topics/items/records", body: []byte(strings.Repeat(v3Entry, 10_000)), unkeyed: true}
	return []*load{
		{name: "1 small record", post: items(`{"sku":"a"}`, 1), status: ok, clients: 64},
		{name: "100 tiny records", post: items(tiny, 100), status: ok, clients: 16},
		{name: "1,000 tiny records", post: items(tiny, 1000), status: ok, clients: 8},
		{name: "10,000 tiny records", post: items(tiny, 10_000), status: ok, clients: 4},
		{name: "10,000 tiny, in HTTP/2", post: items(tiny, 10_000).inHTTP2(), status: ok, clients: 4},
		{name: "10,000 in REST Proxy v2", post: v2, status: ok, clients: 4},
		{name: "10,000 in REST Proxy v3", post: v3, status: ok, clients: 3},
		{name: "16 MB", post: large, status: ok, clients: 2},
		{name: "16 MB, in HTTP/2", post: large.inHTTP2(), status: ok, clients: 2},
		{name: "16 MB in gzip", post: large.compressed("gzip", gzipped(large.body)), status: ok, clients: 2},
		{name: "16 MB in zstd", post: large.compressed("zstd", zstd.EncodeTo(nil, large.body)), status: ok, clients: 2},
		{name: "10,000 invalid records", post: manyInvalid(), status: http.StatusUnprocessableEntity, clients: 2},
	}
}

func manyInvalid() post {
	var unknownFields strings.Builder
	for i := range 20 {
		fmt.Fprintf(&unknownFields, `"f%d":1,`, i)
	}
	return items("{"+unknownFields.String()+`"sku":1}`, 10_000)
}

// tally counts what became of the requests that were offered.
type tally struct {
	offered, sent, served, turnedAway, broken atomic.Int64
	// wrong is an answer that overload does not explain.
	wrong atomic.Pointer[answer]
	// lastServed is when the latest request to be served was answered.
	lastServed atomic.Pointer[time.Time]
}

func (t *tally) send(ctx context.Context, url string, l *load) {
	t.sent.Add(1)
	switch got := l.send(ctx, url); {
	case got.status == l.status:
		t.served.Add(1)
		if l.status == http.StatusOK {
			t.lastServed.Store(new(time.Now()))
		}
	case got.turnedAway():
		t.turnedAway.Add(1)
	case got.status != 0:
		t.wrong.Store(&got)
	case ctx.Err() == nil:
		t.broken.Add(1)
	}
}

// measure has each client send its next request when its last is answered.
func (l *load) measure(ctx context.Context, url string, length time.Duration) (served int64, err error) {
	var (
		counts  tally
		clients sync.WaitGroup
	)
	started := time.Now()
	for range l.clients {
		clients.Go(func() {
			for time.Since(started) < length && ctx.Err() == nil {
				counts.send(ctx, url, l)
			}
		})
	}
	clients.Wait()
	if l.capacity = float64(counts.served.Load()) / time.Since(started).Seconds(); l.capacity == 0 {
		return 0, fmt.Errorf("%s: no request was served: %+v", l.name, counts.wrong.Load())
	}
	return counts.served.Load(), nil
}

// offer starts requests at a multiple of each load's capacity, whatever becomes
// of earlier ones, until ctx ends. One that finds every client busy is not sent.
func (t *tally) offer(ctx context.Context, url string, loads []*load, multiple float64) {
	var requests sync.WaitGroup
	defer requests.Wait()
	started, ticker := time.Now(), time.NewTicker(5*time.Millisecond)
	defer ticker.Stop()
	// Each load has clients of its own, or the one of smallest requests would take them all.
	offered, busy := make([]int, len(loads)), make([]atomic.Int64, len(loads))
	for ; ctx.Err() == nil; <-ticker.C {
		for i, l := range loads {
			for due := int(multiple * l.capacity * time.Since(started).Seconds()); offered[i] < due; offered[i]++ {
				if t.offered.Add(1); busy[i].Load() < int64(mostClients/len(loads)) {
					busy[i].Add(1)
					requests.Go(func() {
						defer busy[i].Add(-1)
						t.send(ctx, url, l)
					})
				}
			}
		}
	}
}
