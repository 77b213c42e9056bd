package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const cutsMetric = "schemagate_in_flight_cuts_total"

func startShared(t *testing.T, settings string) (g *gatewaytest.Gateway, schemaID int) {
	t.Helper()
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	schemaID = b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return b.Start("{" + settings + ", timeouts: {read: 2m, write: 3m}, topics: [{name: TOPIC}]}"), schemaID
}

func headerFrom(producer, header string) string {
	return strings.Replace(header, "Host", fromProducer(producer)+"\r\nHost", 1)
}

// stallUpload sends all of a record but its last byte.
func stallUpload(t *testing.T, g *gatewaytest.Gateway, producer string, size int) net.Conn {
	t.Helper()
	record := skuOfSize(size)
	connection := dialGateway(t, g, headerFrom(producer, postHeader(records, len(record))))
	go func() { _, _ = io.WriteString(connection, record[:len(record)-1]) }() // The gateway may stop reading.
	return connection
}

func TestOneProducersInvalidRecordsDoNotUndoAnothersKey(t *testing.T) {
	g, _ := startShared(t, "idempotency: {memory_bytes: 1048576}")
	g.Want(g.Post(records, good, someKey, fromProducer("careful")), 200, "accepted")
	for i := range 3 {
		got := g.Post(records, strings.Repeat(bad+"\n", 5000), ndjson, fmt.Sprint("Idempotency-Key: ", i), fromProducer("careless"))
		equal(t, "the careless producer's status", got.Status, 422)
	}
	g.Want(g.Post(records, good, someKey, fromProducer("careful")), 200, "accepted")
	wantPayloads(t, g, good)
	equal(t, "evictions", metricOf(t, g, `schemagate_idempotency_evictions_total{producer="careless",stored="false"}`), 3)
}

func TestStalledBodiesMakeRoomForOthers(t *testing.T) {
	g, _ := startShared(t, "limits: {in_flight_bytes: 4194304}")
	var stalled []net.Conn
	for i := range 5 {
		stalled = append(stalled, stallUpload(t, g, "stalling", 400_000))
		awaitInFlight(t, g, func(bytes int) bool { return bytes >= (i+1)*400_000 })
	}
	stallUpload(t, g, "stalling", 1_000_000)
	awaitInFlight(t, g, func(bytes int) bool { return bytes >= 3_500_000 })

	g.Want(g.Post(records, skuOfSize(900_000), fromProducer("other")), 200, "accepted")
	equal(t, "the status of the first that stalled", statusOn(t, stalled[0]), 503)
	wantHangUp(t, stalled[0])
	equal(t, "records stored", len(g.Stored(g.Topic)), 1)
	equal(t, "cuts are counted", metricOf(t, g, cutsMetric) > 0, true)
}

func TestAStalledBodyIsLeftAloneWhileThereIsRoom(t *testing.T) {
	g, _ := startShared(t, "limits: {connections: 8}")
	connection := stallUpload(t, g, "slow", 100_000)
	awaitInFlight(t, g, func(bytes int) bool { return bytes >= 100_000 })
	// A body that was refused gets a second to come. That is also how long it takes to count as stalled.
	refused := dialGateway(t, g, postHeader("/v1/topics/unknown/records", 100))
	equal(t, "the refusal", statusOn(t, refused), 404)
	wantHangUp(t, refused)

	g.Want(g.Post(records, skuOfSize(900_000), fromProducer("other")), 200, "accepted")
	fmt.Fprint(connection, "}")
	equal(t, "the slow upload's status", statusOn(t, connection), 200)
}

func TestStalledBodiesGiveUpTheirConnections(t *testing.T) {
	g, _ := startShared(t, "limits: {connections: 8}")
	for range 12 {
		stallUpload(t, g, "stalling", 100)
	}
	equal(t, "another producer's status", statusOn(t, dialGateway(t, g, headerFrom("other", postHeader(records, len(good)))+good)), 200)
	wantPayloads(t, g, good)
}

func TestIdleStreamsPastTheirShareEndForAnotherCallersStream(t *testing.T) {
	g, _ := startShared(t, "limits: {in_flight_bytes: 1048576}")
	const header = "POST " + v3Records + " HTTP/1.1\r\nHost: gateway\r\nTransfer-Encoding: chunked\r\n\r\n"
	open := func(producer string) (net.Conn, *http.Response) {
		connection := dialGateway(t, g, headerFrom(producer, header))
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			connection.Close()
			response.Body.Close()
		})
		return connection, response
	}
	_, oldest := open("hoarder") //nolint:bodyclose // open has seen to it
	for status := 200; status == 200; {
		_, response := open("hoarder") //nolint:bodyclose // as above
		status = response.StatusCode
	}
	equal(t, "streams ended for their own caller", metricOf(t, g, cutsMetric), 0)

	connection, response := open("other") //nolint:bodyclose // as above
	record := `{"value":{"type":"JSON","data":` + good + "}}"
	fmt.Fprintf(connection, "%x\r\n%s\r\n0\r\n\r\n", len(record), record)
	if reply, _ := io.ReadAll(response.Body); !strings.Contains(string(reply), `"error_code":200`) {
		t.Errorf("the other caller got %d %s", response.StatusCode, reply)
	}
	if reply, _ := io.ReadAll(oldest.Body); !strings.Contains(string(reply), "more than its share; the stream ends here") {
		t.Errorf("the oldest stream got %s", reply)
	}
}

func TestBytesCountAgainstTheQuotaAsTheyArrive(t *testing.T) {
	g, _ := startShared(t, `quotas: [{producer: "*", bytes_per_second: 10, burst: 1000s}]`)
	first := stallUpload(t, g, "p", 500_000)
	awaitInFlight(t, g, func(bytes int) bool { return bytes >= 500_000 })
	equal(t, "a second upload, before its body", statusOn(t, dialGateway(t, g, headerFrom("p", postHeader(records, 500_000)))), 429)
	wantProblem(t, g.Post(records, good, fromProducer("p")), 429, "over-quota", "10 bytes a second")
	g.Want(g.Post(records, good, fromProducer("other")), 200, "accepted")

	fmt.Fprint(first, "}")
	equal(t, "the first upload, which does not pay twice", statusOn(t, first), 200)

	abandoned := stallUpload(t, g, "quitter", 500_000)
	awaitInFlight(t, g, func(bytes int) bool { return bytes >= 500_000 })
	abandoned.Close()
	awaitInFlight(t, g, isZero)
	wantProblem(t, g.Post(records, good, fromProducer("quitter")), 429, "over-quota", "")
}

func TestALargeRepeatIsAnsweredThoughTheQuotaIsUsedUp(t *testing.T) {
	g, id := startShared(t, `quotas: [{producer: "*", bytes_per_second: 10, burst: 1000s}]`)
	for _, way := range waysIn(id) {
		if way.isStream || way.writesNothing {
			continue
		}
		before := len(g.Stored(g.Topic))
		post := func(key string) gatewaytest.Response {
			return g.Post(way.path, way.body([]string{skuOfSize(100_000)}), "Content-Type: "+way.contentType, fromProducer(way.name), key)
		}
		if first, repeat, next := post(someKey), post(someKey), post("Idempotency-Key: next"); first.Status >= 300 || repeat.Body != first.Body || next.Status != 429 {
			t.Errorf("%s: got %d, then %d %.300s, then %d", way.name, first.Status, repeat.Status, repeat.Body, next.Status)
		}
		equal(t, way.name+": records stored", len(g.Stored(g.Topic))-before, 1)
	}
}

func TestABodyThatIsRefusedUncheckedCostsNoQuota(t *testing.T) {
	g, _ := startShared(t, `quotas: [{producer: "*", bytes_per_second: 10, burst: 1000s}]`)
	equal(t, "a body that is no array", g.Post(records+"?split=true", skuOfSize(100_000)).Status, 400)
	g.Want(g.Post(records, skuOfSize(100_000)), 200, "accepted")
}
