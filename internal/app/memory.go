package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
)

// leastGarbageBytes is about the least that is allocated between two collections.
const leastGarbageBytes = 32 << 20

// TuneGC gives the whole process a soft memory limit, unless GOMEMLIMIT sets one, and
// updates it when the config changes. Without a limit, the garbage collector lets the
// heap grow to twice what the config allows. It also paces collections, unless GOGC is set.
// It blocks until ctx ends.
func (a *App) TuneGC(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		paceGC(ctx, usualGCPercent)
	}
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

const usualGCPercent = 100

// paceGC spaces collections out while the live heap is small, and calls itself after each one.
// Go would otherwise collect several times a second, and the requests that meet a collection
// make up the slowest percent. Go has no setting for a minimum heap.
func paceGC(ctx context.Context, inForce int) {
	if ctx.Err() != nil {
		debug.SetGCPercent(usualGCPercent)
		return
	}
	const leastLiveBytes = 4 << 20 // Go never aims for less, and there is no figure before the first collection.
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := max(usualGCPercent, int(100*leastGarbageBytes/max(live[0].Value.Uint64(), leastLiveBytes)))
	if wanted > inForce*3/2 || wanted < inForce*4/5 || wanted == usualGCPercent && inForce != wanted { // Each change stops the world.
		debug.SetGCPercent(wanted)
		inForce = wanted
	}
	// Nothing refers to this object, so its cleanup runs after the next collection. It is a
	// pointer because Go packs other small objects together, and frees them only together.
	runtime.AddCleanup(new(*byte), func(inForce int) { paceGC(ctx, inForce) }, inForce)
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
