package app

import (
	"context"
	"runtime"
	"runtime/metrics"
	"testing"

	"schemagate/internal/test/testenv"
)

// It changes the whole process, so it must not run in parallel.
func TestCollectionsAreSpacedOutOnlyWhileTheHeapIsSmall(t *testing.T) {
	afterCollection := func() (percent, live uint64) {
		runtime.GC()
		figures := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}}
		metrics.Read(figures)
		return figures[0].Value.Uint64(), figures[1].Value.Uint64()
	}
	isUsual := func() bool { percent, _ := afterCollection(); return percent == usualGCPercent }
	ctx, stop := context.WithCancel(t.Context())
	defer testenv.Eventually(t, "the pacing has ended", isUsual)
	defer stop()
	paceGC(ctx, usualGCPercent)

	testenv.Eventually(t, "enough garbage may gather", func() bool {
		percent, live := afterCollection()
		return live*percent/100 >= leastGarbageBytes/2
	})
	large := make([]byte, 2*leastGarbageBytes)
	testenv.Eventually(t, "a large heap may only double", isUsual)
	runtime.KeepAlive(large)
}
