package kafka

import (
	"runtime"
	"testing"

	"github.com/segmentio/kafka-go/compress"
)

func TestZstdThatAsksForAHugeWindowIsReadWithoutOne(t *testing.T) {
	// A 256 MiB window, and one block that repeats "x" a thousand times.
	const frame = "\x28\xb5\x2f\xfd\x00\x90" + "\x43\x1f\x00x"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	inflated, err := inflate([]byte(frame), compress.Zstd)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || len(inflated) != 1000 || allocated > 128<<20 {
		t.Errorf("got %d bytes, having allocated %d: %v", len(inflated), allocated, err)
	}
	_, err = inflate([]byte(frame[:len(frame)-1]), compress.Zstd)
	wantError(t, err, errCorruptBatch)
}
