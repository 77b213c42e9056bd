// Package discard is a Kafka broker that counts records and throws them away,
// so that a load test measures the server in front of it and not a disk.
//
// It answers produce requests itself, and leaves all else to kfake: metadata,
// groups, and the topics that it is not asked to discard, which are kept.
package discard

import (
	"encoding/json"
	"hash/crc32"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Counts holds how many records were taken, by topic and partition. Each count
// is also that partition's next offset.
type Counts map[string]map[int32]int64

// Broker is a running broker. As an http.Handler it gives its Counts in JSON.
type Broker struct {
	// TakesCompressed is for a test that compresses on purpose.
	TakesCompressed atomic.Bool

	front    net.Listener
	network  kfake.VirtualNetwork // how relays reach kfake, inside the process
	cluster  *kfake.Cluster
	discards func(topic string) bool

	mu     sync.Mutex
	counts Counts
}

// Start listens on address, which must be on 127.0.0.1, and discards the records of the topics chosen.
func Start(address string, discards func(topic string) bool) (*Broker, error) {
	front, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	b := &Broker{front: front, discards: discards, counts: Counts{}}
	b.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		back, err := b.network.Listen(network, b.Addr())
		return advertising{back, front.Addr()}, err
	}))
	if err != nil {
		_ = front.Close()
		return nil, err
	}
	go func() {
		for {
			client, err := front.Accept()
			if err != nil {
				return
			}
			go b.serve(client)
		}
	}()
	return b, nil
}

// advertising makes kfake give clients the broker's real address.
type advertising struct {
	net.Listener
	address net.Addr
}

func (a advertising) Addr() net.Addr { return a.address }

// Addr returns the host:port to give to clients.
func (b *Broker) Addr() string { return b.front.Addr().String() }

// Close stops the broker. A connection ends when its client closes it.
func (b *Broker) Close() {
	_ = b.front.Close()
	b.cluster.Close()
}

func (b *Broker) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = json.NewEncoder(w).Encode(b.counts) // the caller sees a failure for itself
}

func (b *Broker) take(topic kmsg.ProduceRequestTopic, acks int16) kmsg.ProduceResponseTopic {
	answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
	for _, partition := range topic.Partitions {
		taken := kmsg.NewProduceResponseTopicPartition()
		taken.Partition = partition.Partition
		if records, refusal := b.inspect(partition.Records, acks); refusal != nil {
			taken.ErrorCode = refusal.Code
		} else {
			taken.BaseOffset = b.count(topic.Topic, partition.Partition, records)
		}
		answer.Partitions = append(answer.Partitions, taken)
	}
	return answer
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// inspect holds every server to the same terms: acks=all, no compression, and a right checksum.
func (b *Broker) inspect(records []byte, acks int16) (count int32, refusal *kerr.Error) {
	const checksummedFrom, codecBits = 21, 0b111
	var batch kmsg.RecordBatch
	switch {
	case acks != -1:
		return 0, kerr.InvalidRequiredAcks
	case batch.ReadFrom(records) != nil || uint32(batch.CRC) != crc32.Checksum(records[checksummedFrom:], castagnoli):
		return 0, kerr.CorruptMessage
	case batch.Attributes&codecBits != 0 && !b.TakesCompressed.Load():
		return 0, kerr.UnsupportedCompressionType
	}
	return batch.NumRecords, nil
}

func (b *Broker) count(topic string, partition, records int32) (firstOffset int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.counts[topic] == nil {
		b.counts[topic] = map[int32]int64{}
	}
	firstOffset = b.counts[topic][partition]
	b.counts[topic][partition] += int64(records)
	return firstOffset
}
