// Package gatewaytest runs a whole gateway for end-to-end tests, over real sockets.
package gatewaytest

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"schemagate/internal/app"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/clocktest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// Backend can start gateways on a test's Kafka and registry.
type Backend struct {
	*backendtest.Backend
	t testing.TB
	// Clock, if a test sets it before Start, is what the gateways' counts and alerts follow.
	Clock *clocktest.Clock
}

// NewBackend starts no gateway yet.
func NewBackend(t testing.TB) *Backend { return &Backend{Backend: backendtest.New(t), t: t} }

// PollInterval is how often a test's gateway reads its files again.
const PollInterval = 100 * time.Millisecond

// Gateway is one running replica.
type Gateway struct {
	*Backend
	URL string
	// MetricsURL includes the path.
	MetricsURL string
	// KafkaAddress is for bootstrap.servers, if the settings have kafka_proxy.
	KafkaAddress string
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
	g.MetricsURL, g.KafkaAddress, g.running = running.MetricsURL(), running.KafkaAddress(), running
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

// KafkaProxy returns a line of settings that turns the proxy on, with free ports for three brokers. more is other keys of that section.
func KafkaProxy(more ...string) string {
	first := testenv.FreePorts(3)
	return fmt.Sprintf("kafka_proxy: {listen: '127.0.0.1:0', broker_ports: %d-%d, %s}\n", first, first+2, strings.Join(more, ", "))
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

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
