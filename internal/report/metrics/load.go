package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"schemagate/internal/ingest/inflight"
)

func newQuotaRefusals(registry *prometheus.Registry) *children[source, prometheus.Counter] {
	refusals := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "schemagate_quota_refusals_total", Help: "Requests that were refused because their producer was over its quota.",
	}, []string{"topic", "producer"})
	registry.MustRegister(refusals)
	return newChildren(func(from source) prometheus.Counter {
		return refusals.WithLabelValues(label(from.topic), label(from.producer))
	})
}

// AddOverQuota counts a request that a quota refused.
func (m *Metrics) AddOverQuota(topic, producer string) {
	m.overQuota.get(m.names.admit(source{topic, producer})).Inc()
}

// WatchBudget adds the figures of the memory budget.
func (m *Metrics) WatchBudget(budget *inflight.Budget) {
	m.registry.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "schemagate_in_flight_bytes", Help: "Memory that the requests in progress are reckoned to hold.",
		}, func() float64 { return float64(budget.Held()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "schemagate_in_flight_refusals_total", Help: "Requests that were refused for lack of room under limits.in_flight_bytes.",
		}, func() float64 { return float64(budget.Refusals()) }),
	)
}
