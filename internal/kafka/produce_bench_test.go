package kafka

import (
	"fmt"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
)

// BenchmarkProduce sets Produce beside kafka-go's Writer with its linger cut to
// a millisecond. An operation is a call of 100 keyed records; the discarding
// broker shares the process, and so counts on both sides.
func BenchmarkProduce(b *testing.B) {
	records, messages := make([]Record, 100), make([]kafkago.Message, 100)
	for i := range records {
		records[i] = Record{Key: fmt.Append(nil, "order-", i), Value: make([]byte, 200), Partition: AnyPartition}
		messages[i] = kafkago.Message{Key: records[i].Key, Value: records[i].Value}
	}
	run := func(b *testing.B, call func() error) {
		check(b, call())
		b.ReportAllocs()
		b.SetParallelism(32)
		b.ResetTimer()
		b.RunParallel(func(loop *testing.PB) {
			for loop.Next() {
				if err := call(); err != nil {
					b.Error(err)
				}
			}
		})
	}
	for _, partitions := range []int{3, 100} {
		b.Run(fmt.Sprintf("partitions=%d/client=broker", partitions), func(b *testing.B) {
			cluster := fakeCluster(b, kfake.NumBrokers(1), kfake.BlackholeProduce())
			topic, client := cluster.topic(partitions), cluster.client(Config{})
			run(b, func() error {
				receipts, err := client.Produce(b.Context(), topic, Murmur2, records)
				if err != nil {
					return err
				}
				return receipts[len(receipts)-1].Err
			})
		})
		b.Run(fmt.Sprintf("partitions=%d/client=Writer", partitions), func(b *testing.B) {
			cluster := fakeCluster(b, kfake.NumBrokers(1), kfake.BlackholeProduce())
			transport := new(kafkago.Transport)
			defer transport.CloseIdleConnections()
			writer := &kafkago.Writer{
				Addr: kafkago.TCP(cluster.brokers...), Topic: cluster.topic(partitions), Transport: transport,
				Balancer: kafkago.Murmur2Balancer{}, RequiredAcks: kafkago.RequireAll, BatchSize: 1000, BatchTimeout: time.Millisecond,
			}
			defer writer.Close()
			run(b, func() error { return writer.WriteMessages(b.Context(), messages...) })
		})
	}
}
