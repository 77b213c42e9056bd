package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type requestKey struct {
	method, route string
	status        int
}

type requestMetrics struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

func newRequestMetrics(registry *prometheus.Registry) *children[requestKey, requestMetrics] {
	counts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "schemagate_http_requests_total", Help: "HTTP requests that were answered.",
	}, []string{"method", "route", "status"})
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "schemagate_http_request_duration_seconds", Help: "Time to answer, with the wait for Kafka.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
	}, []string{"method", "route", "status"})
	registry.MustRegister(counts, durations)
	return newChildren(func(key requestKey) requestMetrics {
		labels := []string{key.method, key.route, strconv.Itoa(key.status)}
		return requestMetrics{counts.WithLabelValues(labels...), durations.WithLabelValues(labels...)}
	})
}

// AddRequest counts an answered request. route is the router's pattern, never
// the caller's path, and is empty if none matched.
func (m *Metrics) AddRequest(method, route string, status int, took time.Duration) {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost:
	default:
		method = "other"
	}
	request := m.requests.get(requestKey{method, cmp.Or(route, "unmatched"), status})
	request.count.Inc()
	request.duration.Observe(took.Seconds())
}
