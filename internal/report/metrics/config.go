package metrics

import "github.com/prometheus/client_golang/prometheus"

// ConfigGauge returns a function that records whether the config file, as last
// read, is in force. It starts as true. Call ConfigGauge once.
func (m *Metrics) ConfigGauge() func(inForce bool) {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "schemagate_config_last_reload_successful", Help: "0 while the config file is refused, and an earlier config is in force.",
	})
	m.registry.MustRegister(gauge)
	gauge.Set(1)
	return func(inForce bool) {
		if inForce {
			gauge.Set(1)
		} else {
			gauge.Set(0)
		}
	}
}
