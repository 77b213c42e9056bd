package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// wantKafkaMismatch checks a gateway whose settings do not suit its brokers, and stops it.
func wantKafkaMismatch(t *testing.T, g *gatewaytest.Gateway, saying string) {
	t.Helper()
	testenv.Eventually(t, "/readyz and the log say "+saying, func() bool {
		ready := g.Get("/readyz")
		return ready.Status == 503 && strings.Contains(ready.Body, saying) && strings.Contains(g.Log(), saying)
	})
	response := g.Post(records, lines(good, bad), ndjson)
	equal(t, "status and retriable", fmt.Sprint(response.Status, response.Reply.Retriable), "503 true")
	equal(t, "a record may be stored", strings.Contains(response.Statuses(), "dead_lettered") || strings.Contains(response.Statuses(), "unknown"), false)
	equal(t, "the secret is shown", strings.Contains(g.Log()+response.Body+g.Get("/readyz").Body, "hunter2"), false)
	equal(t, "the drain's error", g.Drain(), nil)
}

func TestGatewaySignsInToKafkaAndTheRegistryOverTLS(t *testing.T) {
	t.Parallel()
	b, ca := gatewaytest.NewBackend(t), testenv.NewCA(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	serving := &tls.Config{Certificates: []tls.Certificate{ca.Server(t).TLS}}
	b.UseFakeKafka(kfake.SeedTopics(1, b.Topic), kfake.TLS(serving),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "gateway", "right"))
	open, _ := url.Parse(b.Registry.URL())
	registry := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(open).ServeHTTP(w, request)
	}))
	registry.TLS = serving
	registry.StartTLS()
	t.Cleanup(registry.Close)
	b.RegistryURL = registry.URL
	start := func(kafkaPassword, registryPassword, patience string) *gatewaytest.Gateway {
		return b.Start(fmt.Sprintf(`
kafka: {delivery_timeout: %[4]s, tls: {ca_file: %[1]q}, sasl: {mechanism: scram-sha-256, username: gateway, password: %[2]s}}
registry: {tls: {ca_file: %[1]q}, credentials: {username: gateway, password: %[3]s}}
`+deadLettering, ca.File, kafkaPassword, registryPassword, patience))
	}

	wantKafkaMismatch(t, start("hunter2", "right", "500ms"), "did not accept the gateway's user and password")

	b.Topic += "-cold" // of which no replica has kept a schema
	g := start("right", "hunter2", "10s")
	const saying = "credentials are missing or wrong"
	wantProblem(t, g.Post(records, bad), 503, "registry-unavailable", saying)
	testenv.Eventually(t, "/readyz and the log say why", func() bool {
		return strings.Contains(g.Get("/readyz").Body, saying) && strings.Contains(g.Log(), saying)
	})
	equal(t, "the secret is shown", strings.Contains(g.Log(), "hunter2"), false)

	b.Topic = strings.TrimSuffix(b.Topic, "-cold")
	g = start("right", "right", "10s")
	waitForReadiness(t, g, 200)
	g.Want(g.Post(records, lines(good, bad), ndjson), 202, "accepted dead_lettered")
}
