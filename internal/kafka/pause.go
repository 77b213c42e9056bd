package kafka

import (
	"context"
	"time"
)

// Pause waits, and reports whether ctx outlived the wait.
func Pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
