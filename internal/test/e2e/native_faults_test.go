package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// A broker takes any sequence number from a producer that it does not know. So if
// the second batch got there, librdkafka would report the first as delivered too.
func TestNoLaterBatchOvertakesOneThatMustBeRetried(t *testing.T) {
	b := newBackend(t)
	down, _ := b.UseRegistryOutage()
	known := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g := proxyOn(t, b, "topics: [{name: TOPIC}]")
	awaitSchemaID(t, known, g.Gateway)
	down.Store(true)
	unknown, id := b.Register(b.Topic+"-value", validate.Avro, orderV3), g.newProducerID()
	first := produceRequest(g.Topic, batchOf([]kmsg.Record{{Value: []byte(framed(unknown, "\x021"))}}, sequenced(id, 0)))
	second := produceRequest(g.Topic, batchOf([]kmsg.Record{{Value: []byte(framed(known, "\x022\x00"))}}, sequenced(id, 1)))
	before := len(g.Stored(g.Topic))

	w := g.leader(g.Topic)
	w.send(first, second)
	wantAnswer(t, w.receive(first).(*kmsg.ProduceResponse).Topics[0].Partitions[0], kerr.NotEnoughReplicas, "")
	w.wantClosed()
	equal(t, "records stored", len(g.Stored(g.Topic)), before)

	down.Store(false)
	testenv.Eventually(t, "the retry passes", func() bool {
		w = g.leader(g.Topic)
		return w.ask(first).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode == 0
	})
	wantAnswer(t, w.ask(second).(*kmsg.ProduceResponse).Topics[0].Partitions[0], nil, "")
	equal(t, "records stored", len(g.Stored(g.Topic)), before+2)
}

func TestAnswersKeepTheOrderOfTheirRequests(t *testing.T) {
	g := startProxied(t, "")
	w := g.leader(g.Topic)
	slow, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	slow.Version, slow.MinBytes, slow.MaxWaitMillis = 12, 1, 300
	slow.Topics = []kmsg.FetchRequestTopic{{Topic: g.Topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	valid, invalid := produceRequest(g.Topic, batchOf(g.items(good))), produceRequest(g.Topic, batchOf(g.items(bad)))
	w.send(slow, invalid, valid, invalid)
	equal(t, "the fetch's topic", w.receive(slow).(*kmsg.FetchResponse).Topics[0].Topic, g.Topic)
	for _, want := range []error{kerr.InvalidRecord, nil, kerr.InvalidRecord} {
		wantAnswer(t, w.receive(valid).(*kmsg.ProduceResponse).Topics[0].Partitions[0], want, "")
	}
}

func startOnFakeKafka(t *testing.T, settings string) (proxied, *kfake.Cluster) {
	t.Helper()
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	cluster := b.UseFakeKafka()
	b.CreateTopic(b.Topic, 12, nil)
	b.CreateTopic(b.Topic+".dlq", 1, nil)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := proxyOn(t, b, settings)
	g.id = id
	return g, cluster
}

func TestRetriesRepeatNeitherDeadLettersNorValidRecordsWithoutEnd(t *testing.T) {
	g, cluster := startOnFakeKafka(t, "kafka: {delivery_timeout: 300ms}\n"+deadLettering)
	w, mixed := g.leader(g.Topic), batchOf(g.items(good, bad))
	fail := func(topic string, err *kerr.Error) func() {
		return cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: err, Count: -1}).Remove
	}
	mend := fail(g.Topic, kerr.NotLeaderForPartition)
	wantAnswer(t, w.produce(g.Topic, mixed), kerr.NotLeaderForPartition, "")
	mend()
	equal(t, "dead letters of a batch that Kafka refused", len(g.Stored(g.Topic+".dlq")), 0)

	mend = fail(g.Topic+".dlq", kerr.NotEnoughReplicas)
	wantAnswer(t, w.produce(g.Topic, mixed), kerr.NotEnoughReplicasAfterAppend, "could not be dead-lettered")
	for range 3 {
		wantAnswer(t, w.produce(g.Topic, mixed), kerr.NotEnoughReplicas, "could not be dead-lettered")
	}
	wantAnswer(t, w.produce(g.Topic, batchOf(g.items(sku(1)))), nil, "")
	mend()
	testenv.Eventually(t, "the retry passes", func() bool { return w.produce(g.Topic, mixed).ErrorCode == 0 })
	wantPayloads(t, g.Gateway, good, sku(1), good)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 1)
}

func TestARequestOverTheBodyLimitIsForwardedInParts(t *testing.T) {
	g, _ := startOnFakeKafka(t, "limits: {body_bytes: 2000000, in_flight_bytes: 1048576}\ntopics: [{name: TOPIC}]")
	large := fmt.Sprintf(`{"sku":%q}`, strings.Repeat("x", 900_000))
	batches := slices.Repeat([][]byte{batchOf(g.items(large))}, 12)
	batches[3], batches[7] = batchOf(g.items(large, large, large)), batchOf(g.items(large, bad))
	batches[11] = batchOf(g.items(slices.Repeat([]string{good}, 12_000)...)) // over limits.records
	refusals := map[int]error{3: kerr.MessageTooLarge, 7: kerr.InvalidRecord}
	for i, got := range g.leader(g.Topic).ask(produceRequest(g.Topic, batches...)).(*kmsg.ProduceResponse).Topics[0].Partitions {
		wantAnswer(t, got, refusals[i], "")
	}
	equal(t, "records stored", len(g.Stored(g.Topic)), 9+12_000)
	testenv.Eventually(t, "all memory is given back", func() bool { return metricOf(t, g.Gateway, "schemagate_in_flight_bytes") == 0 })
}

func TestBatchesThatCannotBeJudgedAreRefused(t *testing.T) {
	g := startProxied(t, "on_invalid: observe", "limits: {body_bytes: 2000000}")
	w, one, two := g.leader(g.Topic), g.items(good), g.items(good, bad)
	flipped := batchOf(one)
	flipped[len(flipped)-3] ^= 1
	count := func(n int32) func(*kmsg.RecordBatch) {
		return func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = n, n-1 }
	}
	type refused struct {
		batch  []byte
		code   error
		saying string
	}
	cases := []refused{
		{nil, kerr.InvalidRecord, "format 2"},
		{flipped, kerr.CorruptMessage, "checksum"},
		{slices.Concat(batchOf(one), batchOf(two)), kerr.InvalidRecord, "exactly one"},
		{batchOf(one, func(b *kmsg.RecordBatch) { b.Magic = 1 }), kerr.InvalidRecord, "format 2"},
		{batchOf(one, func(b *kmsg.RecordBatch) { b.Attributes = 0x20 }), kerr.InvalidRecord, "control"},
		{batchOf(one, func(b *kmsg.RecordBatch) { b.Attributes = 5 }), kerr.InvalidRecord, "no codec 5"},
		{batchOf(two, count(1)), kerr.InvalidRecord, "malformed"},
		{batchOf(two, count(3)), kerr.InvalidRecord, "malformed"},
		{batchOf(two, count(1<<30)), kerr.MessageTooLarge, "records"},
		{batchOf(g.items(strings.Repeat(" ", 1_500_000) + good)), kerr.MessageTooLarge, "limits.record_bytes"},
		{batchOf(slices.Repeat(g.items(strings.Repeat(" ", 900_000)+good), 3)), kerr.MessageTooLarge, "limits.body_bytes is 2000000"},
		{batchOf(slices.Repeat([]kmsg.Record{{Value: one[0].Value, Headers: make([]kmsg.Header, 1000)}}, 51)), kerr.MessageTooLarge, "too many headers together"},
	}
	for _, codec := range codecs[1:] {
		bomb := func(b *kmsg.RecordBatch) { b.Records = make([]byte, 20<<20) }
		cut := func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)/2] }
		cases = append(cases,
			refused{batchOf(one, bomb, compressed(codec)), kerr.MessageTooLarge, "once decompressed"},
			refused{batchOf(two, compressed(codec), cut), kerr.InvalidRecord, ""})
	}
	for _, c := range cases {
		wantAnswer(t, w.produce(g.Topic, c.batch), c.code, c.saying)
		w = g.leader(g.Topic)
	}
	wantPayloads(t, g.Gateway)
}

func TestMalformedAndSlowClientsAreClosed(t *testing.T) {
	g := startProxied(t, "", "timeouts: {read_header: 500ms, read: 1s}")
	framer := dialWire(t, g.KafkaAddress)
	at := func(version int16, request kmsg.Request) string {
		request.SetVersion(version)
		return string(framer.frame(request))
	}
	valid := batchOf(g.items(good))
	whole, twice := at(11, produceRequest(g.Topic, valid)), produceRequest(g.Topic, valid, valid)
	twice.Topics[0].Partitions[1].Partition = 0
	for name, sent := range map[string]string{
		"nothing":               "",
		"HTTP":                  "POST /v1/topics HTTP/1.1\r\n\r\n",
		"a negative size":       "\xff\xff\xff\xff",
		"half a head":           whole[:9],
		"all but the last byte": whole[:len(whole)-1],
		"an unknown request":    whole[:4] + "\x7f\x00" + whole[6:],
		"a size too small":      whole[:3] + string([]byte{whole[3] - 1}) + whole[4:],
		"an old Produce":        at(2, produceRequest(g.Topic, valid)),
		"topics by id":          at(13, produceRequest(g.Topic, valid)),
		"a partition twice":     at(11, twice),
		"only a greeting":       at(99, &kmsg.ApiVersionsRequest{}),
		"the old SASL":          at(0, &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}),
	} {
		t.Run(name, func(t *testing.T) {
			w := dialWire(t, g.KafkaAddress)
			if _, _ = w.Write([]byte(sent)); name == "only a greeting" {
				w.receive(&kmsg.ApiVersionsRequest{})
			}
			w.wantClosed()
		})
	}
	wantPayloads(t, g.Gateway)
	testenv.Eventually(t, "nothing is held", func() bool {
		return metricOf(t, g.Gateway, "schemagate_in_flight_bytes")+metricOf(t, g.Gateway, "schemagate_kafka_client_connections") == 0
	})
}

func TestClientsAreOfferedOnlyTheVersionsThatTheProxyReads(t *testing.T) {
	g := startProxied(t, "")
	w := dialWire(t, g.KafkaAddress)
	w.send(&kmsg.ApiVersionsRequest{Version: 99})
	equal(t, "the error for a version from the future", w.receive(&kmsg.ApiVersionsRequest{}).(*kmsg.ApiVersionsResponse).ErrorCode, kerr.UnsupportedVersion.Code)
	offered := map[kmsg.Key]string{}
	for _, api := range w.ask(&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "test", ClientSoftwareVersion: "1"}).(*kmsg.ApiVersionsResponse).ApiKeys {
		offered[kmsg.Key(api.ApiKey)] = fmt.Sprint(api.MinVersion, "-", api.MaxVersion)
	}
	equal(t, "Produce", offered[kmsg.Produce], "0-12")
	equal(t, "Fetch", offered[kmsg.Fetch], "4-15")
}

func TestAQuotaThrottlesANativeProducer(t *testing.T) {
	g := startProxied(t, "", "quotas: [{producer: checkout, records_per_second: 100}]")
	w := g.leader(g.Topic)
	send := func(w *wire, count int) *kmsg.ProduceResponse {
		return w.ask(produceRequest(g.Topic, batchOf(g.items(slices.Repeat([]string{good}, count)...)))).(*kmsg.ProduceResponse)
	}
	equal(t, "the throttle within the quota", send(w, 1).ThrottleMillis, 0)
	began := time.Now()
	wantAnswer(t, send(w, 200).Topics[0].Partitions[0], nil, "")
	over := send(w, 6000)
	if took := time.Since(began); took < time.Second || over.ThrottleMillis < 30_000 {
		t.Errorf("a client that ignores its throttle was held for %v, and then told to wait %d ms", took, over.ThrottleMillis)
	}
	other := g.leader(g.Topic)
	other.clientID = "search"
	equal(t, "another producer's throttle", send(other, 500).ThrottleMillis, 0)
	wantAnswer(t, send(g.leader(g.Topic), 1).Topics[0].Partitions[0], kerr.NotEnoughReplicas, "over its quota")
}

func TestAtTheLimitTheClientWithMostConnectionsLosesOne(t *testing.T) {
	g := startProxied(t, "", "limits: {connections: 8}")
	greet := func(name string) *wire {
		w := dialWire(t, g.KafkaAddress)
		w.clientID = name
		w.ask(&kmsg.ApiVersionsRequest{})
		return w
	}
	modest, oldest := greet("modest"), greet("greedy")
	for range 20 {
		greet("greedy")
	}
	oldest.wantClosed()
	modest.ask(&kmsg.ApiVersionsRequest{})
	equal(t, "connections", metricOf(t, g.Gateway, "schemagate_kafka_client_connections"), 8)
}

func TestADrainAnswersTheNativeWriteInProgress(t *testing.T) {
	g, cluster := startOnFakeKafka(t, "topics: [{name: TOPIC}]")
	w, idle := g.leader(g.Topic), g.leader(g.Topic)
	idle.ask(&kmsg.ApiVersionsRequest{})
	arrived, release := make(chan struct{}), make(chan struct{})
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ProduceRequest).Topics[0].Topic == g.Topic {
			cluster.DropControl()
			close(arrived)
			cluster.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	request := produceRequest(g.Topic, batchOf(g.items(good)))
	w.send(request, request)
	<-arrived
	drained := make(chan error, 1)
	go func() { drained <- g.Drain() }()
	idle.wantClosed()
	close(release)
	wantAnswer(t, w.receive(request).(*kmsg.ProduceResponse).Topics[0].Partitions[0], nil, "")
	w.wantClosed()
	equal(t, "the drain's error", <-drained, nil)
	wantPayloads(t, g.Gateway, good)
}

func TestASilentBrokerDoesNotHoldUpADrain(t *testing.T) {
	g, cluster := startOnFakeKafka(t, "kafka: {delivery_timeout: 300ms}\ntopics: [{name: TOPIC}]")
	w, arrived := g.leader(g.Topic), make(chan struct{})
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		swallows := request.(*kmsg.ProduceRequest).Topics[0].Topic == g.Topic
		if swallows {
			close(arrived)
		}
		return nil, nil, swallows
	})
	w.send(produceRequest(g.Topic, batchOf(g.items(good))))
	<-arrived
	equal(t, "the drain's error", g.Drain(), nil)
	w.wantClosed()
}

func TestNativeWritesThatWaitForKafkaTakeNoPlaceFromHTTP(t *testing.T) {
	const connections = 8
	g, cluster := startOnFakeKafka(t, fmt.Sprintf("limits: {connections: %d}\nkafka: {delivery_timeout: 1s}\ntopics: [{name: TOPIC}]", connections))
	var arrived atomic.Int32
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		swallows := request.(*kmsg.ProduceRequest).Topics[0].Topic == "silent"
		if swallows {
			arrived.Add(1)
		}
		return nil, nil, swallows
	})
	for i := range connections {
		w := dialWire(t, g.KafkaAddress)
		w.clientID = fmt.Sprint("waiting-", i)
		w.send(produceRequest("silent", batchOf(g.items(good))))
	}
	testenv.Eventually(t, "all wait for the broker", func() bool { return arrived.Load() == connections })
	g.Want(g.Post(records, good, fromProducer("waiting-0")), 200, "accepted")
}

func TestRefusedPartitionsCountAgainstTheMemory(t *testing.T) {
	g := startProxied(t, "on_invalid: drop")
	w := g.leader(g.Topic)
	request := produceRequest("_"+g.Topic+".state", make([][]byte, 10_000)...)
	frame := w.frame(request)
	_, _ = w.Write(frame[:len(frame)-1])
	testenv.Eventually(t, "the memory is counted", func() bool { return metricOf(t, g.Gateway, "schemagate_in_flight_bytes") > 5<<20 })
	_, _ = w.Write(frame[len(frame)-1:])
	answers := w.receive(request).(*kmsg.ProduceResponse).Topics[0].Partitions
	wantAnswer(t, answers[9_999], kerr.TopicAuthorizationFailed, "")
	equal(t, "the last has a message", answers[9_999].ErrorMessage != nil, false)

	missing := produceRequest(g.Topic, batchOf(g.items(bad)))
	missing.Topics[0].Partitions[0].Partition = 999
	wantAnswer(t, w.ask(missing).(*kmsg.ProduceResponse).Topics[0].Partitions[0], kerr.UnknownTopicOrPartition, "")
}

func TestTheGatewaysOwnWaitsAreNotBlamedOnTheClient(t *testing.T) {
	g, cluster := startOnFakeKafka(t, "timeouts: {read_header: 500ms, read: 500ms}\ntopics: [{name: TOPIC}]")
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.MetadataRequest).IncludeTopicAuthorizedOperations {
			cluster.SleepControl(func() { <-time.After(700 * time.Millisecond) })
		}
		return nil, nil, false
	})
	wantAnswer(t, g.leader(g.Topic).produce(g.Topic, batchOf(g.items(slices.Repeat([]string{good}, 2000)...))), nil, "")
}

func TestAClientLearnsAtOnceThatItsBrokerHasGone(t *testing.T) {
	b := newBackend(t)
	stop, restart := b.UseStoppableKafka()
	b.CreateTopic(b.Topic, 1, nil)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := proxyOn(t, b, "topics: [{name: TOPIC}]")
	w, producer := g.leader(g.Topic), g.franz(kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))
	w.ask(&kmsg.ApiVersionsRequest{})
	equal(t, "the first error", produceWith(t, producer, framed(id, sku(1))), nil)
	stop()
	w.wantClosed()
	// After an orderly close, franz-go would take the outage for a wrong setting, and fail its records.
	w = dialWire(t, g.KafkaAddress)
	w.send(&kmsg.ApiVersionsRequest{})
	_, err := w.reader.ReadByte()
	wantError(t, err, syscall.ECONNRESET)
	restart()
	equal(t, "the second error", produceWith(t, producer, framed(id, sku(2))), nil)
	wantPayloads(t, g.Gateway, sku(1), sku(2))
}
