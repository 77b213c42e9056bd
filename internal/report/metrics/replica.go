package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"schemagate/internal/ingest/inflight"
)

// addGauge adds a gauge that calls read at each scrape.
func (m *Metrics) addGauge(name, help string, read func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
}

// ConfigGauge returns a function that records whether the config file, as last
// read, is in force. The gauge starts at 1. Call ConfigGauge only once.
func (m *Metrics) ConfigGauge() func(inForce bool) {
	var accepted atomic.Bool
	accepted.Store(true)
	m.addGauge("schemagate_config_last_reload_successful", "0 while the config file is refused, and an earlier config is in force.",
		func() float64 { return oneIf(accepted.Load()) })
	return accepted.Store
}

// WatchBudget adds the figures of the memory budget.
func (m *Metrics) WatchBudget(budget *inflight.Budget) {
	m.addGauge("schemagate_in_flight_bytes", "Memory that the requests in progress are reckoned to hold.",
		func() float64 { return float64(budget.Counts().Held) })
	m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "schemagate_in_flight_refusals_total", Help: "Requests that were refused for lack of room under limits.in_flight_bytes.",
	}, func() float64 { return float64(budget.Counts().Refusals) }))
	m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "schemagate_in_flight_cuts_total", Help: "Requests that were ended to make room, because they had stalled or their caller was over its share.",
	}, func() float64 { return float64(budget.Counts().Cuts) }))
}

// WatchKafkaClients adds the gauge of the Kafka listener's connections.
func (m *Metrics) WatchKafkaClients(connections func() int) {
	m.addGauge("schemagate_kafka_client_connections", "Open connections of Kafka clients.", func() float64 { return float64(connections()) })
}

// WatchUpstream adds gauges for the state topic and the registry. A replica stays
// ready when it cannot reach them, so /readyz does not show these outages.
func (m *Metrics) WatchUpstream(stateStaleness func() time.Duration, registryAnswers func() bool) {
	m.addGauge("schemagate_state_staleness_seconds", "Time since this replica last read the state topic to its end.",
		func() float64 { return stateStaleness().Seconds() })
	m.addGauge("schemagate_registry_up", "1 if the schema registry answers this replica.",
		func() float64 { return oneIf(registryAnswers()) })
}
