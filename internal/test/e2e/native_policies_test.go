package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestANativeBatchWithAnInvalidRecordIsRejectedWhole(t *testing.T) {
	g := startProxied(t, "")
	w := g.leader(g.Topic)
	for _, version := range []int16{3, 8, 9, 12} {
		request := produceRequest(g.Topic, batchOf(g.items(good, `{"sku":7,"qyt":1}`, good, `{}`)))
		request.Version = version
		got := w.ask(request).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		if version < 8 { // It has no room for a message.
			wantAnswer(t, got, kerr.InvalidRecord, "")
			continue
		}
		wantAnswer(t, got, kerr.InvalidRecord, "2 of 4 records are invalid; nothing of this batch was written. Record 1: /")
		equal(t, "the records named", fmt.Sprint(len(got.ErrorRecords), got.ErrorRecords[0].RelativeOffset, got.ErrorRecords[1].RelativeOffset), "2 1 3")
		for _, part := range []string{"/sku: ", "/qyt: ", `(send "7" in quotes)`} {
			if message := *got.ErrorRecords[0].ErrorMessage; !strings.Contains(message, part) {
				t.Errorf("%q lacks %q", message, part)
			}
		}
	}
	many := w.produce(g.Topic, batchOf(g.items(slices.Repeat([]string{bad}, 10_000)...))).ErrorRecords
	equal(t, "the records named, and whether the last has a text", fmt.Sprint(len(many), many[len(many)-1].ErrorMessage != nil), "10000 false")
	wantAnswer(t, w.produce(g.Topic, batchOf(g.items(sku(1), sku(2)))), nil, "")
	wantPayloads(t, g.Gateway, sku(1), sku(2))
	awaitCounts(t, g, "checkout", "2 10008 0 0 0")
	equal(t, "batches refused", metricOf(t, g.Gateway, `schemagate_kafka_refused_batches_total{problem="invalid-records",producer="checkout",topic="`+g.Topic+`"}`), 5)
}

func TestEachPartitionOfANativeRequestGetsItsOwnVerdict(t *testing.T) {
	b := newBackend(t)
	b.UseFakeKafka() // One broker leads them all.
	b.CreateTopic(b.Topic, 3, nil)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := proxyOn(t, b, "topics: [{name: TOPIC}]")
	g.id = id
	answer := g.leader(g.Topic).ask(produceRequest(g.Topic, batchOf(g.items(sku(0))), batchOf(g.items(bad)), batchOf(g.items(sku(2))), batchOf(g.items(sku(3)))))
	for i, want := range []error{nil, kerr.InvalidRecord, nil, kerr.UnknownTopicOrPartition} {
		got := answer.(*kmsg.ProduceResponse).Topics[0].Partitions[i]
		equal(t, "the partition", got.Partition, int32(i))
		wantAnswer(t, got, want, "")
	}
	wantPayloads(t, g.Gateway, sku(0), sku(2))
	awaitCounts(t, g, "checkout", "2 1 0 0 0")
}

var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

func compressed(codec kgo.CompressionCodec) func(*kmsg.RecordBatch) {
	return func(b *kmsg.RecordBatch) {
		if compressor, _ := kgo.DefaultCompressor(codec); compressor != nil {
			packed, used := compressor.Compress(new(bytes.Buffer), b.Records)
			b.Records, b.Attributes = packed, int16(used)
		}
	}
}

// fetchRaw returns the batches of partition 0 from an offset on, as the broker holds them.
func fetchRaw(w *wire, topic string, offset int64) []byte {
	request, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 1<<20
	request.Version, request.MinBytes, request.MaxWaitMillis = 12, 1, 10_000
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return w.ask(request).(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches
}

func TestAValidNativeBatchIsStoredByteForByteInEveryCodec(t *testing.T) {
	g := startProxied(t, "")
	w := g.leader(g.Topic)
	for i, codec := range codecs {
		records := g.items(slices.Repeat([]string{sku(i)}, 3000)...)
		records[1].Key, records[2].Headers = []byte{}, []kmsg.Header{{Key: "trace", Value: []byte{0xff}}, {Key: "null"}}
		sent := batchOf(records, compressed(codec))
		answer := w.produce(g.Topic, sent)
		wantAnswer(t, answer, nil, "")
		const afterLeaderEpoch = 16 // The broker fills in what comes before.
		if stored := fetchRaw(w, g.Topic, answer.BaseOffset); !bytes.Equal(stored[afterLeaderEpoch:], sent[afterLeaderEpoch:]) {
			t.Errorf("codec %d: the stored batch differs", i)
		}
		records[2999] = g.items(bad)[0]
		wantAnswer(t, w.produce(g.Topic, batchOf(records, compressed(codec))), kerr.InvalidRecord, "Record 2999: /sku")
	}
}

func TestANativeBatchLosesItsInvalidRecordsInEveryCodec(t *testing.T) {
	for policy, counts := range map[string]string{"dead_letter": "10 0 15 0 0", "drop": "10 0 0 15 0"} {
		t.Run(policy, func(t *testing.T) {
			g := startProxied(t, "on_invalid: "+policy)
			w := g.leader(g.Topic)
			var want []string
			for i, codec := range codecs {
				long := fmt.Sprintf(`{"sku":%q}`, strings.Repeat("x", 500))
				records := g.items(bad, sku(i), bad, long)
				records[3].Key, records[3].Headers = []byte("k"), []kmsg.Header{{Key: "h", Value: []byte("v")}}
				answer := w.produce(g.Topic, batchOf(records, compressed(codec)))
				wantAnswer(t, answer, nil, "")
				equal(t, "the base offset", answer.BaseOffset, int64(2*i))
				wantAnswer(t, w.produce(g.Topic, batchOf(g.items(bad), compressed(codec))), nil, "")
				want = append(want, sku(i), long)
			}
			wantPayloads(t, g.Gateway, want...)
			for i, pair := range slices.Collect(slices.Chunk(g.Stored(g.Topic), 2)) {
				equal(t, "what is kept", fmt.Sprint(string(pair[1].Key), backendtest.Headers(pair[1]), pair[1].Timestamp.Sub(pair[0].Timestamp), pair[1].Attrs.CompressionType()),
					fmt.Sprint("kmap[h:v] 2ms ", i))
			}
			awaitCounts(t, g, "checkout", counts)
		})
	}
}

func TestANativeDeadLetterIsReplayedToItsPartition(t *testing.T) {
	g := startProxied(t, "on_invalid: dead_letter")
	records := append(g.items(renamed(1)), kmsg.Record{Value: []byte(renamed(2))}) // The second has no schema id.
	for i := range records {
		records[i].Key, records[i].Headers = []byte("key"), []kmsg.Header{{Key: "trace", Value: []byte("t")}}
	}
	wantAnswer(t, g.leader(g.Topic).produce(g.Topic, batchOf(records)), nil, "")
	equal(t, "dead letters stored before the answer", len(g.Stored(g.Topic+".dlq")), 2)
	for i, letter := range listed(t, g.Gateway, deadLetters+"?limit=10") {
		equal(t, "the producer", letter.Producer, "checkout")
		equal(t, "the decoded value", letterOf(t, g.Gateway, letter.ID).ValueDecoded, []string{renamed(1), ""}[i])
	}
	g.Want(g.Post(replayRoute, renameAll), 200, "replayed replayed")
	wantPayloads(t, g.Gateway, sku(1), sku(2))
	for _, record := range g.Stored(g.Topic) {
		equal(t, "the record", fmt.Sprint(record.Partition, string(record.Key), backendtest.Headers(record)["trace"]), "0keyt")
	}
}

func TestAnIdempotentBatchIsNeverShortened(t *testing.T) {
	g := startProxied(t, "on_invalid: dead_letter")
	w, id := g.leader(g.Topic), g.newProducerID()
	wantAnswer(t, w.produce(g.Topic, batchOf(g.items(good, bad), sequenced(id, 0))), kerr.InvalidRecord, "cannot be taken out of an idempotent")
	valid := batchOf(g.items(good), sequenced(id, 0))
	for range 2 { // Kafka drops the repeat.
		wantAnswer(t, w.produce(g.Topic, valid), nil, "")
	}
	wantPayloads(t, g.Gateway, good)
	equal(t, "dead letters", len(listed(t, g.Gateway, deadLetters+"?limit=10")), 0)
}

func TestAnInvalidNativeRecordHaltsItsTopic(t *testing.T) {
	g := startProxied(t, "on_invalid: halt")
	w := g.leader(g.Topic)
	wantAnswer(t, w.produce(g.Topic, batchOf(g.items(good, bad))), kerr.InvalidRecord, "is halted until an operator resumes it")
	equal(t, "who halted it", haltIn(t, g.Post(records, good), 423).By, "checkout")
	wantAnswer(t, w.produce(g.Topic, batchOf(g.items(good))), kerr.PolicyViolation, "sent an invalid record (/sku")
	equal(t, "the resume's status", g.Post(resumeRoute, "").Status, 200)
	wantAnswer(t, w.produce(g.Topic, batchOf(g.items(sku(1)))), nil, "")
	wantPayloads(t, g.Gateway, sku(1))
}

func TestAnObservedNativeBatchIsForwardedUnchanged(t *testing.T) {
	g := startProxied(t, "on_invalid: observe")
	w := g.leader(g.Topic)
	sent := batchOf(append(g.items(good, bad), kmsg.Record{}, kmsg.Record{Value: []byte("text")}, kmsg.Record{Value: []byte(framed(999, good))}), sequenced(g.newProducerID(), 0))
	wantAnswer(t, w.produce(g.Topic, sent), nil, "")
	equal(t, "the stored batch", string(fetchRaw(w, g.Topic, 0)[16:]), string(sent[16:]))
	awaitCounts(t, g, "checkout", "1 0 0 0 4")
}

func TestNativeRecordsMustAlreadyHaveTheTopicsForm(t *testing.T) {
	b := newBackend(t)
	plain, keyed := b.Topic+"-plain", b.Topic+"-keyed"
	b.CreateTopic(plain, 1, nil)
	b.CreateTopic(keyed, 1, nil)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.Register(plain+"-value", validate.JSONSchema, itemJSON)
	b.Register(keyed+"-value", validate.JSONSchema, itemJSON)
	keyID := b.Register(keyed+"-key", validate.Avro, `"long"`)
	g := proxyOn(t, b, `topics: [{name: TOPIC, rules: [{name: no_x, expr: "message.sku != 'x'"}]}, {name: TOPIC-plain, framing: none, tombstones: true}, {name: TOPIC-keyed}]`)
	header := func(name, value string) kmsg.Header { return kmsg.Header{Key: name, Value: []byte(value)} }
	named := header("__value_schema_id", framed(id, ""))
	for _, c := range []struct {
		topic      string
		key, value any // a string, or nil
		headers    []kmsg.Header
		refusal    string
	}{
		{b.Topic, "any key", framed(id, good), nil, ""},
		{b.Topic, nil, good, []kmsg.Header{named}, ""},
		{b.Topic, nil, bad, []kmsg.Header{named}, "/sku"},
		{b.Topic, nil, framed(id, good), []kmsg.Header{named}, "Record 0"},
		{b.Topic, nil, good, []kmsg.Header{named, named}, "twice"},
		{b.Topic, nil, framed(id, good), []kmsg.Header{header("gateway.id", "1")}, "is reserved"},
		{b.Topic, nil, good, nil, "has no schema id"},
		{b.Topic, nil, "", nil, "has no schema id"},
		{b.Topic, nil, framed(keyID, "\x02"), nil, "not a version of subject"},
		{b.Topic, nil, framed(id, `{"sku":"x"}`), nil, "no_x"},
		{b.Topic, "k", nil, nil, "tombstones: true"},
		{plain, nil, " " + good + "\n", nil, ""},
		{plain, nil, good, []kmsg.Header{named}, ""},
		{plain, "k", nil, []kmsg.Header{named}, ""},
		{plain, nil, nil, nil, "needs a key"},
		{plain, "k", "null", nil, "Record 0"},
		{plain, nil, "\uFEFF" + good, nil, "Record 0"},
		{plain, nil, framed(id, good), nil, "the topic has plain JSON"},
		{keyed, framed(keyID, "\x02"), framed(id, good), nil, ""},
		{keyed, nil, framed(id, good), nil, ""},
		{keyed, "1", framed(id, good), nil, "the key has no schema id"},
		{keyed, framed(keyID, "\x80"), framed(id, good), nil, "Record 0: key"},
	} {
		bytesOf := func(text any) []byte {
			if text == nil {
				return nil
			}
			return []byte(text.(string))
		}
		var want error
		if c.refusal != "" {
			want = kerr.InvalidRecord
		}
		t.Logf("%q", fmt.Sprint(c))
		wantAnswer(t, g.leader(c.topic).produce(c.topic, batchOf([]kmsg.Record{{Key: bytesOf(c.key), Value: bytesOf(c.value), Headers: c.headers}})), want, c.refusal)
	}
}

func TestANativeBatchMayMixRecordNames(t *testing.T) {
	b := newBackend(t)
	item := b.Register(b.Topic+"-shop.Item", validate.Avro, itemAvro)
	note := b.Register(b.Topic+"-shop.Note", validate.Protobuf, itemProto)
	foreign := b.Register("other-value", validate.Avro, orderV3)
	untitled := b.Register(b.Topic+"-untitled", validate.JSONSchema, `{"type":"object"}`)
	g := proxyOn(t, b, "topics: [{name: TOPIC, subject_strategy: topic_record, on_invalid: dead_letter, tombstones: true}]")
	w := g.leader(g.Topic)
	valid := []string{framed(item, "\x02a\x02"), framed(note, "\x02\x02\x0a\x01n"), framed(item, "\x02b\x02")}
	send := func(values ...string) kmsg.ProduceResponseTopicPartition {
		records := []kmsg.Record{{Key: []byte("gone")}}
		for _, value := range values {
			records = append(records, kmsg.Record{Value: []byte(value)})
		}
		return w.produce(g.Topic, batchOf(records))
	}
	wantAnswer(t, send(append(valid, framed(item, "\x02a"), framed(note, "\x02\x02\x0a\x01"))...), nil, "")
	for value, saying := range map[string]string{
		framed(foreign, "\x02a"): `no subject for records named "Order"`, framed(9999, ""): "any subject", good: "has no schema id", framed(untitled, good): "needs a title",
	} {
		wantAnswer(t, send(valid[0], value), kerr.InvalidRecord, saying)
	}
	awaitCounts(t, g, "checkout", "4 4 2 0 0")
	var letters []string
	for _, letter := range g.Stored(g.Topic + ".dlq") {
		letters = append(letters, backendtest.Headers(letter)["gateway.record"])
	}
	slices.Sort(letters)
	equal(t, "the letters' record names", strings.Join(letters, ","), "shop.Item,shop.Note")

	b.Register(b.Topic+"-Order", validate.Avro, orderV3) // as a serializer does, just before it sends
	wantAnswer(t, send(framed(foreign, "\x02a")), nil, "")
	awaitCounts(t, g, "checkout", "6 4 2 0 0")
}

func TestNativeRecordsFollowARolloutAndFeedItsShadowChecks(t *testing.T) {
	b := newBackend(t)
	v1 := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g := proxyOn(t, b, rolloutConfig("rollout: staged"))
	awaitSchemaID(t, v1, g.Gateway)
	v2 := b.Register(b.Topic+"-value", validate.Avro, orderV2)
	w := g.leader(g.Topic)
	send := func(value string) kmsg.ProduceResponseTopicPartition {
		return w.produce(g.Topic, batchOf([]kmsg.Record{{Value: []byte(value)}}))
	}
	wantAnswer(t, send(framed(v2, "\x00\x02a")), kerr.PolicyViolation, "is registered but not active")
	testenv.Eventually(t, "the candidate is seen to break the producer", func() bool {
		wantAnswer(t, send(framed(v1, "\x02a\x02x")), nil, "")
		candidate := rolloutOf(t, g.Gateway).Candidate
		return candidate != nil && slices.Contains(candidate.Breaking, "checkout")
	})
}

func TestOnlyTheGatewayWritesToItsOwnTopics(t *testing.T) {
	g := startProxied(t, "")
	other := g.Topic + "-unlisted"
	g.CreateTopic(other, 1, nil)
	w, anything := g.leader(other), batchOf([]kmsg.Record{{Value: []byte("anything")}})
	for _, own := range []string{"_TOPIC.state", "_TOPIC.alerts", "TOPIC.dlq", "TOPIC.retry.billing"} {
		wantAnswer(t, w.produce(g.Expand(own), anything), kerr.TopicAuthorizationFailed, "only the gateway")
	}
	wantAnswer(t, w.produce(other, anything), nil, "")
	reload(t, g.Gateway, strings.Replace(g.section, "}", "unlisted_topics: refuse}", 1)+"topics: [{name: TOPIC}]")
	wantAnswer(t, w.produce(other, anything), kerr.PolicyViolation, "does not open topic")
	reload(t, g.Gateway, g.section+"topics: [{name: 'TOPIC*'}]")
	wantAnswer(t, w.produce(other, anything), kerr.NotEnoughReplicas, "is not registered")
	wantAnswer(t, w.produce(g.Topic+"-missing", anything), kerr.UnknownTopicOrPartition, "")
	equal(t, "records stored", len(g.Stored(other)), 1)
}

func TestWithoutAcksARefusalClosesTheConnection(t *testing.T) {
	g := startProxied(t, "")
	w := g.leader(g.Topic)
	for _, text := range []string{sku(1), bad, sku(2)} {
		request := produceRequest(g.Topic, batchOf(g.items(text)))
		request.Acks = 0
		w.send(request)
	}
	w.wantClosed()
	awaitCounts(t, g, "checkout", "1 1 0 0 0")
	testenv.Eventually(t, "the first record is stored", func() bool { return len(g.Stored(g.Topic)) > 0 })
	wantPayloads(t, g.Gateway, sku(1))
}

func TestATransactionAndAConsumerGroupWorkThroughTheProxy(t *testing.T) {
	g := startProxied(t, "")
	var dialled sync.Map
	dial := kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled.Store(address, true)
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	producer := g.franz(dial, kgo.TransactionalID(g.Topic))
	for _, c := range []struct {
		text string
		end  kgo.TransactionEndTry
	}{{sku(1), kgo.TryAbort}, {sku(2), kgo.TryCommit}} {
		if err := errors.Join(producer.BeginTransaction(), produceWith(t, producer, framed(g.id, c.text)), producer.EndTransaction(t.Context(), c.end)); err != nil {
			t.Fatal(err)
		}
	}
	consumer := g.franz(dial, kgo.ConsumerGroup(g.Topic), kgo.ConsumeTopics(g.Topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	read := consumer.PollFetches(ctx).Records()
	if len(read) != 1 || string(read[0].Value) != framed(g.id, sku(2)) {
		t.Fatalf("read %v", read)
	}
	if err := consumer.CommitUncommittedOffsets(ctx); err != nil {
		t.Fatal(err)
	}
	cluster, err := kmsg.NewPtrDescribeClusterRequest().RequestWith(ctx, consumer)
	if err != nil {
		t.Fatal(err)
	}
	for _, broker := range cluster.Brokers {
		dialled.Store(fmt.Sprint(broker.Host, ":", broker.Port), true)
	}
	for _, broker := range g.Brokers {
		if _, leaked := dialled.Load(broker); leaked {
			t.Errorf("a client was told of %s", broker)
		}
	}
}

func TestNativePlaintextIsRefusedForGoodWhereTheSchemaEncrypts(t *testing.T) {
	b := newBackend(t)
	b.CreateTopic(b.Topic+".dlq", 1, nil)
	registerWithRules(t, b, encryptRule)
	g := proxyOn(t, b, deadLettering)
	w, encrypted := g.leader(g.Topic), kmsg.Record{Value: []byte(framed(1, cipherText))}
	wantAnswer(t, w.produce(g.Topic, batchOf([]kmsg.Record{encrypted, {Value: []byte(good)}})), kerr.InvalidRecord, "encrypts fields")
	wantAnswer(t, w.produce(g.Topic, batchOf([]kmsg.Record{encrypted})), nil, "")
	wantPayloads(t, g.Gateway, cipherText)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}
