// Command overload shows that the gateway's memory and work stay bounded, and that
// one producer cannot hurt another. It starts gateway serve with default limits on
// loopback, puts misbehaving producers beside a careful one, offers ten times what
// the gateway can serve, stops and restarts its broker under that load, and sends
// records that are built to be costly. It exits 1 if a bound is missed, and 2
// if it could not run.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The bounds that the gateway is held to.
const (
	mostResident    = 512 << 20
	longestRefusal  = time.Second
	longestRecovery = 15 * time.Second
	// leastServed is the part of its capacity that an overloaded gateway must still serve.
	leastServed = 0.7
)

func main() {
	binary := flag.String("gateway", "", "a gateway `binary` to use in place of building one")
	only := flag.String("only", "", "run only this `part`: loads, outage, neighbours or bombs")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	misses, err := run(ctx, *binary, *only)
	stop()
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "overload:", err)
		os.Exit(2)
	case len(misses) > 0:
		fmt.Printf("\nMISSED\n  %s\n", strings.Join(misses, "\n  "))
		os.Exit(1)
	}
	fmt.Println("\nEvery bound held.")
}

// trial is one run, and the bounds that it has seen missed.
type trial struct {
	*stack
	peak uint64

	mu     sync.Mutex
	misses []string
}

func run(ctx context.Context, binary, only string) ([]string, error) {
	if !slices.Contains([]string{"", "loads", "outage", "neighbours", "bombs"}, only) {
		return nil, fmt.Errorf("-only takes loads, outage, neighbours or bombs, not %q", only)
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	s, err := startStack(ctx, binary)
	if err != nil {
		return nil, err
	}
	defer s.close()

	t, loads := &trial{stack: s}, newLoads()
	if only == "" || only == "neighbours" {
		t.annoyWithEach(ctx)
		t.crowdTheWindow(ctx)
	}
	if only == "" || only == "loads" {
		if err := t.overloadEach(ctx, loads); err != nil {
			return nil, err
		}
	}
	if only == "" || only == "outage" {
		if err := t.stopKafka(ctx, loads); err != nil {
			return nil, err
		}
	}
	if only == "" || only == "bombs" {
		t.sendBombs(ctx)
	}
	select {
	case <-s.gateway.Exited():
		t.miss("the gateway ended:\n%s", s.gateway.Output())
	default:
	}
	fmt.Printf("\nPeak resident memory: %d MiB, of %d allowed\n", t.peak>>20, mostResident>>20)
	return t.misses, ctx.Err()
}

func (t *trial) miss(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.misses = append(t.misses, fmt.Sprintf(format, args...))
}

// cpuTimeOf returns the CPU time that the gateway uses during work.
func (t *trial) cpuTimeOf(work func()) time.Duration {
	before, _ := t.gateway.CPUTime() // it fails only if the gateway has ended, which is a miss of its own
	work()
	after, _ := t.gateway.CPUTime()
	return after - before
}

// metered returns the gateway's peak resident memory during work, in MiB.
func (t *trial) metered(name string, work func()) uint64 {
	watched := t.gateway.WatchMemory()
	work()
	peak := watched()
	if t.peak = max(t.peak, peak); peak > mostResident {
		t.miss("%s: %d MiB were resident", name, peak>>20)
	}
	return peak >> 20
}
