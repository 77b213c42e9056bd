package ingest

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
	// checkCost is the most memory that a byte of a record is known to take while it
	// is checked: that of many empty Protobuf messages, decoded for a rule.
	checkCost = 128
	// wholeShare is the weight of a check that may need all of limits.in_flight_bytes.
	wholeShare = 1 << 20
	// longestWait is how long a record waits for its turn.
	longestWait = 5 * time.Second
	// timeSlice is how long a batch keeps a turn from the queue. Passing it on costs more than checking a small record.
	timeSlice = 2 * time.Millisecond
)

var errNoTurn = problem.Overloaded.New("too many costly records are waiting to be checked")

// turns bounds the checks under way. A check holds its memory for a moment only,
// but the scheduler would stop any number of them half way. Since checks need
// nothing but a CPU, making the others wait costs no throughput.
type turns struct {
	// free turns are taken without a lock. Whoever finds none joins the queue.
	free  atomic.Int64
	queue *semaphore.Weighted
	// large is for large records, by their size.
	large *semaphore.Weighted
}

func newTurns() *turns {
	cpus := int64(runtime.GOMAXPROCS(0))
	t := &turns{queue: semaphore.NewWeighted(cpus), large: semaphore.NewWeighted(wholeShare)}
	t.free.Store(2 * cpus)
	return t
}

// turn is what one batch holds. The zero value is none.
type turn struct {
	free   bool
	from   *semaphore.Weighted
	weight int64
	taken  time.Time
}

// takeTurn blocks until the batch may check a record of this size. A batch keeps
// a free turn from one small record to the next; one from the queue, for a timeSlice.
func (b *batch) takeTurn(ctx context.Context, size int) error {
	t := b.pipeline.turns
	if size < largeRecordBytes && (b.turn.free || b.turn.from == t.queue && time.Since(b.turn.taken) < timeSlice) {
		return nil
	}
	b.endTurn()
	if size >= largeRecordBytes {
		weight := int64(size) * checkCost * wholeShare / int64(b.limits().InFlightBytes)
		return b.awaitTurn(ctx, t.large, min(weight, wholeShare))
	}
	if b.turn.free = t.free.Add(-1) >= 0; b.turn.free {
		return nil
	}
	t.free.Add(1)
	return b.awaitTurn(ctx, t.queue, 1)
}

func (b *batch) awaitTurn(ctx context.Context, from *semaphore.Weighted, weight int64) error {
	if !from.TryAcquire(weight) {
		ctx, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		if from.Acquire(ctx, weight) != nil {
			return errNoTurn
		}
	}
	b.turn = turn{from: from, weight: weight, taken: time.Now()}
	return nil
}

// endTurn must come before anything that waits for the network.
func (b *batch) endTurn() {
	if b.turn.free {
		b.pipeline.turns.free.Add(1)
	} else if b.turn.from != nil {
		b.turn.from.Release(b.turn.weight)
	}
	b.turn = turn{}
}
