package e2e

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func startImpatient(t *testing.T, timeouts string) *gatewaytest.Gateway {
	t.Helper()
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(`{timeouts: {` + timeouts + `}, kafka: {delivery_timeout: 2s}, topics: [{name: TOPIC}]}`)
	waitForReadiness(t, g, 200)
	return g
}

func wantHangUp(t *testing.T, connection net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, connection); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the gateway kept the connection open")
	}
}

// postOverHTTP2 returns the status, and leaves the reply unread behind a small window.
func postOverHTTP2(t *testing.T, g *gatewaytest.Gateway, length int, body io.Reader) int {
	t.Helper()
	transport := &http.Transport{Protocols: new(http.Protocols), HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1024}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	request, err := http.NewRequest(http.MethodPost, g.URL+strings.Replace(records, "TOPIC", g.Topic, 1), body)
	if err != nil {
		t.Error(err)
		return 0
	}
	request.ContentLength, request.Header = int64(length), http.Header{"Content-Type": {"application/x-ndjson"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Error(err)
		return 0
	}
	t.Cleanup(func() {
		response.Body.Close()
		transport.CloseIdleConnections()
	})
	return response.StatusCode
}

func TestSlowHeadersAndIdleConnectionsAreCutOff(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startImpatient(t, "read_header: 1s, idle: 1s")
	const (
		http2Start = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00" // with empty settings
		// A HEADERS frame on stream 1 that holds only the method, and promises more.
		http2HalfHeader = "\x00\x00\x01\x01\x00\x00\x00\x00\x01\x83"
	)
	var connections []net.Conn
	for _, text := range []string{"", "POST " + records + " HTTP/1.1\r\nHost: ga", "GET /healthz HTTP/1.1\r\nHost: gateway\r\n\r\n", http2Start, http2Start + http2HalfHeader} {
		connections = append(connections, dialGateway(t, g, text))
	}
	for _, connection := range connections {
		wantHangUp(t, connection)
	}
}

func TestSlowBodyIs408AndWritesNothing(t *testing.T) {
	g := startImpatient(t, "read_header: 2s, read: 2s")
	start := strings.Repeat(good+"\n", 1000)
	var stalled []net.Conn
	for _, path := range []string{records, "/topics/TOPIC", v3Records, replayRoute} {
		stalled = append(stalled, dialGateway(t, g, strings.Replace(postHeader(path, 2*len(start)), ndjson+"\r\n", "", 1)+start))
	}
	never, sender := io.Pipe()
	defer sender.Close()
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(start), never), never}
	equal(t, "the HTTP/2 status", postOverHTTP2(t, g, 2*len(start), body), 408)
	for _, connection := range stalled {
		equal(t, "the HTTP/1.1 status", statusOn(t, connection), 408)
		wantHangUp(t, connection)
	}
	awaitInFlight(t, g, isZero)
	wantPayloads(t, g)
}

func TestReplyThatIsNeverReadIsGivenUp(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startImpatient(t, "read_header: 2s, read: 2s, write: 5s")
	// Its reply, which quotes the names, is more than the system's buffers hold.
	name := strings.Repeat("n", 100)
	body := strings.Repeat(`{"a`+name+`":1,"b`+name+`":1,"c`+name+`":1}`+"\n", 8000)
	connection := dialGateway(t, g, postHeader(records, len(body))+body)
	postOverHTTP2(t, g, 100*len(bad), strings.NewReader(strings.Repeat(bad[:len(bad)-1]+"\n", 100)))

	awaitInFlight(t, g, isZero)
	if reply, _ := io.ReadAll(connection); strings.Contains(string(reply), `"index":7999`) {
		t.Errorf("all %d bytes of the reply came, so no write was kept waiting", len(reply))
	}
}
