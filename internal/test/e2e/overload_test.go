package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func metricOf(t *testing.T, g *gatewaytest.Gateway, series string) int {
	t.Helper()
	_, rest, _ := strings.Cut(g.Get("/metrics").Body, "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatalf("%s: %v", series, err)
	}
	return int(value)
}

func isZero(bytes int) bool { return bytes == 0 }

func awaitInFlight(t *testing.T, g *gatewaytest.Gateway, wanted func(bytes int) bool) {
	t.Helper()
	testenv.Eventually(t, "the bytes in flight change", func() bool { return wanted(metricOf(t, g, "schemagate_in_flight_bytes")) })
}

// dialGateway sends text on a new connection, which fails any read or write after a minute.
func dialGateway(t *testing.T, g *gatewaytest.Gateway, text string) net.Conn {
	t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })
	_ = connection.SetDeadline(time.Now().Add(time.Minute)) // it is open
	if _, err := connection.Write([]byte(strings.Replace(text, "TOPIC", g.Topic, 1))); err != nil {
		t.Fatal(err)
	}
	return connection
}

func postHeader(path string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: gateway\r\n%s\r\nContent-Length: %d\r\n\r\n", path, ndjson, length)
}

func statusOn(t *testing.T, connection net.Conn) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

const smallBudget = `{limits: {in_flight_bytes: 1048576}, kafka: {delivery_timeout: 1m}, topics: [{name: TOPIC}]}`

func TestFullBudgetRefusesLargeRequestsAndServesSmallOnes(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start(smallBudget)
	g.Want(g.Post(records, good), 200, "accepted")

	// This one is larger than the whole budget, and must pass all the same.
	release := kafka.holdWrites(t)
	var waiting sync.WaitGroup
	waiting.Go(func() { equal(t, "the large request's status", g.Post(records, skuOfSize(900_000)).Status, 200) })
	testenv.Eventually(t, "the write is held", func() bool { return kafka.held.Load() > 0 })
	awaitInFlight(t, g, func(bytes int) bool { return bytes > 2_700_000 })

	equal(t, "the status before any of the body is sent", statusOn(t, dialGateway(t, g, postHeader(records, 900_000))), 503)
	manyFaults := strings.Repeat(`{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1}`+"\n", 200)
	for name, got := range map[string]gatewaytest.Response{
		"gzip":         g.Post(records, gzipped(skuOfSize(900_000)), "Content-Encoding: gzip"),
		"zstd":         g.Post(records, zstdCompressed(skuOfSize(900_000)), "Content-Encoding: zstd"),
		"tiny records": g.Post(records, strings.Repeat("1\n", 1500), ndjson),
		"violations":   g.Post(records, manyFaults, ndjson),
	} {
		t.Log(name)
		wantProblem(t, got, 503, "overloaded", "limits.in_flight_bytes")
	}
	ways := waysIn(1)
	for _, way := range ways {
		// The body alone would fit, so it is read, and the refusal comes from further in.
		if got := way.send(t, g, "p", skuOfSize(260_000)); !strings.Contains(got.Body, "limits.in_flight_bytes") {
			t.Errorf("%s: got %d %.300s", way.name, got.Status, got.Body)
		}
	}
	g.Want(g.Post(records+"?dry_run=true", good), 200, "valid")
	equal(t, "/healthz", g.Get("/healthz").Status, 200)
	equal(t, "refusals counted", metricOf(t, g, "schemagate_in_flight_refusals_total"), 5+len(ways))

	release()
	waiting.Wait()
	awaitInFlight(t, g, isZero)
	equal(t, "the status once there is room", g.Post(records, manyFaults, ndjson).Status, 422)
	equal(t, "records stored", len(g.Stored(g.Topic)), 2)
}

func TestClaimedLengthsAndStalledCompressedBodiesHoldNothing(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(smallBudget)
	packed := gzipped(strings.Repeat(" ", 2<<20))
	for range 5 {
		dialGateway(t, g, postHeader(records, 16<<20)+"{")
		dialGateway(t, g, strings.Replace(postHeader(records, len(packed)), "Host", "Content-Encoding: gzip\r\nHost", 1)+packed[:len(packed)-1])
	}
	g.Want(g.Post(records, skuOfSize(900_000)), 200, "accepted")
	awaitInFlight(t, g, isZero)
}

func TestStreamCountsItsMemoryAndGivesItBack(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(smallBudget)
	record := `{"value":{"type":"JSON","data":` + skuOfSize(1000) + "}}"
	stream := dialGateway(t, g, "POST "+v3Records+" HTTP/1.1\r\nHost: gateway\r\nTransfer-Encoding: chunked\r\n\r\n")
	awaitInFlight(t, g, func(bytes int) bool { return bytes > 0 })
	response, err := http.ReadResponse(bufio.NewReader(stream), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	replies := bufio.NewScanner(response.Body)
	for range 10 {
		fmt.Fprintf(stream, "%x\r\n%s\r\n", 100*len(record), strings.Repeat(record, 100))
		for range 100 {
			if !replies.Scan() || !strings.Contains(replies.Text(), `"error_code":200`) {
				t.Fatalf("got %q, %v", replies.Text(), replies.Err())
			}
		}
	}
	awaitInFlight(t, g, func(bytes int) bool { return bytes < 128<<10 })
	stream.Close()
	awaitInFlight(t, g, isZero)
}

func TestConnectionsAreKeptForHealthChecks(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start(`{limits: {connections: 8}, timeouts: {read_header: 1m, idle: 5m}, kafka: {delivery_timeout: 1m}, topics: [{name: TOPIC}]}`)
	g.Want(g.Post(records, good), 200, "accepted")
	release := kafka.holdWrites(t)

	// Five wait for Kafka over HTTP/1.1, and one over HTTP/2. Neither kind may be closed to make room.
	var waiting []net.Conn
	for range 5 {
		waiting = append(waiting, dialGateway(t, g, postHeader(records, len(good))+good))
	}
	var overHTTP2 sync.WaitGroup
	overHTTP2.Go(func() { equal(t, "the HTTP/2 status", postOverHTTP2(t, g, len(good), strings.NewReader(good)), 200) })
	awaitInFlight(t, g, func(bytes int) bool { return bytes > 6*12<<10 })
	wantProblem(t, g.Post(records, good), 503, "overloaded", "limits.connections")

	var silent []net.Conn
	for range 4 {
		silent = append(silent, dialGateway(t, g, "GET /heal"))
	}
	equal(t, "/healthz", statusOn(t, dialGateway(t, g, "GET /healthz HTTP/1.1\r\nHost: gateway\r\n\r\n")), 200)
	wantHangUp(t, silent[0])

	release()
	overHTTP2.Wait()
	for _, connection := range waiting {
		equal(t, "the status of a request that waited", statusOn(t, connection), 200)
	}
}
