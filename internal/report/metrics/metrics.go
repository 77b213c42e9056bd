// Package metrics is this replica's figures for Prometheus. Callers choose the
// names of producers, and under a glob of topics, so every label is bounded.
package metrics

import (
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	registry   *prometheus.Registry
	names      names
	records    *children[recordsKey, prometheus.Counter]
	violations *children[violationsKey, prometheus.Counter]
	requests   *children[requestKey, requestMetrics]
	overQuota  *children[source, prometheus.Counter]
}

type recordsKey struct {
	source
	outcome stats.Outcome
}

type violationsKey struct {
	topic string
	code  validate.Code
}

// New returns metrics with a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	records := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "schemagate_records_total", Help: "Records, by what became of them.",
	}, []string{"topic", "producer", "outcome"})
	violations := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "schemagate_violations_total", Help: "Rejected, dead-lettered and dropped records that have a violation with this code.",
	}, []string{"topic", "code"})
	registry.MustRegister(records, violations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Metrics{
		registry: registry,
		names:    names{sources: map[source]bool{}, producersOf: map[string]int{}},
		records: newChildren(func(key recordsKey) prometheus.Counter {
			return records.WithLabelValues(label(key.topic), label(key.producer), string(key.outcome))
		}),
		violations: newChildren(func(key violationsKey) prometheus.Counter {
			return violations.WithLabelValues(label(key.topic), string(key.code))
		}),
		requests:  newRequestMetrics(registry),
		overQuota: newQuotaRefusals(registry),
	}
}

// label mends what the library would panic on.
func label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// Add counts records that have no fault.
func (m *Metrics) Add(series stats.Series, records int) {
	m.records.get(recordsKey{m.names.admit(source{series.Topic, series.Producer}), series.Outcome}).Add(float64(records))
}

// AddInvalid counts one invalid record, and each of its codes once.
func (m *Metrics) AddInvalid(series stats.Series, violations []validate.Violation) {
	from := m.names.admit(source{series.Topic, series.Producer})
	m.records.get(recordsKey{from, series.Outcome}).Inc()
	if series.Outcome != stats.Rejected && series.Outcome != stats.DeadLettered && series.Outcome != stats.Dropped {
		return
	}
	for i := range violations {
		code := violations[i].Code
		if !slices.ContainsFunc(violations[:i], func(earlier validate.Violation) bool { return earlier.Code == code }) {
			m.violations.get(violationsKey{from.topic, code}).Inc()
		}
	}
}

// Handler answers scrapes.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}
