package e2e

import (
	"bufio"
	"context"
	endian "encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// proxied is a gateway with kafka_proxy.
type proxied struct {
	*gatewaytest.Gateway
	t *testing.T
	// section is its kafka_proxy, which a reload must repeat. id is that of itemJSON, if startProxied registered it.
	section string
	id      int
}

// startProxied has one topic of three partitions, whose schema is itemJSON.
func startProxied(t *testing.T, topicSettings string, more ...string) proxied {
	t.Helper()
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := proxyOn(t, b, fmt.Sprintf("topics: [{name: TOPIC, %s}]\n%s", topicSettings, lines(more...)))
	g.id = id
	return g
}

func proxyOn(t *testing.T, b *gatewaytest.Backend, settings string) proxied {
	t.Helper()
	section := gatewaytest.KafkaProxy()
	g := proxied{Gateway: b.Start(section + settings), t: t, section: section}
	waitForReadiness(t, g.Gateway, 200)
	return g
}

// items returns a record for each JSON text, with the schema's id before it.
func (g proxied) items(texts ...string) (records []kmsg.Record) {
	for _, text := range texts {
		records = append(records, kmsg.Record{Value: []byte(framed(g.id, text))})
	}
	return records
}

// franz returns a client that knows only the proxy.
func (g proxied) franz(options ...kgo.Opt) *kgo.Client {
	g.t.Helper()
	usual := []kgo.Opt{kgo.SeedBrokers(g.KafkaAddress), kgo.DefaultProduceTopic(g.Topic), kgo.MetadataMinAge(20 * time.Millisecond), kgo.ClientID("checkout")}
	client, err := kgo.NewClient(append(usual, options...)...)
	if err != nil {
		g.t.Fatal(err)
	}
	g.t.Cleanup(client.Close)
	return client
}

// produceWith sends values, and returns the first error.
func produceWith(t *testing.T, client *kgo.Client, values ...string) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Value: []byte(value)})
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

// wire is one connection, on which a test says exactly what is sent.
type wire struct {
	net.Conn
	t           *testing.T
	reader      *bufio.Reader
	clientID    string
	correlation int32
}

func dialWire(t *testing.T, address string) *wire {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	return &wire{Conn: socket, t: t, reader: bufio.NewReader(socket), clientID: "checkout"}
}

// leader connects to the proxy's address for the leader of a topic's partition 0.
func (g proxied) leader(topic string) *wire {
	g.t.Helper()
	var address string
	testenv.Eventually(g.t, "the partition has a leader", func() bool {
		bootstrap := dialWire(g.t, g.KafkaAddress)
		defer bootstrap.Close()
		metadata := bootstrap.ask(&kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}).(*kmsg.MetadataResponse)
		for _, partition := range metadata.Topics[0].Partitions {
			for _, broker := range metadata.Brokers {
				if partition.Partition == 0 && broker.NodeID == partition.Leader {
					address = fmt.Sprint(broker.Host, ":", broker.Port)
				}
			}
		}
		return address != ""
	})
	return dialWire(g.t, address)
}

func (w *wire) frame(request kmsg.Request) []byte {
	w.correlation++
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(w.clientID)).AppendRequest(nil, request, w.correlation)
}

// send ignores errors, since the proxy may close the connection at any byte.
func (w *wire) send(requests ...kmsg.Request) {
	var frames []byte
	for _, request := range requests {
		frames = append(frames, w.frame(request)...)
	}
	_, _ = w.Write(frames)
}

func (w *wire) receive(request kmsg.Request) kmsg.Response {
	w.t.Helper()
	var size uint32
	err := endian.Read(w.reader, endian.BigEndian, &size)
	frame := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(w.reader, frame)
	}
	answer, head := request.ResponseKind(), 4
	if answer.IsFlexible() && answer.Key() != kmsg.ApiVersions.Int16() {
		head++
	}
	if err == nil {
		err = answer.ReadFrom(frame[head:])
	}
	if err != nil {
		w.t.Fatalf("no answer to %s: %v", kmsg.NameForKey(request.Key()), err)
	}
	return answer
}

func (w *wire) ask(request kmsg.Request) kmsg.Response {
	w.t.Helper()
	w.send(request)
	return w.receive(request)
}

// produce sends one batch to partition 0.
func (w *wire) produce(topic string, batch []byte) kmsg.ProduceResponseTopicPartition {
	w.t.Helper()
	return w.ask(produceRequest(topic, batch)).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
}

func (w *wire) wantClosed() {
	w.t.Helper()
	if _, err := w.reader.ReadByte(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		w.t.Fatalf("the connection is still open: %v", err)
	}
}

// produceRequest has the batches for partitions 0, 1 and so on.
func produceRequest(topic string, batches ...[]byte) *kmsg.ProduceRequest {
	request := &kmsg.ProduceRequest{Version: 11, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{Topic: topic}}}
	for i, batch := range batches {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: batch})
	}
	return request
}

// batchOf makes a batch with no producer id. Each change is applied before the checksum.
func batchOf(records []kmsg.Record, changes ...func(*kmsg.RecordBatch)) []byte {
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Magic: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, FirstTimestamp: now, MaxTimestamp: now + int64(len(records)-1),
		NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
	}
	for i, record := range records {
		record.OffsetDelta, record.TimestampDelta64 = int32(i), int64(i)
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	for _, change := range changes {
		change(&batch)
	}
	batch.Length = int32(49 + len(batch.Records))
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch.AppendTo(nil)
}

func sequenced(producerID int64, first int32) func(*kmsg.RecordBatch) {
	return func(b *kmsg.RecordBatch) { b.ProducerID, b.ProducerEpoch, b.FirstSequence = producerID, 0, first }
}

func (g proxied) newProducerID() (id int64) {
	testenv.Eventually(g.t, "Kafka gives a producer id", func() bool {
		answer, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(g.t.Context(), g.franz())
		if err != nil || answer.ErrorCode != 0 {
			return false
		}
		id = answer.ProducerID
		return true
	})
	return id
}

// wantAnswer takes nil for a success.
func wantAnswer(t *testing.T, got kmsg.ProduceResponseTopicPartition, want error, saying string) {
	t.Helper()
	message := ""
	if got.ErrorMessage != nil {
		message = *got.ErrorMessage
	}
	if err := kerr.ErrorForCode(got.ErrorCode); !errors.Is(err, want) || !strings.Contains(message, saying) {
		t.Fatalf("got %v, saying %q\nwant %v, saying %q", err, message, want, saying)
	}
}

// awaitCounts waits for a producer's accepted, rejected, dead-lettered, dropped and observed records.
func awaitCounts(t *testing.T, g proxied, producer, want string) {
	t.Helper()
	got := ""
	defer func() { equal(t, "the counts", got, want) }()
	testenv.Eventually(t, "the report has "+want, func() bool {
		r := fleetReport(t, g.Gateway, "producer="+producer)
		got = fmt.Sprint(r.Accepted, r.Rejected, r.DeadLettered, r.Dropped, r.Observed)
		return got == want
	})
}
