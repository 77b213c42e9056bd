package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"schemagate/internal/inspect/overview"
)

// Status is the current state of the replica and its topics.
type Status struct {
	Ready  bool
	Topics []overview.Topic
	// Unusable has the topics whose newest schema cannot be used.
	Unusable map[string]bool
}

// Watch adds the gauges of a Status. Scrapes call read one at a time, and at most
// once a second, so that frequent scrapes cannot overload Kafka.
func (m *Metrics) Watch(read func() Status) { m.registry.MustRegister(&gauges{read: read}) }

var (
	byTopic         = []string{"topic"}
	ready           = prometheus.NewDesc("schemagate_ready", "1 if /readyz answers 200.", nil, nil)
	halts           = prometheus.NewDesc("schemagate_halts", "Halts in force, of the topic or of single producers on it.", byTopic, nil)
	schemaUnusable  = prometheus.NewDesc("schemagate_schema_unusable", "1 if the topic's newest schema cannot be used.", byTopic, nil)
	openDeadLetters = prometheus.NewDesc("schemagate_dead_letters_open", "Dead letters that are neither replayed nor discarded.", byTopic, nil)
	consumerLag     = prometheus.NewDesc("schemagate_consumer_lag_max", "The lag, in offsets, of the consumer group that is furthest behind.", byTopic, nil)
	auditLag        = prometheus.NewDesc("schemagate_audit_lag", "The offsets that the audit has yet to check.", byTopic, nil)
)

type gauges struct {
	read func() Status

	mu     sync.Mutex
	latest Status
	readAt time.Time
}

func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{ready, halts, schemaUnusable, openDeadLetters, consumerLag, auditLag} {
		out <- desc
	}
}

// Collect leaves out the values that could not be read, because a zero would say that all is well.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	status := g.cached()
	set(ready, oneIf(status.Ready))
	for _, topic := range status.Topics {
		set(schemaUnusable, oneIf(status.Unusable[topic.Name]), topic.Name)
		if topic.Unavailable["halts"] == "" {
			set(halts, float64(len(topic.Halts)), topic.Name)
		}
		if topic.DeadLetters != nil {
			set(openDeadLetters, float64(topic.DeadLetters.Open), topic.Name)
		}
		if topic.AuditLag != nil {
			set(auditLag, float64(*topic.AuditLag), topic.Name)
		}
		most := int64(-1)
		for _, group := range topic.ConsumerGroups {
			if group.Lag != nil {
				most = max(most, *group.Lag)
			}
		}
		if most >= 0 {
			set(consumerLag, float64(most), topic.Name)
		}
	}
}

func (g *gauges) cached() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.readAt) > time.Second {
		g.latest = g.read()
		g.readAt = time.Now()
	}
	return g.latest
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
