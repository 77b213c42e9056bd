package kafka

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"schemagate/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.RaiseParallel()
	goleak.VerifyTestMain(m)
}

// patient is a delivery timeout that a busy machine does not reach.
const patient = time.Minute

// testCluster is a cluster, with franz-go as an independent witness.
type testCluster struct {
	t       testing.TB
	brokers []string
	fake    *kfake.Cluster // nil on Apache Kafka
	witness *kgo.Client
	admin   *kadm.Client
}

// anyCluster is Apache Kafka if there is one, and else three fake brokers.
func anyCluster(t testing.TB) *testCluster {
	if brokers := testenv.ApacheKafka(); brokers != nil {
		return attach(t, brokers, nil)
	}
	return fakeCluster(t)
}

func fakeCluster(t testing.TB, options ...kfake.Opt) *testCluster {
	testenv.SkipOnApacheKafka(t)
	fake, err := kfake.NewCluster(options...)
	check(t, err)
	t.Cleanup(fake.Close)
	return attach(t, fake.ListenAddrs(), fake)
}

func attach(t testing.TB, brokers []string, fake *kfake.Cluster) *testCluster {
	c := &testCluster{t: t, brokers: brokers, fake: fake}
	c.witness = c.franz()
	c.admin = kadm.NewClient(c.witness)
	return c
}

func (c *testCluster) franz(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.brokers...), kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchMaxWait(100 * time.Millisecond),
	}, options...)...)
	check(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *testCluster) client(config Config) *Client {
	config.Brokers, config.DeliveryTimeout = c.brokers, cmp.Or(config.DeliveryTimeout, patient)
	client, err := New(config)
	check(c.t, err)
	c.t.Cleanup(client.Close)
	// A test with its own network counts and scripts each request, so a follower that is slow on
	// a busy machine must not cause another.
	if config.dial != nil && c.fake == nil {
		client.producer.quickWait = patient
	}
	return client
}

func uniqueName() string { return "broker-test-" + rand.Text()[:12] }

// topic creates a topic with configs given as name=value.
func (c *testCluster) topic(partitions int, configs ...string) string {
	c.t.Helper()
	spec := TopicSpec{Name: uniqueName(), Partitions: partitions, Configs: map[string]string{}}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		spec.Configs[name] = value
	}
	creator := c.client(Config{})
	defer creator.Close()
	check(c.t, creator.EnsureTopic(c.t.Context(), spec))
	c.awaitPartitions(spec.Name, partitions)
	return spec.Name
}

// awaitPartitions waits until every broker has heard of a topic's partitions.
func (c *testCluster) awaitPartitions(topic string, partitions int) {
	for _, address := range c.brokers {
		testenv.Eventually(c.t, "every broker knows the topic", func() bool {
			client := must(New(Config{Brokers: []string{address}}))
			defer client.Close()
			described, _ := client.Topic(c.t.Context(), topic)
			return len(described.Partitions) == partitions
		})
	}
}

// stored returns each partition's records, as franz-go reads them.
func (c *testCluster) stored(topic string) map[int][]*kgo.Record {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patient)
	defer cancel()
	var ends kadm.ListedOffsets
	testenv.Eventually(c.t, "the end offsets are listed", func() bool {
		var err error
		ends, err = c.admin.ListEndOffsets(ctx, topic)
		return err == nil && ends.Error() == nil
	})
	consumer := c.franz(kgo.ConsumeTopics(topic))
	defer consumer.Close()
	records := map[int][]*kgo.Record{}
	for id, end := range ends[topic] {
		for p := int(id); end.Offset > 0 && (len(records[p]) == 0 || records[p][len(records[p])-1].Offset+1 < end.Offset); {
			fetches := consumer.PollFetches(ctx)
			check(c.t, fetches.Err())
			for _, record := range fetches.Records() {
				records[int(record.Partition)] = append(records[int(record.Partition)], record)
			}
		}
	}
	return records
}

// wantValues checks the whole of a topic's first partition.
func (c *testCluster) wantValues(topic string, want ...string) {
	c.t.Helper()
	var got []string
	for _, record := range c.stored(topic)[0] {
		got = append(got, string(record.Value))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Errorf("the partition holds %.40q, want %.40q", got, want)
	}
}

// values makes keyed records for partition 0.
func values(texts ...string) []Record {
	records := make([]Record, len(texts))
	for i, text := range texts {
		records[i] = Record{Key: []byte("k"), Value: []byte(text)}
	}
	return records
}

// produceLater starts a call, and returns a function that waits for its end.
func produceLater(t testing.TB, client *Client, topic string, records []Record) func() []Receipt {
	var receipts []Receipt
	var err error
	var call sync.WaitGroup
	call.Go(func() { receipts, err = client.Produce(t.Context(), topic, Murmur2, records) })
	return func() []Receipt {
		t.Helper()
		call.Wait()
		check(t, err)
		return receipts
	}
}

// produceAll fails the test unless every record is written.
func produceAll(t testing.TB, client *Client, topic string, records []Record) []Receipt {
	t.Helper()
	receipts := produceLater(t, client, topic, records)()
	for i, receipt := range receipts {
		if receipt.Outcome != Written || receipt.Err != nil {
			t.Fatalf("record %d is %v: %v", i, receipt.Outcome, receipt.Err)
		}
	}
	return receipts
}

// awaitQueued waits until so many calls have records in a first partition.
func awaitQueued(t testing.TB, client *Client, topic string, calls int) {
	t.Helper()
	testenv.Eventually(t, "the calls are queued", func() bool {
		client.producer.mu.Lock()
		defer client.producer.mu.Unlock()
		queues := client.producer.topics[topic]
		return queues != nil && len(queues.partitions[0].queue) >= calls
	})
}

func wantOutcomes(t testing.TB, receipts []Receipt, want ...Outcome) {
	t.Helper()
	if len(receipts) != len(want) {
		t.Fatalf("got %d receipts, want %d", len(receipts), len(want))
	}
	for i, receipt := range receipts {
		if receipt.Outcome != want[i] || (receipt.Err == nil) != (want[i] == Written) {
			t.Fatalf("record %d is %v (%v), want %v", i, receipt.Outcome, receipt.Err, want[i])
		}
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func wantRefusal(t testing.TB, err error, words string) *RefusedError {
	t.Helper()
	refusal, ok := errors.AsType[*RefusedError](err)
	if !ok || !strings.Contains(refusal.Reason, words) {
		t.Fatalf("got the error %v, want a refusal that says %q", err, words)
	}
	return refusal
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// logBook collects a client's log.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) count(words string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), words)
}
