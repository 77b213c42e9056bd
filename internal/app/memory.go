package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
)

// leastGarbageBytes is the least that is allocated between two collections.
const leastGarbageBytes = 8 << 20

// TuneGC gives the whole process a soft memory limit, unless GOMEMLIMIT sets one, and
// updates it when the config changes. Without a limit, the garbage collector lets the
// heap grow to twice what the config allows. It blocks until ctx ends.
func (a *App) TuneGC(ctx context.Context) {
	// The live heap is so small that Go would collect many times a second, and Go has no
	// setting for a minimum heap. This slice acts as one: the collector counts it, but it
	// is never written, so it takes no real memory.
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
		if !kafka.Pause(ctx, time.Second) {
			return
		}
	}
}

// softMemoryLimit adds up what the config lets the gateway hold: 448 MiB by default.
func softMemoryLimit(c *config.Config) int64 {
	const (
		// One request may run outside the budget. It holds its body, its encoded records and its reply.
		largestRequestBodies = 6
		connectionBytes      = 32 << 10
		// Checks under way, schemas, reports and the runtime.
		otherBytes = 32 << 20
	)
	l, eachConnection := c.Limits, int64(connectionBytes)
	if c.KafkaProxy.Enabled() { // As many Kafka clients may connect too, and each has a second connection to its broker.
		eachConnection += 2 * connectionBytes
	}
	return int64(l.InFlightBytes) + largestRequestBodies*int64(l.BodyBytes) + eachConnection*int64(l.Connections) +
		int64(c.Idempotency.MemoryBytes) + stats.MemoryBytes + otherBytes
}
