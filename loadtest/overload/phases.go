package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"schemagate/internal/kafka"
	"schemagate/loadtest/internal/process"
)

const (
	multiple                   = 10
	measureTime, overloadTime  = 3 * time.Second, 6 * time.Second
	beforeOutage, outageLength = time.Second, 12 * time.Second // past kafka.delivery_timeout
)

func (t *trial) measureCapacity(ctx context.Context, l *load) (err error) {
	t.metered(l.name+", measuring capacity", func() { err = l.measure(ctx, t.gateway.URL, measureTime) })
	return err
}

const loadRow = "%-24s %10v %8v %8v %8v %12v %8v %7v %9v %9v %10v\n"

func printLoadHeading() {
	fmt.Printf("\n"+loadRow, "Each request", "capacity/s", "offered", "sent", "served", "of capacity", "503", "broken", "peak MiB", "/healthz", "recovery")
}

// overloadEach measures each capacity just before it is exceeded, since a shared machine's speed drifts.
func (t *trial) overloadEach(ctx context.Context, loads []*load) error {
	printLoadHeading()
	for _, l := range loads {
		if err := t.measureCapacity(ctx, l); err != nil {
			return err
		}
		t.overload(ctx, l.name, []*load{l}, func(*tally) { kafka.Pause(ctx, overloadTime) })
	}
	return nil
}

// stopKafka offers all the loads together, and takes the broker away meanwhile.
func (t *trial) stopKafka(ctx context.Context, loads []*load) (err error) {
	for _, l := range loads {
		if l.capacity == 0 {
			if err := t.measureCapacity(ctx, l); err != nil {
				return err
			}
		}
	}
	printLoadHeading()
	var resumed time.Duration
	t.overload(ctx, "all, with Kafka stopped", loads, func(counts *tally) {
		kafka.Pause(ctx, beforeOutage)
		t.stopBroker()
		kafka.Pause(ctx, outageLength)
		if err = t.startBroker(); err != nil {
			return
		}
		restarted := time.Now()
		resumed = t.await(ctx, "writes did not resume under load", func() bool {
			served := counts.lastServed.Load()
			return served != nil && served.After(restarted)
		})
	})
	fmt.Printf("Writes resumed, still under load, %v after the broker's restart.\n", resumed)
	return err
}

// overload offers the loads for as long as during runs, and prints a row.
func (t *trial) overload(ctx context.Context, name string, loads []*load, during func(*tally)) {
	var (
		counts                   tally
		health, recovery, length time.Duration
	)
	peak := t.metered(name, func() {
		loading, stop := context.WithCancel(ctx)
		var work sync.WaitGroup
		work.Go(func() { counts.offer(loading, t.gateway.URL, loads, multiple/float64(len(loads))) })
		work.Go(func() { health = t.slowestHealthCheck(loading) })
		started := time.Now()
		during(&counts)
		stop()
		length = time.Since(started)
		work.Wait()
		closeIdleConnections()
		recovery = t.await(ctx, name+": the gateway did not recover", func() bool { return t.isAtRest(ctx) })
	})
	if wrong := counts.wrong.Load(); wrong != nil {
		t.miss("%s: a request got %d %s", name, wrong.status, wrong.start)
	}
	var capacity, ofCapacity string
	if len(loads) == 1 {
		part := float64(counts.served.Load()) / length.Seconds() / loads[0].capacity
		if capacity, ofCapacity = fmt.Sprintf("%.1f", loads[0].capacity), fmt.Sprintf("%.0f%%", 100*part); part < leastServed {
			t.miss("%s: %s of the capacity was served", name, ofCapacity)
		}
	}
	fmt.Printf(loadRow, name, capacity, counts.offered.Load(), counts.sent.Load(), counts.served.Load(), ofCapacity, counts.turnedAway.Load(),
		counts.broken.Load(), peak, health.Round(time.Millisecond), recovery)
}

// slowestHealthCheck asks on a new connection each time, as an orchestrator does.
// A check that is still waiting when ctx ends counts for as long as it has waited.
func (t *trial) slowestHealthCheck(ctx context.Context) (slowest time.Duration) {
	for ; ctx.Err() == nil; kafka.Pause(ctx, 200*time.Millisecond) {
		started := time.Now()
		if err := process.Answers(t.gateway.URL + "/healthz")(ctx); err != nil && ctx.Err() == nil {
			t.miss("/healthz failed: %v", err)
			return slowest
		}
		slowest = max(slowest, time.Since(started))
	}
	return slowest
}

// isAtRest reports whether a record is accepted, and no request holds any memory.
func (t *trial) isAtRest(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, longestRecovery)
	defer cancel()
	if (post{path: recordsOf("items"), body: []byte(`{"sku":"a"}`)}).send(ctx, t.gateway.URL).status != http.StatusOK {
		return false
	}
	metrics, err := process.Get(ctx, clientOf(""), t.gateway.URL+"/metrics")
	return err == nil && strings.Contains(string(metrics), "\nschemagate_in_flight_bytes 0\n")
}

// await returns how long a condition took to hold.
func (t *trial) await(ctx context.Context, otherwise string, condition func() bool) time.Duration {
	started := time.Now()
	for ; !condition() && ctx.Err() == nil; kafka.Pause(ctx, 20*time.Millisecond) {
		if time.Since(started) > longestRecovery {
			t.miss("%s within %v", otherwise, longestRecovery)
			break
		}
	}
	return time.Since(started).Round(time.Millisecond)
}
