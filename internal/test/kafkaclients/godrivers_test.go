package kafkaclients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// inProcess is what the drivers of Go's libraries share.
type inProcess struct {
	t   *testing.T
	ctx context.Context
	log io.Writer
}

func newInProcess(t *testing.T, log io.Writer) inProcess {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return inProcess{t, ctx, log}
}

func (p inProcess) dial(ctx context.Context, network, address string) (net.Conn, error) {
	fmt.Fprintln(p.log, "connecting to", address)
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Dial is for sarama.
func (p inProcess) Dial(network, address string) (net.Conn, error) {
	return p.dial(p.ctx, network, address)
}

func (inProcess) commit() (bool, error) { return false, errors.ErrUnsupported }

func outcomeOf(offset int64, err error) outcome {
	if err != nil {
		return outcome{Error: err.Error()}
	}
	return outcome{Offset: offset}
}

type franzGo struct {
	inProcess
	producer     *kgo.Client
	needsToBegin bool
}

func startFranzGo(t *testing.T, log io.Writer) driver {
	return &franzGo{inProcess: newInProcess(t, log)}
}

func (f *franzGo) open(s producerSettings) (err error) {
	codec := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[s.Codec]
	options := []kgo.Opt{
		kgo.SeedBrokers(s.Bootstrap), kgo.Dialer(f.dial), kgo.ClientID(s.ClientID), kgo.DefaultProduceTopic(s.Topic),
		kgo.ProducerBatchCompression(codec), kgo.ManualFlushing(), kgo.MetadataMinAge(100 * time.Millisecond),
	}
	if s.BatchRecords == 1 {
		options = append(options, kgo.ProducerBatchMaxBytes(2*noteBytes))
	}
	if s.Mode == plain {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if s.Mode == transactional {
		options = append(options, kgo.TransactionalID(s.ClientID))
	}
	f.needsToBegin = s.Mode == transactional
	if f.producer, err = kgo.NewClient(options...); err == nil {
		f.t.Cleanup(f.producer.Close)
	}
	return err
}

func (f *franzGo) send(records []record) ([]outcome, error) {
	if f.needsToBegin {
		if err := f.producer.BeginTransaction(); err != nil {
			return nil, err
		}
		f.needsToBegin = false
	}
	outcomes := make([]outcome, len(records))
	for i, r := range records {
		f.producer.Produce(f.ctx, &kgo.Record{Value: r.Framed}, func(sent *kgo.Record, err error) { outcomes[i] = outcomeOf(sent.Offset, err) })
	}
	return outcomes, f.producer.Flush(f.ctx)
}

func (f *franzGo) commit() (bool, error) {
	f.needsToBegin = true
	if f.producer.EndTransaction(f.ctx, kgo.TryCommit) == nil {
		return true, nil
	}
	return false, f.producer.EndTransaction(f.ctx, kgo.TryAbort)
}

func (f *franzGo) consume(s groupSettings) (values [][]byte, _ error) {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(s.Bootstrap), kgo.Dialer(f.dial), kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Topics...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	for len(values) < s.Records {
		fetches := consumer.PollFetches(f.ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, r.Value) })
	}
	return values, consumer.CommitUncommittedOffsets(f.ctx)
}

type kafkaGo struct {
	inProcess
	writer *kafka.Writer
}

func startKafkaGo(t *testing.T, log io.Writer) driver {
	return &kafkaGo{inProcess: newInProcess(t, log)}
}

func (k *kafkaGo) open(s producerSettings) error {
	transport := &kafka.Transport{Dial: k.dial, ClientID: s.ClientID, MetadataTopics: []string{s.Topic}}
	writer := &kafka.Writer{Addr: kafka.TCP(s.Bootstrap), Transport: transport, Topic: s.Topic, BatchSize: s.BatchRecords, BatchTimeout: time.Minute}
	writer.Completion = func(messages []kafka.Message, err error) {
		for _, message := range messages {
			*message.WriterData.(*outcome) = outcomeOf(message.Offset, err)
		}
	}
	if s.Mode != byDefault {
		writer.RequiredAcks = kafka.RequireAll
	}
	k.t.Cleanup(func() {
		_ = writer.Close()
		transport.CloseIdleConnections()
	})
	k.writer = writer
	return writer.Compression.UnmarshalText([]byte(s.Codec))
}

func (k *kafkaGo) send(records []record) ([]outcome, error) {
	outcomes, messages := make([]outcome, len(records)), make([]kafka.Message, len(records))
	for i, r := range records {
		messages[i] = kafka.Message{Value: r.Framed, WriterData: &outcomes[i]}
	}
	if err := k.writer.WriteMessages(k.ctx, messages...); err != nil && !errors.As(err, new(kafka.WriteErrors)) {
		return nil, err
	}
	return outcomes, nil
}

func (k *kafkaGo) consume(s groupSettings) (values [][]byte, _ error) {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: []string{s.Bootstrap}, Dialer: &kafka.Dialer{DialFunc: k.dial}, GroupID: s.Group, GroupTopics: s.Topics,
		IsolationLevel: kafka.ReadCommitted, MaxWait: time.Second, JoinGroupBackoff: 100 * time.Millisecond,
	})
	defer reader.Close()
	for len(values) < s.Records {
		message, err := reader.ReadMessage(k.ctx) // It commits too.
		if err != nil {
			return nil, err
		}
		values = append(values, message.Value)
	}
	return values, nil
}

type saramaGo struct {
	inProcess
	producer sarama.SyncProducer
	topic    string
}

func startSarama(t *testing.T, log io.Writer) driver {
	return &saramaGo{inProcess: newInProcess(t, log)}
}

func (d *saramaGo) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, d.inProcess
	return config
}

func (d *saramaGo) open(s producerSettings) (err error) {
	config := d.config()
	config.ClientID, config.Producer.Return.Successes = s.ClientID, true
	config.Producer.Retry.Max = 100 // The default of 3 does not outlast an outage.
	config.Producer.Flush.Messages, config.Producer.Flush.MaxMessages, config.Producer.Flush.Frequency = s.BatchRecords, s.BatchRecords, time.Minute
	if s.Mode != byDefault {
		config.Producer.RequiredAcks = sarama.WaitForAll
	}
	if s.Mode == idempotent {
		config.Producer.Idempotent, config.Net.MaxOpenRequests = true, 1
	}
	if err := config.Producer.Compression.UnmarshalText([]byte(s.Codec)); err != nil {
		return err
	}
	producer, err := sarama.NewSyncProducer([]string{s.Bootstrap}, config)
	if err == nil {
		d.t.Cleanup(func() { _ = producer.Close() })
	}
	d.producer, d.topic = producer, s.Topic
	return err
}

func (d *saramaGo) send(records []record) (outcomes []outcome, _ error) {
	var messages []*sarama.ProducerMessage
	for _, r := range records {
		messages = append(messages, &sarama.ProducerMessage{Topic: d.topic, Value: sarama.ByteEncoder(r.Framed)})
	}
	var failures sarama.ProducerErrors
	if err := d.producer.SendMessages(messages); err != nil && !errors.As(err, &failures) {
		return nil, err
	}
	for _, message := range messages {
		outcomes = append(outcomes, outcome{Offset: message.Offset})
	}
	for _, failure := range failures {
		outcomes[slices.Index(messages, failure.Msg)] = outcomeOf(0, failure.Err)
	}
	return outcomes, nil
}

func (d *saramaGo) consume(s groupSettings) (values [][]byte, _ error) {
	config := d.config()
	config.Consumer.Offsets.Initial, config.Consumer.IsolationLevel = sarama.OffsetOldest, sarama.ReadCommitted
	group, err := sarama.NewConsumerGroup([]string{s.Bootstrap}, s.Group, config)
	if err != nil {
		return nil, err
	}
	defer group.Close()
	read, ended := make(saramaHandler, s.Records), make(chan error, 1)
	go func() { ended <- group.Consume(d.ctx, s.Topics, read) }()
	for len(values) < s.Records {
		select {
		case value := <-read:
			values = append(values, value)
		case err := <-ended:
			return values, err
		}
	}
	return values, nil
}

type saramaHandler chan []byte

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (h saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		session.MarkMessage(message, "")
		h <- message.Value
	}
	return nil
}
