package main

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"schemagate/internal/dev/devregistry"
	"schemagate/loadtest/internal/orders"
	"schemagate/validate"
)

const partitions = 6

var codecs = map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()}

// fill writes the workload's orders over and over, with keys. Call remove even after an error.
func (o options) fill(ctx context.Context, registry *devregistry.Server, topic string, source validate.Source) (remove func() error, _ error) {
	remove = func() error { return nil }
	codec, known := codecs[o.compression]
	if !known {
		return remove, fmt.Errorf("-compression cannot be %q", o.compression)
	}
	values, err := orders.Register(registry, topic, source)
	if err != nil {
		return remove, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(o.brokers, ",")...), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(codec))
	if err != nil {
		return remove, err
	}
	remove = func() error {
		defer client.Close()
		_, err := kadm.NewClient(client).DeleteTopic(context.WithoutCancel(ctx), topic)
		return err
	}
	if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return remove, err
	}
	var failure atomic.Pointer[error]
	for i := 0; i < o.records && failure.Load() == nil; i++ {
		client.Produce(ctx, &kgo.Record{Key: fmt.Appendf(nil, "order-%d", i), Value: values[i%len(values)]}, func(_ *kgo.Record, err error) {
			if err != nil {
				failure.Store(&err)
			}
		})
	}
	if err := client.Flush(ctx); err != nil || failure.Load() == nil {
		return remove, err
	}
	return remove, *failure.Load()
}

// consumers read so many committed records with a client's default settings, and do nothing with them.
var consumers = map[string]func(ctx context.Context, brokers []string, topic string, records int) error{
	"franz-go": func(ctx context.Context, brokers []string, topic string, records int) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		if err != nil {
			return err
		}
		defer client.Close()
		for records > 0 && err == nil {
			fetches := client.PollFetches(ctx)
			records, err = records-fetches.NumRecords(), fetches.Err()
		}
		return err
	},
	"kafka-go": func(ctx context.Context, brokers []string, topic string, _ int) error {
		var reading errgroup.Group
		for partition := range partitions {
			reading.Go(func() error {
				reader := kafkago.NewReader(kafkago.ReaderConfig{Brokers: brokers, Topic: topic, Partition: partition, IsolationLevel: kafkago.ReadCommitted})
				for { // It is not closed, since that would wait for a fetch, and the process ends.
					if message, err := reader.FetchMessage(ctx); err != nil || message.Offset+1 == message.HighWaterMark {
						return err
					}
				}
			})
		}
		return reading.Wait()
	},
}
