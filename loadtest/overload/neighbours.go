package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"schemagate/internal/kafka"
	"schemagate/loadtest/internal/process"
)

const (
	// mostSlowdown is how many times its quiet p99 a producer's may be while another misbehaves.
	mostSlowdown = 5
	watchTime    = 4 * time.Second
	// The watched producer sends a request every watchEvery, whatever became of earlier ones.
	watchEvery = 5 * time.Millisecond
)

// neighbour is a producer that misbehaves.
type neighbour struct {
	name string
	// misbehave blocks until ctx ends.
	misbehave func(ctx context.Context)
	// victim is what the well-behaved producer sends meanwhile.
	victim post
	// settling is how long after the neighbour's start the victim is watched.
	settling time.Duration
}

func (t *trial) newNeighbours() []neighbour {
	one, fifty := items(`{"sku":"a"}`, 1), items(`{"sku":"`+strings.Repeat("x", 200)+`"}`, 50)
	flood := func(p post, status int, aSecond float64) func(context.Context) {
		p.producer = "careless"
		return func(ctx context.Context) {
			var counts tally
			counts.offer(ctx, t.gateway.URL, []*load{{post: p, status: status, capacity: aSecond}}, 1)
			if wrong := counts.wrong.Load(); wrong != nil {
				t.miss("the careless producer got %d %s", wrong.status, wrong.start)
			}
		}
	}
	stall := func(producer string, uploads, bytes int) func(context.Context) {
		return func(ctx context.Context) { t.stallUploads(ctx, producer, uploads, bytes) }
	}
	// The careful producer sends to the stalled topic too, so that no share of a caller's can protect it.
	stallTopic := func(ctx context.Context) {
		defer t.broker.Stall("stuck")()
		var counts tally
		stuck := post{path: recordsOf("stuck"), body: []byte("{}"), sender: sender{producer: "careful"}}
		counts.offer(ctx, t.gateway.URL, []*load{{post: stuck, status: http.StatusOK, capacity: 500}}, 1)
	}
	// For a moment this program is busy starting a neighbour. A stall takes the gateway two seconds to recognize.
	const invalid, moment, recognition = http.StatusUnprocessableEntity, time.Second / 2, 3 * time.Second
	return []neighbour{
		{"57 stalled uploads, with a quota", stall("rationed", 57, 2<<20), fifty, moment},
		{"57 stalled uploads, without", stall("careless", 57, 2<<20), fifty, moment},
		{"The same, and the other in HTTP/2", stall("careless", 57, 2<<20), items(`{"sku":"`+strings.Repeat("x", 2000)+`"}`, 50).inHTTP2(), moment},
		{"2,500 stalled small uploads", stall("careless", 2500, 100), fifty, moment},
		{"400 misspelt records a second", flood(misspelt(), invalid, 400), one, moment},
		{"100 costly records a second", flood(post{path: recordsOf("branches"), body: []byte(manyPaths)}, invalid, 100), one, moment},
		{"500 requests a second to a stalled topic", stallTopic, fifty, recognition},
	}
}

// misspelt is a record for the topic "wide", in which every tenth field has a typo.
func misspelt() post {
	fields := make([]string, wideFields)
	for i := range fields {
		if fields[i] = `"` + wideField(i) + `":1`; i%10 == 0 {
			fields[i] = strings.Replace(fields[i], "field", "feild", 1)
		}
	}
	return post{path: recordsOf("wide"), body: []byte("{" + strings.Join(fields, ",") + "}")}
}

// stallUploads sends each body but for its last byte, and waits until ctx ends.
func (t *trial) stallUploads(ctx context.Context, producer string, uploads, bytes int) {
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: localhost\r\nGateway-Producer: %s\r\nContent-Length: %d\r\n\r\n%s",
		recordsOf("items"), producer, bytes+1, strings.Repeat(" ", bytes))
	var all sync.WaitGroup
	for range uploads {
		all.Go(func() {
			connection, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(t.gateway.URL, "http://"))
			if err == nil {
				context.AfterFunc(ctx, func() { _ = connection.Close() })
				_, _ = connection.Write(request) // The gateway may refuse it half way.
				<-ctx.Done()
			}
		})
	}
	all.Wait()
}

// watched is what the well-behaved producer saw.
type watched struct {
	median, p99 time.Duration
	failed      []answer
}

func (t *trial) watch(ctx context.Context, p post) (seen watched) {
	var (
		mu       sync.Mutex
		times    []time.Duration
		requests sync.WaitGroup
	)
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for end := time.Now().Add(watchTime); time.Now().Before(end); <-ticker.C {
		requests.Go(func() {
			started := time.Now()
			got := p.send(ctx, t.gateway.URL)
			mu.Lock()
			defer mu.Unlock()
			if times = append(times, time.Since(started)); got.status != http.StatusOK {
				seen.failed = append(seen.failed, got)
			}
		})
	}
	requests.Wait()
	slices.Sort(times)
	seen.median, seen.p99 = times[len(times)/2], times[len(times)*99/100]
	return seen
}

const neighbourRow = "%-42s %13v %10v %10v %10v %7v %9v\n"

func (t *trial) annoyWithEach(ctx context.Context) {
	fmt.Printf("\n"+neighbourRow, "Beside", "quiet median", "p99", "median", "p99", "failed", "peak MiB")
	for _, n := range t.newNeighbours() {
		t.annoy(ctx, n)
	}
}

func (t *trial) annoy(ctx context.Context, n neighbour) {
	n.victim.producer = "careful"
	var quiet, beside watched
	peak := t.metered(n.name, func() {
		quiet = t.watch(ctx, n.victim)
		misbehaving, stop := context.WithCancel(ctx)
		var work sync.WaitGroup
		work.Go(func() { n.misbehave(misbehaving) })
		kafka.Pause(ctx, n.settling)
		beside = t.watch(ctx, n.victim)
		stop()
		work.Wait()
		closeIdleConnections()
		t.await(ctx, n.name+": the gateway did not recover", func() bool { return t.isAtRest(ctx) })
	})
	if failed := slices.Concat(quiet.failed, beside.failed); len(failed) > 0 {
		t.miss("%s: the other producer got %d %s", n.name, failed[0].status, failed[0].start)
	}
	if beside.p99 > mostSlowdown*quiet.p99 {
		t.miss("%s: the other producer's p99 went from %v to %v", n.name, quiet.p99, beside.p99)
	}
	round := func(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
	fmt.Printf(neighbourRow, n.name, round(quiet.median), round(quiet.p99), round(beside.median), round(beside.p99), len(beside.failed), peak)
}

// crowdTheWindow checks that one producer's large answers do not push another's out of the idempotency window.
func (t *trial) crowdTheWindow(ctx context.Context) {
	careful, careless := items(`{"sku":"a"}`, 1), manyInvalid()
	careful.producer, careful.key, careless.producer = "careful", "only once", "careless"
	first := careful.send(ctx, t.gateway.URL)
	const mostFloods = 200
	counted := false
	for sent := 0; sent < mostFloods && !counted; sent++ {
		careless.send(ctx, t.gateway.URL)
		metrics, _ := process.Get(ctx, sender{}.client(), t.gateway.URL+"/metrics") // Without them, the eviction is missed below.
		counted = strings.Contains(string(metrics), `schemagate_idempotency_evictions_total{producer="careless",stored="false"}`)
	}
	retry := careful.send(ctx, t.gateway.URL)
	if first.status != http.StatusOK || retry != first || !counted {
		t.miss("a full idempotency window: the request got %s, and its retry %s; the evictions were counted: %v", first.start, retry.start, counted)
		return
	}
	fmt.Println("\nA retry got its first answer, after another producer had overfilled the idempotency window.")
}
