// Package gatewaytest runs a whole gateway for end-to-end tests, over real
// sockets. Its Kafka is the embedded broker, or Apache Kafka where
// testenv.ApacheKafka names one.
package gatewaytest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"schemagate/internal/app"
	"schemagate/internal/config"
	"schemagate/internal/dev/devbroker"
	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/clocktest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// Backend is the Kafka and registry that one test's gateways share.
type Backend struct {
	t        testing.TB
	Brokers  []string
	Registry *devregistry.Server
	// RegistryURL is what gateways are given. A test may point it at a proxy.
	RegistryURL string
	// Topic is a name that no other test uses, so that tests can share a
	// cluster. A test that needs more topics adds suffixes to it.
	Topic string
	// Clock, if a test sets it before Start, is what the gateways' counts and alerts follow.
	Clock *clocktest.Clock
}

// NewBackend starts a registry, and a broker unless there is an Apache Kafka.
func NewBackend(t testing.TB) *Backend {
	t.Helper()
	registry, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(registry.Close)
	b := &Backend{
		t:           t,
		Brokers:     testenv.ApacheKafka(),
		Registry:    registry,
		RegistryURL: registry.URL(),
		Topic:       "t" + strings.ToLower(rand.Text()[:10]),
	}
	if b.Brokers == nil {
		broker, err := devbroker.Start(devbroker.Config{Listen: "127.0.0.1:0", Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(broker.Close)
		b.Brokers = []string{broker.Addr()}
	}
	return b
}

// Register adds a version to a subject and returns its id.
func (b *Backend) Register(subject string, format validate.Format, text string, references ...devregistry.Reference) int {
	b.t.Helper()
	id, _, err := b.Registry.Register(subject, devregistry.Registration{Format: format, Text: text, References: references})
	if err != nil {
		b.t.Fatal(err)
	}
	return id
}

// PollInterval is how often a test's gateway reads its files again.
const PollInterval = 100 * time.Millisecond

// Gateway is one running replica.
type Gateway struct {
	*Backend
	URL string
	// MetricsURL includes the path.
	MetricsURL string
	// Drain stops the gateway as SIGTERM does. The test's end calls it too.
	Drain   func() error
	log     lockedBuffer
	running *app.App
	// http is not shared, because closing its idle connections can break a request of another test.
	http *http.Client
}

// Start runs a gateway as gateway serve does. settings is YAML in which TOPIC
// stands for b.Topic; the addresses and auth are filled in.
func (b *Backend) Start(settings string) *Gateway {
	b.t.Helper()
	g := &Gateway{Backend: b, http: &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	options := app.Options{
		Config: b.Config(settings), PollInterval: PollInterval,
		Logger: slog.New(slog.NewTextHandler(&g.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	if b.Clock != nil {
		options.Clock = b.Clock
	}
	running, err := app.Start(options)
	if err != nil {
		b.t.Fatal(err)
	}
	g.URL, g.Drain = running.URL(), sync.OnceValue(running.Drain)
	g.MetricsURL, g.running = running.MetricsURL(), running
	b.t.Cleanup(func() {
		g.http.CloseIdleConnections() // A drain waits for open connections.
		if err := g.Drain(); err != nil {
			b.t.Error(err)
		}
		if b.t.Failed() {
			b.t.Logf("the gateway's log:\n%s", g.Log())
		}
	})
	return g
}

// Config returns what Start would run with.
func (b *Backend) Config(settings string) config.Config {
	b.t.Helper()
	base := config.Default()
	base.Listen, base.Kafka.Brokers, base.Registry.URL, base.Auth.Disabled = "127.0.0.1:0", b.Brokers, b.RegistryURL, true
	base.Kafka.Prefix, base.Registry.RequestsPerSecond = "_"+b.Topic, 1000
	base.Alerts.Topic = "_" + b.Topic + ".alerts"
	parsed, err := config.Parse("test config", []byte(b.expand(settings)), base)
	if err != nil {
		b.t.Fatal(err)
	}
	return parsed
}

// Reload acts as if a config file with these settings was saved. If the gateway refuses it, the error says why.
func (g *Gateway) Reload(settings string) error {
	g.t.Helper()
	return g.running.Reload(g.Config(settings))
}

// Start runs a gateway with one topic of three partitions, whose subject has one
// schema. topicSettings is the inside of a YAML flow mapping, such as
// "on_invalid: dead_letter, key: /id".
func Start(t testing.TB, format validate.Format, schema, topicSettings string) *Gateway {
	t.Helper()
	b := NewBackend(t)
	b.CreateTopic(b.Topic, 3, nil)
	b.Register(b.Topic+"-value", format, schema)
	return b.Start(fmt.Sprintf("topics: [{name: TOPIC, %s}]", topicSettings))
}

// Log returns what the gateway has logged.
func (g *Gateway) Log() string {
	g.log.mu.Lock()
	defer g.log.mu.Unlock()
	return g.log.text.String()
}

func (b *Backend) expand(text string) string { return strings.ReplaceAll(text, "TOPIC", b.Topic) }

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
