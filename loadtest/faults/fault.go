package main

import (
	"context"
	"time"
)

// fault is one kind of trouble.
type fault struct {
	name string
	// evidence says what the number from apply counts.
	evidence string
	// apply causes the fault, keeps it up until it has done harm, and ends it.
	// The target is a broker from 1, or a replica from 0.
	apply func(ctx context.Context, r *rig, target int) (harm int64, err error)
}

// since returns a function that tells how much a counter has grown.
func since(counter func() int64) func() int64 {
	start := counter()
	return func() int64 { return counter() - start }
}

func awaitHarm(ctx context.Context, harm func() int64) error {
	return await(ctx, "the fault does harm", func() bool { return harm() > 0 })
}

// holdAfterHarm waits until a fault does harm, and then keeps it up for r.hold.
// It is for faults that the gateway should survive.
func (r *rig) holdAfterHarm(ctx context.Context, harm func() int64) (int64, error) {
	if err := awaitHarm(ctx, harm); err != nil {
		return 0, err
	}
	err := sleep(ctx, r.hold)
	return harm(), err
}

// outlastDelivery is for faults that should make the gateway give up: it returns once
// the delivery timeout has passed, and producers have been told one of the outcomes.
func (r *rig) outlastDelivery(ctx context.Context, outcomes ...outcome) error {
	told := since(func() (count int64) {
		for _, o := range outcomes {
			count += r.load.ledger.count(o)
		}
		return count
	})
	if err := sleep(ctx, r.deliveryTimeout+time.Second); err != nil {
		return err
	}
	return await(ctx, "a producer is told of the fault", func() bool { return told() > 0 })
}
