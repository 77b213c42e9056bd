package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

const defaultBudget = 40

// BenchmarkGrowthRestart restarts a replica with 2,000 topics and the default budget of
// requests to the registry. Once it is ready, each topic gets a record, at 200 a second.
func BenchmarkGrowthRestart(b *testing.B) {
	c := newCompany(b, 2000)
	c.keepSchemas()
	for _, run := range []struct {
		name, settings string
		latency        time.Duration
	}{
		{"glob", c.globbed(defaultBudget), 0},
		{"named", c.named(defaultBudget, ""), 0},
		{"named on a slow registry", c.named(defaultBudget, ""), 250 * time.Millisecond},
	} {
		b.Run(run.name, func(b *testing.B) {
			c.latency.Store(int64(run.latency))
			c.measureStart(b, run.settings)
		})
	}
}

// BenchmarkGrowthFirstStart is BenchmarkGrowthRestart without the last good schemas.
func BenchmarkGrowthFirstStart(b *testing.B) {
	for _, run := range []struct {
		topics  int
		latency time.Duration
	}{{61, 250 * time.Millisecond}, {2000, 0}} {
		b.Run(fmt.Sprint(run.topics, " named, latency ", run.latency), func(b *testing.B) {
			c := newCompany(b, run.topics)
			c.latency.Store(int64(run.latency))
			c.measureStart(b, c.named(defaultBudget, ""))
		})
	}
}

// measureStart starts one replica whatever b.N is, since a second start would find what the first one stored.
func (c *company) measureStart(b *testing.B, settings string) {
	b.Helper()
	started, askedBefore := time.Now(), c.asked.Load()
	g := c.startReady(settings)
	b.ReportMetric(time.Since(started).Seconds(), "s-to-ready")
	b.ReportMetric(100*float64(c.postToEach(g))/float64(c.topics), "%refused")
	// The budget lets two seconds' worth be spent at once.
	b.ReportMetric(100*float64(c.asked.Load()-askedBefore)/(defaultBudget*(2+time.Since(started).Seconds())), "%of-budget")
	b.ReportMetric(0, "ns/op")
	if err := g.Drain(); err != nil {
		b.Fatal(err)
	}
}

func (c *company) postToEach(g *gatewaytest.Gateway) (refused int64) {
	var failures atomic.Int64
	var posts sync.WaitGroup
	started := time.Now()
	for topic := range c.topics {
		<-time.After(time.Until(started.Add(time.Duration(topic) * time.Second / 200)))
		posts.Go(func() {
			if g.Post(recordsOf(topic), good).Status != http.StatusOK {
				failures.Add(1)
			}
		})
	}
	posts.Wait()
	return failures.Load()
}

// BenchmarkGrowthDeadLetterTopics reloads a replica with 2,000 new topics, each of which needs a dead-letter topic.
func BenchmarkGrowthDeadLetterTopics(b *testing.B) {
	c := newCompany(b, 2000)
	g := c.startReady(c.globbed(defaultBudget))
	started := time.Now()
	if err := g.Reload(c.named(defaultBudget, "on_invalid: dead_letter")); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(time.Since(started).Seconds(), "s-to-reload")
	c.awaitDeadLetterTopics()
	b.ReportMetric(time.Since(started).Seconds(), "s-to-create")
	b.ReportMetric(0, "ns/op")
}

func (c *company) awaitDeadLetterTopics() {
	c.t.Helper()
	for topic := range c.topics {
		name := fmt.Sprint(c.Topic, "-", topic, ".dlq")
		testenv.Eventually(c.t, name+" exists", func() bool { return c.kafka.TopicInfo(name) != nil })
	}
}
