package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"schemagate/internal/kafka"
	"schemagate/loadtest/internal/process"
)

const (
	multiple                   = 10
	measureTime, overloadTime  = 2 * time.Second, 6 * time.Second
	beforeOutage, outageLength = time.Second, 12 * time.Second // past kafka.delivery_timeout
	// rounds is how often each load is measured and then exceeded, since a shared machine's speed drifts.
	rounds = 3
)

func (t *trial) measureCapacity(ctx context.Context, l *load) (err error) {
	t.metered(l.name+", measuring capacity", func() {
		var served int64
		used := t.cpuTimeOf(func() { served, err = l.measure(ctx, t.gateway.URL, measureTime) })
		l.cpuEach = used / time.Duration(max(served, 1))
	})
	return err
}

// outcome is what became of one overload.
type outcome struct {
	counts                        *tally
	length, cpu, health, recovery time.Duration
	peak                          uint64
	// The figures below are for a single load. ofCapacity is the part of its capacity that was served. byCPU is the
	// same for each second of the gateway's own CPU time, which leaves out what this program takes from the gateway.
	capacity, ofCapacity, byCPU float64
}

const loadRow = "%-24s %10v %8v %8v %8v %12v %7v %8v %7v %9v %9v %10v\n"

func printLoadHeading() {
	fmt.Printf("\n"+loadRow, "Each request", "capacity/s", "offered", "sent", "served", "of capacity", "by CPU", "503", "broken", "peak MiB", "/healthz", "recovery")
}

func (o outcome) print(name string) {
	var capacity, ofCapacity, byCPU string
	if o.capacity > 0 {
		capacity, ofCapacity, byCPU = fmt.Sprintf("%.1f", o.capacity), percent(o.ofCapacity), percent(o.byCPU)
	}
	fmt.Printf(loadRow, name, capacity, o.counts.offered.Load(), o.counts.sent.Load(), o.counts.served.Load(), ofCapacity, byCPU,
		o.counts.turnedAway.Load(), o.counts.broken.Load(), o.peak, o.health.Round(time.Millisecond), o.recovery)
}

func percent(part float64) string { return fmt.Sprintf("%.0f%%", 100*part) }

// overloadEach prints, for each load, the round that served the median part of its capacity.
func (t *trial) overloadEach(ctx context.Context, loads []*load) error {
	printLoadHeading()
	for _, l := range loads {
		var all []outcome
		for range rounds {
			if err := t.measureCapacity(ctx, l); err != nil {
				return err
			}
			o := t.overload(ctx, l.name, []*load{l}, func(*tally) { kafka.Pause(ctx, overloadTime) })
			served := float64(o.counts.served.Load())
			o.capacity, o.ofCapacity, o.byCPU = l.capacity, served/o.length.Seconds()/l.capacity, served*l.cpuEach.Seconds()/o.cpu.Seconds()
			all = append(all, o)
			if err := t.dropRecords(ctx); err != nil {
				return err
			}
		}
		slices.SortFunc(all, func(a, b outcome) int { return cmp.Compare(a.ofCapacity, b.ofCapacity) })
		median := all[rounds/2]
		if median.print(l.name); median.ofCapacity < leastServed {
			t.miss("%s: %s of the capacity was served", l.name, percent(median.ofCapacity))
		}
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
	const name = "all, with Kafka stopped"
	var resumed time.Duration
	t.overload(ctx, name, loads, func(counts *tally) {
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
	}).print(name)
	fmt.Printf("Writes resumed, still under load, %v after the broker's restart.\n", resumed)
	return err
}

// overload offers the loads for as long as during runs. A request that is not answered by then is not served.
func (t *trial) overload(ctx context.Context, name string, loads []*load, during func(*tally)) outcome {
	o := outcome{counts: new(tally)}
	o.peak = t.metered(name, func() {
		loading, stop := context.WithCancel(ctx)
		var work sync.WaitGroup
		work.Go(func() { o.counts.offer(loading, t.gateway.URL, loads, multiple/float64(len(loads))) })
		work.Go(func() { o.health = t.slowestHealthCheck(loading) })
		started := time.Now()
		o.cpu = t.cpuTimeOf(func() { during(o.counts) })
		stop()
		o.length = time.Since(started)
		work.Wait()
		closeIdleConnections()
		o.recovery = t.await(ctx, name+": the gateway did not recover", func() bool { return t.isAtRest(ctx) })
	})
	if wrong := o.counts.wrong.Load(); wrong != nil {
		t.miss("%s: a request got %d %s", name, wrong.status, wrong.start)
	}
	return o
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
	metrics, err := process.Get(ctx, sender{}.client(), t.gateway.URL+"/metrics")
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
