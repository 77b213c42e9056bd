package contract

import (
	"context"
	"time"

	"schemagate/internal/problem"
)

// Turns shares the processor between the requests that are being checked.
type Turns interface {
	// TakeTurn blocks until the request may check another record. Its error is a *problem.Error.
	TakeTurn(ctx context.Context) error
	// EndTurn is called before the check waits for the network, and when it ends.
	EndTurn()
}

const (
	// largeRecordBytes is the size from which records are checked only a few at a time. A check
	// needs its memory only for a moment, but Go's scheduler could pause many checks half way.
	largeRecordBytes = 64 << 10
	// checkCost is the most memory, in bytes, that one byte of a record is known to need
	// during its check. The worst case is many empty Protobuf messages, decoded for a rule.
	checkCost = 128
	// wholeWeight is the weight of a check that may need all of limits.in_flight_bytes.
	wholeWeight = 1 << 20
	// longestWait is how long a large record waits for others.
	longestWait = 5 * time.Second
)

var errTooManyLarge = problem.Overloaded.New("too many large records are waiting to be checked")

// takeTurn blocks until a record of this size may be checked. The turn comes first, so
// that one caller has only a few records in the line for large ones.
func (c *Check) takeTurn(ctx context.Context, size int) error {
	c.endLargeRecord()
	if turns := c.request.Turns; turns != nil {
		if err := turns.TakeTurn(ctx); err != nil {
			return err
		}
	}
	if size < largeRecordBytes {
		return nil
	}
	weight := min(int64(size)*checkCost*wholeWeight/int64(c.request.Settings.Limits.InFlightBytes), wholeWeight)
	if !c.judge.largeRecords.TryAcquire(weight) {
		ctx, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		if c.judge.largeRecords.Acquire(ctx, weight) != nil {
			return errTooManyLarge
		}
	}
	c.largeWeight = weight
	return nil
}

func (c *Check) endLargeRecord() {
	if c.largeWeight > 0 {
		c.judge.largeRecords.Release(c.largeWeight)
		c.largeWeight = 0
	}
}

// endTurn must come before anything that waits for the network.
func (c *Check) endTurn() {
	if c.endLargeRecord(); c.request.Turns != nil {
		c.request.Turns.EndTurn()
	}
}
