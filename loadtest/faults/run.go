package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// options says how long a run is, and where its Kafka is.
type options struct {
	seed           seed
	faults, topics int
	// alone has each kind of fault come alone before any come together.
	alone bool
	// records is how many must be acknowledged before the load stops.
	records         int64
	deliveryTimeout time.Duration
	// hold is how long a fault goes on after it has begun to do harm.
	hold time.Duration
	// pause is a producer's longest wait between batches. It keeps the load to
	// what two cores can carry while a broker starts.
	pause time.Duration
	// brokers is a cluster that scripts/kafka.sh runs already. If it is nil, one is started at port.
	brokers []string
	port    int
}

const defaultPort = 22092

// longRun has the gateway's default timeout, so that it shows what producers would see.
func longRun(s seed) options {
	return options{
		seed: s, faults: 2 * faultKinds, topics: int(kindCount), alone: true, records: 1_000_000,
		deliveryTimeout: 10 * time.Second, hold: 4 * time.Second, pause: 300 * time.Millisecond, port: defaultPort,
	}
}

func shortRun(s seed) options {
	return options{
		seed: s, faults: faultKinds, topics: int(kindCount), records: 20_000,
		deliveryTimeout: 2 * time.Second, hold: 500 * time.Millisecond, pause: 800 * time.Millisecond, port: defaultPort,
	}
}

var errBroken = errors.New("the gateway broke a promise")

// run leaves no process behind. It keeps the logs of a run that fails.
func run(ctx context.Context, o options, out io.Writer) error {
	dir, err := os.MkdirTemp("", "schemagate-faults-")
	if err != nil {
		return err
	}
	runCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &rig{options: o, dir: dir}
	r.fleet.abort = abort
	if err = r.start(runCtx); err == nil {
		err = r.exercise(runCtx, newReport(out))
	}
	if cause := context.Cause(runCtx); err != nil && cause != nil {
		err = cause
	}
	if err = errors.Join(err, r.close()); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nThe logs are in %s", err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (r *rig) exercise(ctx context.Context, out *report) error {
	out.begin(r.options)
	loadCtx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	r.load = startLoad(loadCtx, r.seed, r.names, &r.fleet, r.pause, r.deliveryTimeout)
	if err := r.endure(ctx, out); err != nil {
		hangUp()
		r.load.stop()
		return err
	}
	if r.load.stop(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	out.load(r.load)

	result, err := check(ctx, r.cluster.brokers, r.seed, r.names, r.load.ledger)
	if err != nil {
		return err
	}
	out.audit(result)
	if len(result.findings) > 0 {
		return errBroken
	}
	for o := range outcomeCount {
		if r.load.ledger.count(o) == 0 {
			return fmt.Errorf("the run proves too little: no record got %q", o)
		}
	}
	for h, count := range r.load.nativeHarm() {
		if count == 0 {
			return fmt.Errorf("the run proves too little: native producers had 0 %s", nativeHarmNames[h])
		}
	}
	if err := proveChecker(ctx, r.cluster.brokers, r.seed, r.names, r.load.ledger); err != nil {
		return err
	}
	out.passed()
	return nil
}

// endure goes through the schedule, and then lets the load reach its count.
func (r *rig) endure(ctx context.Context, out *report) error {
	takeAndReport := func(s step) error {
		harm, err := r.take(ctx, s)
		out.step(s, harm, r.load.ledger.takeRecent())
		return err
	}
	// An empty step comes first, which shows that the gateways serve at all.
	for _, s := range append([]step{nil}, r.schedule()...) {
		if err := takeAndReport(s); err != nil {
			return err
		}
	}
	// Only a producer's first refusal in an outage can find later requests in flight, and whether it does is chance.
	for spare := 0; spare < spareOutages && r.load.nativeHarm()[refusedWithMoreInFlight] == 0; spare++ {
		if err := takeAndReport(step{{fault: &registryOutage}}); err != nil {
			return err
		}
	}
	defer r.load.hurry()()
	for r.load.acknowledged.Load() < r.records {
		more := since(r.load.acknowledged.Load)
		if err := await(ctx, "more records are acknowledged", func() bool { return more() > 0 }); err != nil {
			return err
		}
	}
	return nil
}

// take returns the harm that each of a step's faults did, once all is well again.
func (r *rig) take(ctx context.Context, s step) ([]int64, error) {
	harm := make([]int64, len(s))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, one := range s {
		group.Go(func() (err error) {
			if harm[i], err = one.apply(groupCtx, r, one.target); err != nil {
				return fmt.Errorf("%s: %w", one.name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return harm, err
	}
	return harm, r.awaitRecovery(ctx)
}
