// Package pause is a sleep that a context can end.
package pause

import (
	"context"
	"time"
)

// For waits, and reports whether ctx outlived the wait.
func For(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
