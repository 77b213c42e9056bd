// Package drive generates load. It shares a machine with the server, so it is
// built to be cheap: requests are spelled once, and written to raw keep-alive
// connections.
package drive

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Driver holds connections to one server. It runs one load at a time.
type Driver struct {
	load     Load
	requests []request
	turn     atomic.Int64
	workers  []*worker
}

// Result is what one run did.
type Result struct {
	Elapsed time.Duration
	Tally
	// Latencies has every request, answered well or not.
	Latencies *Latencies
}

// Tally counts requests and their records.
type Tally struct {
	Accepted, DeadLettered int64
	// Records and RecordBytes are those of the requests that succeeded.
	Records, RecordBytes int64
	// Failed requests had no reply, or one other than 200 or 202.
	Failed       int64
	FirstFailure string
	// Unsent requests were due, but the server had fallen too far behind.
	Unsent int64
}

// Connect opens the connections, which last until Close or the end of ctx.
func Connect(ctx context.Context, load Load) (*Driver, error) {
	root, err := url.Parse(load.URL)
	if err != nil || root.Hostname() == "" || root.Scheme != "http" && root.Scheme != "https" {
		return nil, errors.New("the URL must be like http://host:port or https://host:port")
	}
	d := &Driver{load: load}
	if d.requests, err = buildRequests(load, root); err != nil {
		return nil, err
	}
	for range load.Connections {
		w := &worker{load: &d.load, conn: conn{root: root}, timer: time.NewTimer(0), written: make([]Written, len(load.Topics))}
		if err := w.conn.open(ctx); err != nil {
			d.Close()
			return nil, err
		}
		d.workers = append(d.workers, w)
	}
	return d, nil
}

// Close closes the connections.
func (d *Driver) Close() {
	for _, w := range d.workers {
		w.conn.close()
	}
}

// Run sends for a time, and returns when no request is in flight.
//
// With a rate of 0 the loop is closed: each connection sends as soon as it has
// its last reply. Otherwise requests are due at that many a second, whatever the
// server does, and latency counts from when a request was due. A stall therefore
// shows in every request that it held up, and not only in those that were sent.
func (d *Driver) Run(ctx context.Context, length time.Duration, rate float64) Result {
	result := Result{Latencies: new(Latencies)}
	plan := &schedule{start: time.Now(), length: length, rate: rate}
	var running sync.WaitGroup
	for _, w := range d.workers {
		w.tally = Tally{}
		running.Go(func() { d.work(ctx, w, plan, result.Latencies) })
	}
	running.Wait()
	result.Elapsed = max(length, time.Since(plan.start))
	for _, w := range d.workers {
		result.add(w.tally)
	}
	return result
}

func (d *Driver) work(ctx context.Context, w *worker, plan *schedule, latencies *Latencies) {
	for due, more := plan.next(); more && ctx.Err() == nil; due, more = plan.next() {
		if plan.abandoned() {
			w.tally.Unsent++
			latencies.add(time.Since(due)) // it would have been at least this
			continue
		}
		w.sleep(ctx, time.Until(due))
		answered := w.send(ctx, &d.requests[(d.turn.Add(1)-1)%int64(len(d.requests))])
		latencies.add(answered.Sub(due))
	}
}

func (t *Tally) add(other Tally) {
	t.Accepted += other.Accepted
	t.DeadLettered += other.DeadLettered
	t.Records += other.Records
	t.RecordBytes += other.RecordBytes
	t.Failed += other.Failed
	t.Unsent += other.Unsent
	t.FirstFailure = cmp.Or(t.FirstFailure, other.FirstFailure)
}

// schedule gives out the times at which requests are due.
type schedule struct {
	start  time.Time
	length time.Duration
	rate   float64
	given  atomic.Int64
}

func (s *schedule) next() (due time.Time, more bool) {
	earlier := s.given.Add(1) - 1
	if s.rate == 0 {
		now := time.Now()
		return now, earlier == 0 || now.Sub(s.start) < s.length // however short, a run sends something
	}
	seconds := float64(earlier) / s.rate
	return s.start.Add(time.Duration(seconds * float64(time.Second))), seconds < s.length.Seconds()
}

// abandoned bounds a run whose server cannot keep up with the rate.
func (s *schedule) abandoned() bool {
	const grace = 5 * time.Second
	return time.Since(s.start) > s.length+grace
}
