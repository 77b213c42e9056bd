package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// startPost sends a request whose body lacks some bytes, and returns what hangs up on it.
func startPost(t *testing.T, g *gatewaytest.Gateway, path, contentType, body string, lacking int) (hangUp func() error) {
	t.Helper()
	address := strings.TrimPrefix(g.URL, "http://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
		strings.ReplaceAll(path, "TOPIC", g.Topic), address, contentType, len(body)+lacking, body); err != nil {
		t.Fatal(err)
	}
	return conn.Close
}

var countedPost = regexp.MustCompile(`schemagate_http_requests_total\{method="POST".*status="(\d+)"`)

// wantCounted waits for the gateway's only POST to be counted.
func wantCounted(t *testing.T, g *gatewaytest.Gateway, status string) {
	t.Helper()
	var match []string
	testenv.Eventually(t, "the request is counted", func() bool { match = countedPost.FindStringSubmatch(g.Get("/metrics").Body); return match != nil })
	equal(t, "the status counted", match[1], status)
	equal(t, "an error is logged", strings.Contains(g.Log(), "level=ERROR"), status[0] == '5')
}

func TestACallerThatHangsUpIsNoFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ path, contentType, body string }{
		"native":     {records, "application/json", good},
		"REST Proxy": {"/topics/TOPIC", "application/vnd.kafka.json.v2+json", `{"records":[{"value":` + good + `}]}`},
		"console":    {"/console/topics/TOPIC/try", "application/x-www-form-urlencoded", "value=" + url.QueryEscape(good)},
		"promotion":  {promoteRoute, "application/json", "{}"},
	} {
		t.Run(name+" waiting for the registry", func(t *testing.T) {
			b := newBackend(t)
			b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
			target, _ := url.Parse(b.RegistryURL)
			var asked atomic.Bool
			slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.URL.Path, b.Topic+"-value") {
					asked.Store(true)
					<-t.Context().Done()
					return
				}
				httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			}))
			t.Cleanup(slow.Close)
			b.RegistryURL = slow.URL
			g := b.Start(`topics: [{name: "TOPIC*"}]`)
			hangUp := startPost(t, g, c.path, c.contentType, c.body, 0)
			testenv.Eventually(t, "the registry is asked", asked.Load)
			equal(t, "hanging up", hangUp(), nil)
			wantCounted(t, g, "499")
		})
		t.Run(name+" in the upload", func(t *testing.T) {
			g := startItems(t, "")
			equal(t, "hanging up", startPost(t, g, c.path, c.contentType, c.body, 10)(), nil)
			wantCounted(t, g, "400")
		})
	}
}

func TestKafkasAnswerCountsAfterTheCallerHasHungUp(t *testing.T) {
	t.Parallel()
	for status, failure := range map[string]*kerr.Error{"200": nil, "503": kerr.NotEnoughReplicas} {
		t.Run(status, func(t *testing.T) {
			b, kafka := withFaultyKafka(t)
			g := b.Start("kafka: {delivery_timeout: 2s}\ntopics: [{name: TOPIC}]")
			waitForReadiness(t, g, 200)
			hold := make(chan struct{})
			kafka.hold.Store(&hold)
			kafka.failure.Store(failure)
			hangUp := startPost(t, g, topicRoute+"/batch", "application/json", `{"records":[{"partition":1,"value":`+good+`}]}`, 0)
			testenv.Eventually(t, "the write has begun", func() bool { return kafka.held.Load() > 0 })
			equal(t, "hanging up", hangUp(), nil)
			close(hold)
			wantCounted(t, g, status)
		})
	}
}
