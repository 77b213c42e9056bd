package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// refusedAs is how one of Kafka's refusals looks on the native route, and on REST Proxy's.
type refusedAs struct {
	status           int
	kind             string
	v2Status, v3Code int
	saying           string
}

func wantKafkaRefusal(t *testing.T, g *gatewaytest.Gateway, topic, value string, want refusedAs) {
	t.Helper()
	native := g.Post("/v1/topics/"+topic+"/records", value)
	wantProblem(t, native, want.status, want.kind, want.saying)
	equal(t, "retriable", native.Reply.Retriable, false)

	const retriableCode = `"error_code":50003`
	v2 := g.Post("/topics/"+topic, `{"records":[{"value":`+value+`}]}`, "Content-Type: application/vnd.kafka.json.v2+json")
	if v2.Status != want.v2Status || !strings.Contains(v2.Body, want.saying) || strings.Contains(v2.Body, retriableCode) {
		t.Errorf("v2 answered %d %.500s\nwant %d saying %q", v2.Status, v2.Body, want.v2Status, want.saying)
	}

	type cluster struct {
		ID string `json:"cluster_id"`
	}
	id := bodyOf[struct{ Data []cluster }](t, g.Get("/v3/clusters"), 200).Data[0].ID
	v3 := g.Post("/v3/clusters/"+id+"/topics/"+topic+"/records", `{"value":{"type":"JSON","data":`+value+`}}`, "Content-Type: application/json")
	var reply struct {
		Code int `json:"error_code"`
	}
	if json.Unmarshal([]byte(v3.Body), &reply) != nil || reply.Code != want.v3Code || !strings.Contains(v3.Body, want.saying) {
		t.Errorf("v3 answered %d %.500s\nwant the code %d saying %q", v3.Status, v3.Body, want.v3Code, want.saying)
	}
}

// checksKeys is false of the embedded broker, which lets a compacted topic take a record with no key.
func checksKeys() bool { return testenv.ApacheKafka() != nil }

func withStrictTopic(t *testing.T) *gatewaytest.Gateway {
	t.Helper()
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, map[string]*string{"cleanup.policy": new("compact"), "max.message.bytes": new("2000")})
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.Register(b.Topic+"-missing-value", validate.JSONSchema, itemJSON)
	return b.Start("{defaults: {on_invalid: dead_letter}, topics: [{name: TOPIC}, {name: TOPIC-missing}]}")
}

func TestKafkasRefusalsAreFinalOnEveryRoute(t *testing.T) {
	g := withStrictTopic(t)
	if checksKeys() {
		wantKafkaRefusal(t, g, "TOPIC", good, refusedAs{400, "kafka-refused", 200, 400, "every record needs a key"})
	}
	wantKafkaRefusal(t, g, "TOPIC", skuOfSize(3000), refusedAs{413, "too-large", 200, 413, "max.message.bytes"})
	wantKafkaRefusal(t, g, "TOPIC-missing", good, refusedAs{404, "unknown-topic", 404, 40403, "does not exist in Kafka"})
	equal(t, "records and dead letters", len(g.Stored(g.Topic))+len(g.Stored(g.Topic+".dlq")), 0)
}

func TestKafkasRefusalsAreFinalForDeadLettersAndReads(t *testing.T) {
	b, kafka := withOwnKafka(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(deadLettering)
	sendRenamed(t, g, 0, 1)
	g.Want(g.Post(records, good), 200, "accepted")
	original := g.Stored(g.Topic)[0]
	kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce, kmsg.Fetch}, Topic: b.Topic + ".dlq", Err: kerr.UnsupportedForMessageFormat, Count: -1})
	for _, response := range []gatewaytest.Response{
		g.Post(errantRoute, errantBody("billing", original.Partition, original.Offset)),
		g.Get(deadLetters),
		g.Get("/v1/topics/TOPIC.dlq/records"),
	} {
		wantProblem(t, response, 400, "kafka-refused", "Kafka refused: unsupported for message format")
		equal(t, "retriable", response.Reply.Retriable, false)
	}
}

func TestOneCallersRefusedRecordSparesOtherCallers(t *testing.T) {
	g := withStrictTopic(t)
	const callers, rounds = 12, 4
	var posting sync.WaitGroup
	for caller := range callers {
		if keyless := caller%3 == 1; keyless && !checksKeys() {
			continue
		}
		posting.Go(func() {
			for round := range rounds {
				key := fmt.Sprintf(`"key":"%d-%d",`, caller, round)
				entry := []string{key + `"value":` + good, `"value":` + good, key + `"value":` + skuOfSize(3000)}[caller%3]
				equal(t, "the status", g.Post(batch, `{"records":[{`+entry+`}]}`).Status, []int{200, 400, 413}[caller%3])
			}
		})
	}
	posting.Wait()
	equal(t, "records stored", len(g.Stored(g.Topic)), callers/3*rounds)
}

func TestAPartitionAddedToATopicTakesRecords(t *testing.T) {
	g := startItems(t, "on_invalid: reject")
	toNewPartition := `{"records":[{"partition":3,"value":` + good + `}]}`
	wantProblem(t, g.Post(batch, toNewPartition), 400, "unknown-partition", "partitions 0 to 2")
	if _, err := kadm.NewClient(kafkaClient(t, g.Backend)).CreatePartitions(t.Context(), 1, g.Topic); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the partition takes a record", func() bool { return g.Post(batch, toNewPartition).Status == 200 })
	equal(t, "partition", g.Stored(g.Topic)[0].Partition, 3)
}

func TestARecordOverTheTopicsLimitIsRefusedBeforeAnyIsWritten(t *testing.T) {
	g := withStrictTopic(t)
	entries := fmt.Sprintf(`{"records":[{"key":"a","value":%s},{"key":"b","value":{}},{"key":"c","value":%s}]}`, good, skuOfSize(3000))
	response := g.Want(g.Post(batch, entries), 413, "failed failed failed")
	wantProblem(t, response, 413, "too-large", "record 2 is")
	equal(t, "retriable", response.Reply.Retriable, false)
	equal(t, "records and dead letters", len(g.Stored(g.Topic))+len(g.Stored(g.Topic+".dlq")), 0)

	// REST Proxy's protocol has an answer for each record, and no 413 for the request.
	v2 := g.Post("/topics/TOPIC", fmt.Sprintf(`{"records":[{"key":"a","value":%s},{"key":"c","value":%s}]}`, good, skuOfSize(3000)),
		"Content-Type: application/vnd.kafka.json.v2+json")
	equal(t, "the status", v2.Status, 200)
	equal(t, "records", len(g.Stored(g.Topic)), 1)
}
