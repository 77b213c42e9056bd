package e2e

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
)

func TestTheUnusableGaugeFollowsTheRegistryWithoutTraffic(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	r := withLaxRegistry(t, b, "-value")
	r.put(1, 101, orderV1)
	g := b.Start(quickRefresh(needsCoupon))
	waitForReadiness(t, g, 200)
	awaitGauge := func(value int) {
		line := fmt.Sprintf("schemagate_schema_unusable{topic=%q} %d\n", b.Topic, value)
		testenv.Eventually(t, line, func() bool { return strings.Contains(g.Get("/metrics").Body, line) })
	}
	for _, unusable := range []string{orderV3, nonsense} {
		r.put(2, 100+len(unusable), unusable)
		awaitGauge(1)
		r.remove(2)
		awaitGauge(0)
	}
}
