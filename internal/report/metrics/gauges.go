package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"schemagate/internal/inspect/overview"
)

// Standing is how the replica and its topics stand now.
type Standing struct {
	Ready  bool
	Topics []overview.Topic
	// Unusable has the topics whose newest schema cannot be used.
	Unusable map[string]bool
}

// Watch adds gauges. Scrapes call read one at a time, and once a second at most,
// so that they cannot be used to load Kafka.
func (m *Metrics) Watch(read func() Standing) { m.registry.MustRegister(&gauges{read: read}) }

var (
	byTopic         = []string{"topic"}
	ready           = prometheus.NewDesc("schemagate_ready", "1 if /readyz answers 200.", nil, nil)
	halts           = prometheus.NewDesc("schemagate_halts", "Halts in force, of the topic or of single producers on it.", byTopic, nil)
	schemaUnusable  = prometheus.NewDesc("schemagate_schema_unusable", "1 if the topic's newest schema cannot be used.", byTopic, nil)
	openDeadLetters = prometheus.NewDesc("schemagate_dead_letters_open", "Dead letters that are neither replayed nor discarded.", byTopic, nil)
	consumerLag     = prometheus.NewDesc("schemagate_consumer_lag_max", "The lag, in offsets, of the consumer group that is furthest behind.", byTopic, nil)
)

type gauges struct {
	read func() Standing

	mu     sync.Mutex
	latest Standing
	readAt time.Time
}

func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{ready, halts, schemaUnusable, openDeadLetters, consumerLag} {
		out <- desc
	}
}

// Collect leaves out what could not be learned, since a zero would say that all is well.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	standing := g.standing()
	set(ready, oneIf(standing.Ready))
	for _, topic := range standing.Topics {
		set(schemaUnusable, oneIf(standing.Unusable[topic.Name]), topic.Name)
		if topic.Unavailable["halts"] == "" {
			set(halts, int64(len(topic.Halts)), topic.Name)
		}
		if topic.DeadLetters != nil {
			set(openDeadLetters, topic.DeadLetters.Open, topic.Name)
		}
		most := int64(-1)
		for _, group := range topic.ConsumerGroups {
			if group.Lag != nil {
				most = max(most, *group.Lag)
			}
		}
		if most >= 0 {
			set(consumerLag, most, topic.Name)
		}
	}
}

func (g *gauges) standing() Standing {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.readAt) > time.Second {
		g.latest = g.read()
		g.readAt = time.Now()
	}
	return g.latest
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
