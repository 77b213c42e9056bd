package metrics

import (
	"fmt"
	"testing"
	"time"

	"schemagate/internal/report/stats"
)

func TestMadeUpNamesAreCountedUnderBoundedLabels(t *testing.T) {
	m := New()
	const records = 20_000
	for i := range records {
		m.Add(stats.Series{Topic: fmt.Sprint("t", i%700), Producer: fmt.Sprint("\xff", i), Outcome: stats.Accepted}, 1)
	}
	families, err := m.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	series, sum := 0, 0.0
	for _, family := range families {
		if family.GetName() == "schemagate_records_total" {
			for _, metric := range family.GetMetric() {
				series, sum = series+1, sum+metric.GetCounter().GetValue()
			}
		}
	}
	if sum != records || series > maxSources+MaxTopics+1 {
		t.Errorf("%v records in %d series", sum, series)
	}
}

func BenchmarkRequest(b *testing.B) {
	m := New()
	b.ReportAllocs()
	for b.Loop() {
		m.Add(stats.Series{Topic: "orders", Producer: "checkout", Outcome: stats.Accepted}, 1)
		m.AddRequest("POST", "/v1/topics/:topic/records", 200, time.Millisecond)
	}
}
