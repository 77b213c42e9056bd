package main

import (
	"context"
	"fmt"
	"time"
)

// patience bounds every wait. It is far longer than any should need, so that a
// busy machine does not fail a run.
const patience = 3 * time.Minute

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// await polls a condition that costs next to nothing.
func await(ctx context.Context, what string, condition func() bool) error {
	return awaitEvery(ctx, 5*time.Millisecond, what, condition)
}

func awaitEvery(ctx context.Context, interval time.Duration, what string, condition func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up waiting until %s", what))
	defer cancel()
	for !condition() {
		if err := sleep(ctx, interval); err != nil {
			return err
		}
	}
	return nil
}
