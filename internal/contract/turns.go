package contract

import "context"

// Turns shares the processor, and the memory that checks need for a moment, between requests. Its errors are *problem.Error.
type Turns interface {
	// TakeTurn blocks until the request may check another record.
	TakeTurn(ctx context.Context) error
	// EndTurn is called before the check waits for the network, and when it ends.
	EndTurn()
	// Borrow blocks until the check of a large record may use this much memory, until Repay.
	Borrow(bytes int) error
	Repay()
}

const (
	// largeRecordBytes is the size from which records are checked only a few at a time. A check
	// needs its memory only for a moment, but Go's scheduler could pause many checks half way.
	largeRecordBytes = 64 << 10
	// checkCost is the most memory, in bytes, that one byte of a record is known to need
	// during its check. The worst case is many empty Protobuf messages, decoded for a rule.
	checkCost = 128
)

// takeTurn blocks until a record of this size may be checked.
func (c *Check) takeTurn(ctx context.Context, size int) error {
	turns := c.request.Turns
	if turns == nil {
		return nil
	}
	if c.repay(); size >= largeRecordBytes {
		if err := turns.Borrow(size * checkCost); err != nil {
			return err
		}
		c.hasBorrowed = true
	}
	return turns.TakeTurn(ctx)
}

func (c *Check) repay() {
	if c.hasBorrowed {
		c.request.Turns.Repay()
		c.hasBorrowed = false
	}
}

// endTurn must come before anything that waits for the network.
func (c *Check) endTurn() {
	if c.repay(); c.request.Turns != nil {
		c.request.Turns.EndTurn()
	}
}
