// Package backendtest gives a test a Kafka and a registry, over real sockets. Its
// Kafka is the embedded broker, or Apache Kafka where testenv.ApacheKafka names one.
// It does not import the gateway, so the tests of one part need not compile all the others.
package backendtest

import (
	"crypto/rand"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/dev/devbroker"
	"schemagate/internal/dev/devregistry"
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
}

// New starts a registry, and a broker unless there is an Apache Kafka.
func New(t testing.TB) *Backend {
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

// Config parses settings as gatewaytest's Start does.
func (b *Backend) Config(settings string) config.Config {
	b.t.Helper()
	base := config.Default()
	base.Listen, base.Kafka.Brokers, base.Registry.URL, base.Auth.Disabled = "127.0.0.1:0", b.Brokers, b.RegistryURL, true
	base.Kafka.Prefix, base.Registry.RequestsPerSecond = "_"+b.Topic, 1000
	base.Alerts.Topic = "_" + b.Topic + ".alerts"
	parsed, err := config.Parse("test config", []byte(b.Expand(settings)), base)
	if err != nil {
		b.t.Fatal(err)
	}
	return parsed
}

// Expand replaces TOPIC with b.Topic.
func (b *Backend) Expand(text string) string { return strings.ReplaceAll(text, "TOPIC", b.Topic) }
