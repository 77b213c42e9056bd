package contract

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"schemagate/internal/problem"
)

const (
	// largeRecordBytes is the size from which records are checked only a few at a time.
	largeRecordBytes = 64 << 10
	// checkCost is the most memory, in bytes, that one byte of a record is known to need
	// during its check. The worst case is many empty Protobuf messages, decoded for a rule.
	checkCost = 128
	// wholeShare is the weight of a check that may need all of limits.in_flight_bytes.
	wholeShare = 1 << 20
	// longestWait is how long a record waits for its turn.
	longestWait = 5 * time.Second
	// timeSlice is how long a request keeps a turn that it got from the queue.
	// Handing a turn on costs more than checking a small record.
	timeSlice = 2 * time.Millisecond
)

var errNoTurn = problem.Overloaded.New("too many costly records are waiting to be checked")

// turns bounds how many records are being checked at once. A check needs its memory
// only for a moment, but Go's scheduler could pause any number of checks half way.
// A check needs nothing but a CPU, so making the others wait costs no throughput.
type turns struct {
	// free turns are taken without a lock. Whoever finds none joins the queue.
	free  atomic.Int64
	queue *semaphore.Weighted
	// large is for large records, each weighted by its size.
	large *semaphore.Weighted
}

func newTurns() *turns {
	cpus := int64(runtime.GOMAXPROCS(0))
	t := &turns{queue: semaphore.NewWeighted(cpus), large: semaphore.NewWeighted(wholeShare)}
	t.free.Store(2 * cpus)
	return t
}

// turn is what one Check holds. The zero value is none.
type turn struct {
	free   bool
	from   *semaphore.Weighted
	weight int64
	taken  time.Time
}

// takeTurn blocks until a record of this size may be checked. A free turn is kept
// from one small record to the next. A turn from the queue is kept for one timeSlice.
func (c *Check) takeTurn(ctx context.Context, size int) error {
	t := c.judge.turns
	if size < largeRecordBytes && (c.turn.free || c.turn.from == t.queue && time.Since(c.turn.taken) < timeSlice) {
		return nil
	}
	c.endTurn()
	if size >= largeRecordBytes {
		weight := int64(size) * checkCost * wholeShare / int64(c.request.Settings.Limits.InFlightBytes)
		return c.awaitTurn(ctx, t.large, min(weight, wholeShare))
	}
	if c.turn.free = t.free.Add(-1) >= 0; c.turn.free {
		return nil
	}
	t.free.Add(1)
	return c.awaitTurn(ctx, t.queue, 1)
}

func (c *Check) awaitTurn(ctx context.Context, from *semaphore.Weighted, weight int64) error {
	if !from.TryAcquire(weight) {
		ctx, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		if from.Acquire(ctx, weight) != nil {
			return errNoTurn
		}
	}
	c.turn = turn{from: from, weight: weight, taken: time.Now()}
	return nil
}

// endTurn must come before anything that waits for the network.
func (c *Check) endTurn() {
	if c.turn.free {
		c.judge.turns.free.Add(1)
	} else if c.turn.from != nil {
		c.turn.from.Release(c.turn.weight)
	}
	c.turn = turn{}
}
