package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// WatchUpstream adds gauges for the two outages through which a replica stays
// ready, on what it last knew. Both functions are called at each scrape.
func (m *Metrics) WatchUpstream(stateStaleness func() time.Duration, registryAnswers func() bool) {
	m.registry.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "schemagate_state_staleness_seconds", Help: "Time since this replica last read the state topic to its end.",
		}, func() float64 { return stateStaleness().Seconds() }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "schemagate_registry_up", Help: "1 if the schema registry answers this replica.",
		}, func() float64 {
			if registryAnswers() {
				return 1
			}
			return 0
		}),
	)
}
