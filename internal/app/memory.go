package app

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"schemagate/internal/config"
)

// LimitMemory gives the whole process a soft memory limit, unless GOMEMLIMIT
// does, and keeps it in step with the config until ctx ends. Without one, the
// collector lets the heap grow to twice what the limits allow.
func (a *App) LimitMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	for inForce := int64(0); ; {
		if limit := softMemoryLimit(a.config.Now()); limit != inForce {
			debug.SetMemoryLimit(limit)
			inForce = limit
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// softMemoryLimit adds up what the config lets the gateway hold: 384 MiB by default.
func softMemoryLimit(c *config.Config) int64 {
	const (
		// The one request outside the budget: its body, its records encoded, its reply.
		largestRequestBodies = 6
		connectionBytes      = 32 << 10
		// Checks under way, schemas, reports and the runtime.
		otherBytes = 32 << 20
	)
	l := c.Limits
	return int64(l.InFlightBytes) + largestRequestBodies*int64(l.BodyBytes) + connectionBytes*int64(l.Connections) +
		int64(c.Idempotency.MemoryBytes) + otherBytes
}
