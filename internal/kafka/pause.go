package kafka

import (
	"context"
	"time"
)

// Pause waits for the given time, or until ctx ends. It returns false if ctx has ended.
func Pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
