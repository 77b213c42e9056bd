package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"schemagate/internal/test/gatewaytest"
)

const counterSchema = `{"type":"object","required":["n"],"additionalProperties":false,
	"properties":{"n":{"type":"integer"},"pad":{"type":"string"},"tags":{"items":{"type":"string"}}}}`

// screen is an output that a test can read while a command writes to it.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *screen) output() Output { return Output{Results: s, Notices: s} }

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%.3000s", want, got)
		}
	}
}

// counters returns the records numbered from one number up to another, as NDJSON.
func counters(from, to int) string {
	var lines strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&lines, "{\"n\":%d}\n", n)
	}
	return lines.String()
}

// oneLane starts a gateway whose topic has one partition and holds plain JSON.
func oneLane(t *testing.T, schema, settings string) *gatewaytest.Gateway {
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", "JSON", schema)
	return b.Start("topics: [{name: TOPIC, framing: none}]\n" + settings)
}

func storedLines(g *gatewaytest.Gateway, topic string) string {
	var lines strings.Builder
	for _, record := range g.Stored(topic) {
		fmt.Fprintf(&lines, "%s\n", record.Value)
	}
	return lines.String()
}

func forwardTo(address string) http.Handler {
	target, _ := url.Parse(address)
	return httputil.NewSingleHostReverseProxy(target)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
