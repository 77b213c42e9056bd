package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"schemagate/internal/config"
)

// leastGarbageBytes is how much is allocated, at the least, between two collections.
const leastGarbageBytes = 8 << 20

// TuneCollector gives the whole process a soft memory limit, unless GOMEMLIMIT
// does, and keeps it in step with the config until ctx ends. Without one, the
// collector lets the heap grow to twice what the limits allow.
func (a *App) TuneCollector(ctx context.Context) {
	// The live heap is so small that Go would collect many times a second. Go has no
	// setting for a least size, but it counts memory that is never touched, which the system does not.
	defer runtime.KeepAlive(make([]byte, leastGarbageBytes))
	if os.Getenv("GOMEMLIMIT") != "" {
		<-ctx.Done()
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
