package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	kafkabinding "github.com/cloudevents/sdk-go/protocol/kafka_sarama/v2"
	"github.com/cloudevents/sdk-go/v2/binding"
	eventclient "github.com/cloudevents/sdk-go/v2/client"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/protocol"
	eventhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	structured   = "Content-Type: application/cloudevents+json"
	eventBatch   = "Content-Type: application/cloudevents-batch+json"
	eventMembers = `"specversion":"1.0","source":"/shop","type":"shop.Item"`
)

func eventOf(id, data string) string {
	return fmt.Sprintf(`{%s,"id":%q,"data":%s}`, eventMembers, id, data)
}

func arrayOf(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func inBinaryMode(id string, more ...string) []string {
	return append([]string{"ce-specversion: 1.0", "ce-source: /shop", "ce-type: shop.Item", "ce-id: " + id}, more...)
}

// readEvent gives a stored record to the SDK's own Kafka binding.
func readEvent(t *testing.T, record *kgo.Record) *event.Event {
	t.Helper()
	message := &sarama.ConsumerMessage{Key: record.Key, Value: record.Value}
	for _, header := range record.Headers {
		message.Headers = append(message.Headers, &sarama.RecordHeader{Key: []byte(header.Key), Value: header.Value})
	}
	read, err := binding.ToEvent(t.Context(), kafkabinding.NewMessageFromConsumerMessage(message))
	if err == nil {
		err = read.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, added := range []string{"kafkaoffset", "kafkapartition", "kafkatopic"} {
		read.SetExtension(added, nil)
	}
	return read
}

func TestCloudEventsFromTheSDKAreReadBackByIt(t *testing.T) {
	g := startItems(t, "cloudevents: true, framing: none")
	address := g.URL + g.Expand(records)
	sender, err := eventclient.NewHTTP(eventhttp.WithTarget(address), eventhttp.WithRoundTripper(&http.Transport{DisableKeepAlives: true}))
	if err != nil {
		t.Fatal(err)
	}
	sent := make([]event.Event, 4)
	for i := range sent {
		e := event.New()
		e.SetID(fmt.Sprint("100% é ", i))
		e.SetSource("https://shop.example.com/checkout")
		e.SetType("com.example.item")
		e.SetSubject("mugs and cups")
		e.SetDataSchema("urn:item")
		e.SetTime(time.Date(2026, 3, 14, 9, 26, 53, 5, time.UTC))
		e.SetExtension("partitionkey", "A-1")
		e.SetExtension("attempt", 2)
		e.SetExtension("test", true)
		var data any = map[string]string{"sku": fmt.Sprint(i)}
		if i == 3 {
			data = []byte(sku(i)) // The SDK sends bytes as data_base64.
		}
		if err := e.SetData("application/json; charset=utf-8", data); err != nil {
			t.Fatal(err)
		}
		sent[i] = e
	}
	if result := sender.Send(binding.WithForceBinary(t.Context()), sent[0]); !protocol.IsACK(result) {
		t.Fatal(result)
	}
	if result := sender.Send(binding.WithForceStructured(t.Context()), sent[1]); !protocol.IsACK(result) {
		t.Fatal(result)
	}
	all, err := eventhttp.NewHTTPRequestFromEvents(t.Context(), address, sent) // The first two are repeats.
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(all.Body)
	g.Want(g.Post(records, string(body), "Content-Type: "+all.Header.Get("Content-Type")), 200, "accepted accepted accepted accepted")

	stored := g.Stored(g.Topic)
	equal(t, "stored events", len(stored), len(sent))
	for i, record := range stored {
		sent[i].SetDataContentType("application/json")
		read := readEvent(t, record)
		equal(t, "attributes", fmt.Sprint(read.Context), fmt.Sprint(sent[i].Context))
		equal(t, "data", string(read.Data()), sku(i))
		equal(t, "key", string(record.Key), "A-1")
	}
}

func TestACloudEventsContentTypeIsTrueOfTheBytesWritten(t *testing.T) {
	t.Parallel()
	for format, schema := range map[validate.Format]string{validate.JSONSchema: itemJSON, validate.Avro: itemAvro, validate.Protobuf: itemProto} {
		g := gatewaytest.Start(t, format, schema, "cloudevents: true, on_invalid: dead_letter, tombstones: true")
		g.Want(g.Post(records, good, inBinaryMode("1", "Content-Type: application/json", "Kafka-Header-Content-Type: text/xml", "ce-subject: a%20b")...), 200, "accepted")
		first := readEvent(t, g.Stored(g.Topic)[0])
		equal(t, "the subject", first.Subject(), "a b")
		g.Want(g.Post(records, string(first.Data()), inBinaryMode("2", "Content-Type: "+first.DataContentType())...), 200, "accepted")

		letter := g.Want(g.Post(records, eventOf("3", bad), structured), 202, "dead_lettered").Reply.Results[0].DeadLetter
		g.Post("/v1/topics/TOPIC/dead-letters/replay", byIDs(`"patch":[{"op":"replace","path":"/sku","value":"a"}]`, letter))
		stored := g.Stored(g.Topic)
		equal(t, "stored events", len(stored), 3)
		for _, record := range stored {
			equal(t, "the content type", readEvent(t, record).DataContentType(), "application/octet-stream")
			equal(t, "the value", string(record.Value), string(first.Data()))
		}
		g.Want(g.Post(records, "", inBinaryMode("4", "ce-partitionkey: k")...), 200, "accepted") // No data is a tombstone.
	}
}

func TestWhatIsNotACloudEventIsRefusedWhole(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startItems(t, "cloudevents: true, on_invalid: dead_letter")
	for members, saying := range map[string]string{
		`"id":null`:                            "lacks required attributes: id",
		`"id":""`:                              "must not be empty",
		`"id":7`:                               "must be a string",
		`"id":"1","id":"2"`:                    "twice",
		`"id":"a\u0000"`:                       "control characters",
		`"id":"1","time":"yesterday"`:          "RFC 3339",
		`"id":"1","dataschema":"item"`:         "absolute URI",
		`"id":"1","datacontenttype":"json"`:    "media type",
		`"id":"1","traceId":"x"`:               "lower-case",
		`"id":"1","order":{}`:                  `under "data"`,
		`"id":"1","data":{},"data_base64":""`:  "more than one",
		`"id":"1","data_base64":"not base 64"`: "not base64",
	} {
		wrong := "{" + eventMembers + "," + members + "}"
		wantProblem(t, g.Post(records, wrong, structured), 400, "bad-request", saying)
		wantProblem(t, g.Post(records, arrayOf(eventOf("0", good), wrong), eventBatch), 400, "bad-request", " 1 ")
	}
	wantProblem(t, g.Post(records, strings.Replace(eventOf("1", good), "1.0", "0.3", 1), structured), 400, "bad-request", `"1.0"`)
	wantProblem(t, g.Post(records, good, inBinaryMode("%C0%A0")...), 400, "bad-request", "UTF-8")
	wantProblem(t, g.Post(records, good, "ce-id: 1"), 400, "bad-request", "specversion, source, type")
	wantProblem(t, g.Post(records, good), 400, "bad-request", "takes only CloudEvents")
	wantProblem(t, g.Post(batch, `{"records":[{"value":`+good+`}]}`), 400, "bad-request", "takes only CloudEvents")
	wantProblem(t, g.Post(records, good, "Content-Type: application/cloudevents+avro"), 415, "unsupported-media-type", "")
	if v2 := g.Post("/topics/TOPIC", `{"records":[{"value":`+good+`}]}`, "Content-Type: application/vnd.kafka.json.v2+json"); !strings.Contains(v2.Body, "takes only CloudEvents") {
		t.Errorf("REST Proxy's route answers %d %s", v2.Status, v2.Body)
	}
	wantPayloads(t, g)

	if err := g.Reload("{limits: {records: 1}, topics: [{name: TOPIC, cloudevents: true}]}"); err != nil {
		t.Fatal(err)
	}
	wantProblem(t, g.Post(records, arrayOf(eventOf("1", good), eventOf("2", good)), eventBatch), 413, "too-large", "limits.records")
}

func TestAKafkaClientMustSendCloudEventsToo(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := proxyOn(t, b, "topics: [{name: TOPIC, cloudevents: true}]")
	values := nativeValues(framed(id, good))
	wantAnswer(t, g.leader(g.Topic).produce(g.Topic, batchOf(values)), kerr.InvalidRecord, "takes only CloudEvents")
	for name, value := range map[string]string{"ce_specversion": "1.0", "ce_id": "1", "ce_source": "/shop", "ce_type": "shop.Item"} {
		values[0].Headers = append(values[0].Headers, kmsg.Header{Key: name, Value: []byte(value)})
	}
	g.leader(g.Topic).produce(g.Topic, batchOf(values))
	wantPayloads(t, g.Gateway, good)
}

func TestOnlyAStoredCloudEventMakesItsRepeatARetry(t *testing.T) {
	g := startItems(t, "cloudevents: true")
	g.Want(g.Post(records+"?key=k", arrayOf(eventOf("1", sku(1)), eventOf("2", bad)), eventBatch), 422, "skipped rejected")
	g.Want(g.Post(records+"?dry_run=true", eventOf("1", sku(1)), structured), 200, "valid")
	first := g.Want(g.Post(records+"?key=k", arrayOf(eventOf("1", sku(1)), eventOf("2", sku(2)), eventOf("1", sku(1))), eventBatch), 200, "accepted accepted accepted")
	equal(t, "the twin's offset", first.Reply.Results[2].Offset, first.Reply.Results[0].Offset)
	repeat := g.Want(g.Post(records, sku(9), inBinaryMode("2")...), 200, "accepted")
	equal(t, "the repeat's offset", repeat.Reply.Results[0].Offset, first.Reply.Results[1].Offset)
	g.Want(g.Post(records+"?key=k", strings.Replace(eventOf("1", sku(3)), "/shop", "/till", 1), structured), 200, "accepted")
	g.Want(g.Post(records+"?key=k", eventOf("1", sku(4)), structured, fromProducer("another")), 200, "accepted")
	wantPayloads(t, g, sku(1), sku(2), sku(3), sku(4))

	other := g.Start("topics: [{name: TOPIC, cloudevents: true, on_invalid: dead_letter}]")
	for range 2 {
		other.Want(other.Post(records+"?key=k", arrayOf(eventOf("5", bad), eventOf("5", bad)), eventBatch), 202, "dead_lettered dead_lettered")
	}
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 1)
	other.Want(other.Post(records+"?key=k", arrayOf(eventOf("5", sku(5)), eventOf("1", sku(1))), eventBatch), 200, "accepted accepted")
	stored := g.Stored(g.Topic)
	id := func(i int) string { return backendtest.Headers(stored[i])["gateway.id"] }
	if len(stored) != 6 || id(5) != id(0) || id(0) == id(1) {
		t.Errorf("want the correction, and another replica's copy under the first one's id; got %d records", len(stored))
	}
}

func TestADeadLetteredEventIsWrittenOnceItIsValid(t *testing.T) {
	g := startItems(t, "cloudevents: true, on_invalid: dead_letter, rules: [{name: never, expr: 'false'}]")
	g.Want(g.Post(records, eventOf("1", good), structured), 202, "dead_lettered")
	if err := g.Reload("topics: [{name: TOPIC, cloudevents: true, on_invalid: observe, framing: none}]"); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		g.Want(g.Post(records+"?key=k", eventOf("1", good), structured), 200, "accepted")
	}
	g.Want(g.Post(records+"?key=k", "<a/>", inBinaryMode("2")...), 202, "observed")
	var types []string
	for _, record := range g.Stored(g.Topic) {
		types = append(types, readEvent(t, record).DataContentType())
	}
	equal(t, "the stored events' types", fmt.Sprint(types), "[application/json application/octet-stream]")
}

func TestRepeatsOfACloudEventDuringAndAfterAnOutage(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start("{kafka: {delivery_timeout: 2s}, topics: [{name: TOPIC, cloudevents: true}]}")
	waitForReadiness(t, g, 200)
	kafka.failure.Store(kerr.NotEnoughReplicasAfterAppend)
	const key = "?key=a" // It goes to the partition that fails.
	g.Want(g.Post(records+key, eventOf("1", sku(1)), structured), 503, "unknown")
	kafka.failure.Store(nil)

	release := kafka.holdWrites(t)
	var requests sync.WaitGroup
	for i := range 16 {
		events := []string{eventOf("1", sku(1)), eventOf("2", sku(1))}
		requests.Go(func() {
			equal(t, "statuses", g.Post(records+key, arrayOf(events[i%2], events[1-i%2]), eventBatch).Statuses(), "accepted accepted")
		})
	}
	testenv.Eventually(t, "the write reaches Kafka", func() bool { return kafka.held.Load() > 0 })
	release()
	requests.Wait()
	wantPayloads(t, g, sku(1), sku(1))
}

func TestOverlappingBatchesStoreEachValidEventOnce(t *testing.T) {
	g := startItems(t, "cloudevents: true, on_invalid: dead_letter")
	var (
		senders   sync.WaitGroup
		sentValid sync.Map
	)
	for seed := range uint64(8) {
		senders.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for round := range 10 {
				var events []string
				var valid []bool
				for range 1 + random.IntN(6) {
					id, data := fmt.Sprint(3*round+random.IntN(6)), bad
					if valid = append(valid, random.IntN(3) == 0); valid[len(valid)-1] {
						data = good
						sentValid.Store(id, true)
					}
					events = append(events, eventOf(id, data))
				}
				results := g.Post(records, arrayOf(events...), eventBatch).Reply.Results
				equal(t, "results", len(results), len(events))
				for i, result := range results {
					if result.Status != "accepted" && (valid[i] || result.DeadLetter == "") {
						t.Errorf("%s got %+v", events[i], result)
					}
				}
			}
		})
	}
	senders.Wait()
	for _, record := range g.Stored(g.Topic) {
		if _, wasSent := sentValid.LoadAndDelete(backendtest.Headers(record)["ce_id"]); !wasSent || !strings.HasSuffix(string(record.Value), good) {
			t.Errorf("%q with %v is invalid, or stored twice", record.Value, backendtest.Headers(record))
		}
	}
	for id := range sentValid.Range {
		t.Errorf("event %s is lost", id)
	}
	lettered := map[string]bool{}
	for _, letter := range g.Stored(g.Topic + ".dlq") {
		id := backendtest.Headers(letter)["ce_id"]
		equal(t, "event "+id+" has a second dead letter", lettered[id], false)
		lettered[id] = true
	}
}

func TestACloudEventsTypeNamesItsRecord(t *testing.T) {
	b := newBackend(t)
	item := b.Register("shop.Item", validate.Avro, itemAvro)
	order := b.Register("Order", validate.Avro, orderV1)
	g := b.Start("topics: [{name: TOPIC, cloudevents: true, subject_strategy: record, event_types: {com.example.order.v1: Order}}]")
	results := g.Want(g.Post(records, arrayOf(eventOf("1", good), strings.Replace(eventOf("2", good), "shop.Item", "com.example.order.v1", 1)), eventBatch), 200, "accepted accepted").Reply.Results
	equal(t, "schemas", [2]int{results[0].SchemaID, results[1].SchemaID}, [2]int{item, order})
	g.Want(g.Post(records, eventOf("4", "null"), structured), 422, "rejected")
	equal(t, "the schema under ?record=", g.Want(g.Post(records+"?record=Order", eventOf("3", good), structured), 200, "accepted").Reply.Results[0].SchemaID, order)
}

func TestDroppedAttributesAreWarnedOf(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startItems(t, "")
	for range 2 {
		warnings := g.Want(g.Post(records, good, inBinaryMode("1", someKey, "Prefer: return=minimal")...), 200, "accepted").Reply.Results[0].Warnings
		if len(warnings) != 1 || !strings.Contains(warnings[0].Message, "ce-*") {
			t.Errorf("the warnings are %+v", warnings)
		}
	}
	equal(t, "log lines", strings.Count(g.Log(), "ce-* headers are dropped"), 1)
	equal(t, "warnings of a structured event", len(g.Post(records, eventOf("1", good), structured).Reply.Results[0].Warnings), 1)
	equal(t, "warnings without such headers", len(g.Post(records, good).Reply.Results[0].Warnings), 0)
}
