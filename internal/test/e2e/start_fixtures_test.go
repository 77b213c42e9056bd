package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// company is a backend with many topics, TOPIC-0 and so on, each with a schema of its own.
type company struct {
	*gatewaytest.Backend
	t      testing.TB
	kafka  *kfake.Cluster
	topics int
	// asked counts the requests to the registry, and latency delays each.
	asked, latency atomic.Int64
	// denied is a subject for which the registry answers 403.
	denied atomic.Pointer[string]
}

func newCompany(t testing.TB, topics int) *company {
	t.Helper()
	c := &company{Backend: gatewaytest.NewBackend(t), t: t, topics: topics}
	names := make([]string, topics)
	for i := range names {
		names[i] = fmt.Sprint(c.Topic, "-", i)
		c.Register(names[i]+"-value", validate.JSONSchema, strings.Replace(itemJSON, "Item", fmt.Sprint("Item", i), 1))
	}
	c.kafka = c.UseFakeKafka(kfake.SeedTopics(1, names...), kfake.DefaultNumPartitions(1))
	target, err := url.Parse(c.RegistryURL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.asked.Add(1)
		if denied := c.denied.Load(); denied != nil && strings.Contains(r.URL.Path, *denied) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		select {
		case <-time.After(time.Duration(c.latency.Load())):
			proxy.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(front.Close)
	c.RegistryURL = front.URL
	return c
}

// named returns a config that names every topic. entry is the rest of each topic's entry.
func (c *company) named(requestsPerSecond int, entry string) string {
	entries := make([]string, c.topics)
	for i := range entries {
		entries[i] = fmt.Sprintf("{name: TOPIC-%d, %s}", i, entry)
	}
	return fmt.Sprintf("{registry: {requests_per_second: %d}, topics: [%s]}", requestsPerSecond, strings.Join(entries, ", "))
}

func (c *company) globbed(requestsPerSecond int) string {
	return fmt.Sprintf(`{registry: {requests_per_second: %d}, topics: [{name: "TOPIC-*"}]}`, requestsPerSecond)
}

// keepSchemas runs a replica until every topic's schemas are among the last good ones.
func (c *company) keepSchemas() {
	c.t.Helper()
	g := c.Start(c.named(100_000, ""))
	testenv.Eventually(c.t, "all schemas are kept in Kafka", func() bool {
		// Each topic has a version, the number of its latest, and the absence of a key subject.
		return len(c.Stored("_"+c.Topic+".schemas")) >= 3*c.topics
	})
	if err := g.Drain(); err != nil {
		c.t.Fatal(err)
	}
}

func (c *company) startReady(settings string) *gatewaytest.Gateway {
	c.t.Helper()
	g := c.Start(settings)
	testenv.Eventually(c.t, "the replica is ready", func() bool { return g.Get("/readyz").Status == http.StatusOK })
	return g
}

func recordsOf(topic int) string { return fmt.Sprintf("/v1/topics/TOPIC-%d/records", topic) }
