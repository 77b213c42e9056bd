package kafka

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/testenv"
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// awkwardRecords are nil and empty in every place, and out of order in time.
func awkwardRecords() []Record {
	now := time.UnixMilli(time.Now().UnixMilli())
	return []Record{
		{Key: []byte("k"), Value: bytes.Repeat([]byte("squeeze me "), 20_000), Time: now},
		{Key: nil, Value: []byte{}, Time: now.Add(-time.Hour)},
		{Key: []byte{}, Value: nil, Time: now.Add(time.Minute)},
		{Value: []byte{0, 255}, Time: time.UnixMilli(0), Headers: []Header{
			{Key: "nil", Value: nil}, {Key: "empty", Value: []byte{}}, {Key: "twice", Value: []byte("1")}, {Key: "twice", Value: []byte("2")}, {Key: "", Value: []byte("é")},
		}},
	}
}

func fromFranz(record *kgo.Record) Record {
	converted := Record{Key: record.Key, Value: record.Value, Partition: int(record.Partition), Time: time.UnixMilli(record.Timestamp.UnixMilli())}
	for _, header := range record.Headers {
		converted.Headers = append(converted.Headers, Header(header))
	}
	return converted
}

func TestRecordsArriveAsGivenUnderEveryCodec(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	for code, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		topic, records := cluster.topic(1, "retention.ms=-1"), awkwardRecords()
		receipts := produceAll(t, cluster.client(Config{Compression: name}), topic, records)
		stored := cluster.stored(topic)[0]
		if len(stored) != len(records) {
			t.Fatalf("%s: %d records are stored", name, len(stored))
		}
		for i, record := range stored {
			if !reflect.DeepEqual(fromFranz(record), records[i]) {
				t.Errorf("%s: record %d came back as %.200s", name, i, fmt.Sprintf("%#v", fromFranz(record)))
			}
			if receipts[i].Offset != record.Offset || !receipts[i].Time.Equal(record.Timestamp) {
				t.Errorf("%s: receipt %d is %+v", name, i, receipts[i])
			}
			if got := int(record.Attrs.CompressionType()); got != code {
				t.Errorf("%s: the batch has compression type %d", name, got)
			}
		}
	}
}

func TestReceiptsHaveTheStoredTime(t *testing.T) {
	cluster := anyCluster(t)
	for _, kind := range []string{"CreateTime", "LogAppendTime"} {
		topic, before := cluster.topic(1, "message.timestamp.type="+kind), time.Now().Truncate(time.Millisecond)
		receipts := produceAll(t, cluster.client(Config{}), topic, []Record{{}, {Time: before.Add(time.Minute)}})
		for i, record := range cluster.stored(topic)[0] {
			if !receipts[i].Time.Equal(record.Timestamp) || record.Timestamp.Before(before) {
				t.Errorf("%s: the receipt says %v and the record %v", kind, receipts[i].Time, record.Timestamp)
			}
		}
	}
}

func TestReceiptsOfAResentBatchHaveTheStoredTime(t *testing.T) {
	cluster, network := anyCluster(t), newNetwork(t)
	topic, now := cluster.topic(1), time.Now()
	network.set(func() fate { network.always(deliver); return loseAck })
	receipts := produceAll(t, cluster.client(Config{dial: network.dial}), topic, []Record{{Time: now.Add(-time.Minute)}, {Time: now}})
	for i, record := range cluster.stored(topic)[0] {
		if !receipts[i].Time.Equal(record.Timestamp) {
			t.Errorf("the receipt says %v and the record %v", receipts[i].Time, record.Timestamp)
		}
	}
}

func TestALargeCallIsSplitUnderKafkasLimit(t *testing.T) {
	cluster := anyCluster(t)
	network := newNetwork(t)
	topic, client := cluster.topic(1), cluster.client(Config{dial: network.dial})
	var texts []string
	for _, size := range []int{400_000, 400_000, 400_000, 1_020_000, 10} {
		texts = append(texts, strings.Repeat(fmt.Sprint(len(texts)), size))
	}
	produceAll(t, client, topic, values(texts...))
	cluster.wantValues(topic, texts...)
	if got := network.requests.Load(); got != 4 {
		t.Errorf("took %d requests, want 4", got)
	}
}

func TestWhatArrivesMeanwhileFormsTheNextBatch(t *testing.T) {
	cluster := anyCluster(t)
	network := newNetwork(t)
	topic, client := cluster.topic(1), cluster.client(Config{dial: network.dial})
	arrived, release := network.hold()
	calls := []func() []Receipt{produceLater(t, client, topic, values("first"))}
	<-arrived
	for range 20 {
		calls = append(calls, produceLater(t, client, topic, values("later")))
	}
	awaitQueued(t, client, topic, len(calls))
	release()
	offsets := map[int64]bool{}
	for _, call := range calls {
		wantOutcomes(t, call(), Written)
		offsets[call()[0].Offset] = true
	}
	if got := network.requests.Load(); got != 2 || len(offsets) != len(calls) {
		t.Errorf("took %d requests for %d offsets, want 2 for %d", got, len(offsets), len(calls))
	}
}

func TestRequestsInFlightAreCappedAndShared(t *testing.T) {
	cluster := fakeCluster(t, kfake.NumBrokers(1))
	network := newNetwork(t)
	const partitions = 20
	topic, client := cluster.topic(partitions), cluster.client(Config{dial: network.dial})
	var everywhere []Record
	for id := range partitions {
		everywhere = append(everywhere, Record{Partition: id})
	}
	produceAll(t, client, topic, everywhere)

	network.requests.Store(0)
	arrived, release := network.hold()
	var calls []func() []Receipt
	for id := range maxSenders {
		calls = append(calls, produceLater(t, client, topic, everywhere[partitions-1-id:][:1]))
		<-arrived
	}
	calls = append(calls, produceLater(t, client, topic, everywhere[:partitions-maxSenders]))
	awaitQueued(t, client, topic, 1)
	if got := network.requests.Load(); got != maxSenders {
		t.Errorf("%d requests are in flight", got)
	}
	release()
	for _, call := range calls {
		wantOutcomes(t, call()[:1], Written)
	}
	if got := network.requests.Load(); got != maxSenders+1 {
		t.Errorf("the waiting partitions took %d requests, want 1", got-maxSenders)
	}
}

func TestKeylessRecordsStickForACallAndThenMoveOn(t *testing.T) {
	cluster := anyCluster(t)
	topic, client := cluster.topic(3), cluster.client(Config{})
	keyless := Record{Partition: AnyPartition}
	used := map[int]bool{}
	for range 3 {
		receipts := produceAll(t, client, topic, []Record{keyless, keyless, keyless})
		for _, receipt := range receipts {
			if receipt.Partition != receipts[0].Partition {
				t.Errorf("one call's records were spread: %+v", receipts)
			}
		}
		used[receipts[0].Partition] = true
	}
	if len(used) != 3 {
		t.Errorf("three calls used the partitions %v", used)
	}
}

func TestKeylessRecordsAvoidPartitionsInTrouble(t *testing.T) {
	now := time.Now()
	topic := &topicQueues{partitions: []*partition{
		{}, {busy: true, waitingSince: now, failures: 1}, {busy: true, waitingSince: now.Add(-time.Second)}, {busy: true, waitingSince: now},
	}}
	for _, test := range []struct {
		leaders []string
		want    int
	}{{[]string{"", "b", "b", "b"}, 3}, {[]string{"", "b", "b", ""}, 1}, {[]string{"", "", "", ""}, 0}} {
		topic.sticky = 0
		if got := topic.pickKeyless(&layout{leaders: test.leaders}, now); got != test.want {
			t.Errorf("with the leaders %q, picked %d, want %d", test.leaders, got, test.want)
		}
	}
}

func TestAFullQueueRefusesAtOnceAndRecovers(t *testing.T) {
	cluster := anyCluster(t)
	network := newNetwork(t)
	topic, client := cluster.topic(1), cluster.client(Config{QueueBytes: 1000, dial: network.dial})
	arrived, release := network.hold()
	overSized := strings.Repeat("x", 2000)
	first := produceLater(t, client, topic, values(overSized))
	<-arrived
	_, err := client.Produce(t.Context(), topic, Murmur2, values("refused"))
	wantError(t, err, ErrQueueFull)
	release()
	wantOutcomes(t, first(), Written)
	produceAll(t, client, topic, values("after"))
	cluster.wantValues(topic, overSized, "after")
}

func TestBadCallsQueueNothing(t *testing.T) {
	cluster := anyCluster(t)
	topic, client := cluster.topic(2), cluster.client(Config{})
	for _, name := range []string{uniqueName(), "", "no/such", "..", strings.Repeat("n", 40_000)} {
		_, err := client.Produce(t.Context(), name, Murmur2, values("v"))
		wantError(t, err, ErrUnknownTopic)
	}
	for _, partition := range []int{2, -2, 1 << 30} {
		_, err := client.Produce(t.Context(), topic, Murmur2, []Record{{}, {Partition: partition}})
		wantError(t, err, ErrUnknownPartition)
	}
	if _, err := client.Produce(t.Context(), topic, "fnv", values("v")); err == nil {
		t.Error("an unknown partitioner passed")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := client.Produce(cancelled, topic, Murmur2, values("v"))
	wantError(t, err, context.Canceled)
	produceAll(t, client, topic, nil)
	cluster.wantValues(topic)
}

func TestAddedPartitionsArePickedUp(t *testing.T) {
	cluster := anyCluster(t)
	topic := cluster.topic(1)
	byName, byClock := cluster.client(Config{refreshEvery: time.Hour}), cluster.client(Config{refreshEvery: 50 * time.Millisecond})
	produceAll(t, byName, topic, values("v"))
	produceAll(t, byClock, topic, values("v"))
	check(t, must(cluster.admin.UpdatePartitions(t.Context(), 4, topic)).Error())
	cluster.awaitPartitions(topic, 4)

	produceAll(t, byName, topic, []Record{{Partition: 3}})
	testenv.Eventually(t, "keyless records reach a new partition", func() bool {
		return produceAll(t, byClock, topic, []Record{{Partition: AnyPartition}})[0].Partition > 0
	})
}

func TestADeletedTopicIsReportedAndCanComeBack(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	produceAll(t, client, topic, values("old"))
	must(cluster.admin.DeleteTopic(t.Context(), topic))
	cluster.awaitPartitions(topic, 0)
	receipts, err := client.Produce(t.Context(), topic, Murmur2, values("lost"))
	if err == nil {
		wantOutcomes(t, receipts, NotWritten)
		err = receipts[0].Err
	}
	wantError(t, err, ErrUnknownTopic)

	check(t, client.EnsureTopic(t.Context(), TopicSpec{Name: topic, Partitions: 1}))
	produceAll(t, client, topic, values("new"))
	attach(t, cluster.brokers, nil).wantValues(topic, "new")
}

func TestCloseWaitsForWritesAndEndsReads(t *testing.T) {
	cluster := anyCluster(t)
	network := newNetwork(t)
	topic, client := cluster.topic(1), cluster.client(Config{dial: network.dial})
	arrived, release := network.hold()
	call := produceLater(t, client, topic, values("in flight"))
	<-arrived
	closed := make(chan struct{})
	go func() { client.Close(); close(closed) }()
	testenv.Eventually(t, "the client is closing", func() bool {
		client.producer.mu.Lock()
		defer client.producer.mu.Unlock()
		return client.producer.closed
	})
	_, err := client.Produce(t.Context(), topic, Murmur2, values("late"))
	wantError(t, err, ErrClosed)
	release()
	wantOutcomes(t, call(), Written)
	<-closed
	wantError(t, client.Ping(t.Context()), ErrClosed)

	reader, read := cluster.client(Config{}), make(chan error)
	must(reader.Fetch(t.Context(), topic, 0, 0, 1, 0))
	go func() { _, err := reader.Fetch(t.Context(), topic, 0, 1, 1, time.Hour); read <- err }()
	testenv.Eventually(t, "the read has begun", func() bool {
		idle := reader.fetches.TryAcquire(maxFetches)
		if idle {
			reader.fetches.Release(maxFetches)
		}
		return !idle
	})
	reader.Close()
	wantError(t, <-read, ErrClosed)
}

func TestBadConfigsAreNamed(t *testing.T) {
	for words, config := range map[string]Config{
		"no Kafka brokers": {},
		"host:port":        {Brokers: []string{"localhost"}},
		`"brotli"`:         {Brokers: []string{"127.0.0.1:1"}, Compression: "brotli"},
		"negative":         {Brokers: []string{"127.0.0.1:1"}, QueueBytes: -1},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error that says %s", err, words)
		}
	}
}
