package kafka

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

func TestAProduceRequestHasTheBytesThatKafkaGoWouldSend(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for round := range 200 {
		version := int16(round % (lastProduceVersion + 1))
		want := &rawproduce.Request{Acks: acksAll, Timeout: 1500}
		var parts []*partition
		for _, name := range []string{"a", "b.c", "orders"}[random.IntN(3):] {
			topic, entry := &topicQueues{name: name}, rawproduce.RequestTopic{Topic: name}
			for id := range 1 + random.IntN(3) {
				b := newBatch(identity{id: random.Int64()})
				b.add(&Record{Value: bytes.Repeat([]byte{byte(round)}, random.IntN(2*copiedBatchBytes))}, 1, 0)
				b.finish(compress.None)
				parts = append(parts, &partition{topic: topic, id: id, batch: b})
				entry.Partitions = append(entry.Partitions, rawproduce.RequestPartition{
					Partition: int32(id), RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(b.wire)},
				})
			}
			want.Topics = append(want.Topics, entry)
		}
		var expected bytes.Buffer
		if err := protocol.WriteRequest(&expected, version, int32(round), clientID, want); err != nil {
			t.Fatal(err)
		}
		if got := bytes.Join(produceRequest(version, int32(round), 1500*time.Millisecond, parts), nil); !bytes.Equal(got, expected.Bytes()) {
			t.Fatalf("version %d:\n%.80x\nwant\n%.80x", version, got, expected.Bytes())
		}
	}
}
