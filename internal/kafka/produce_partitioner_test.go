package kafka

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/testenv"
)

func idsUpTo(count int) []int {
	ids := make([]int, count)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

func TestMurmur2AgreesWithFranzGo(t *testing.T) {
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	random := rand.New(rand.NewPCG(3, 0))
	for range 5000 {
		key, count := make([]byte, random.IntN(40)), 1+random.IntN(200)
		for i := range key {
			key[i] = byte(random.Uint32())
		}
		if got, want := Murmur2.Pick(key, idsUpTo(count)), java.Partition(&kgo.Record{Key: key}, count); got != want {
			t.Fatalf("%x goes to %d of %d, want %d", key, got, count, want)
		}
	}
}

func TestKeysThatPickNoPartition(t *testing.T) {
	ids := idsUpTo(5)
	if Murmur2.Pick(nil, ids) != AnyPartition || CRC32.Pick(nil, ids) != AnyPartition || CRC32.Pick([]byte{}, ids) != AnyPartition {
		t.Error("a record without a key was hashed")
	}
}

func TestCRC32TakesTheChecksumUnsigned(t *testing.T) {
	// The standard check value of CRC-32, whose top bit is set.
	if got, want := CRC32.Pick([]byte("123456789"), idsUpTo(1000)), 0xCBF43926%1000; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

const librdkafkaProducer = `
import sys
from confluent_kafka import Producer
brokers, topic, partitioner = sys.argv[1:]
producer = Producer({"bootstrap.servers": brokers, "partitioner": partitioner})
for i in range(200):
    producer.produce(topic, key=f"clé-{i * i}")
sys.exit(producer.flush(60))
`

func TestPartitionersAgreeWithLibrdkafka(t *testing.T) {
	python, cluster := testenv.Python(t), anyCluster(t)
	client := cluster.client(Config{})
	for ours, theirs := range map[Partitioner]string{CRC32: "consistent_random", Murmur2: "murmur2_random"} {
		topic := cluster.topic(7)
		output, err := exec.Command(python, "-c", librdkafkaProducer, strings.Join(cluster.brokers, ","), topic, theirs).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		var records []Record
		var want, got []int
		for partition, stored := range cluster.stored(topic) {
			for _, record := range stored {
				records, want = append(records, Record{Key: record.Key, Partition: AnyPartition}), append(want, partition)
			}
		}
		for _, receipt := range must(client.Produce(t.Context(), topic, ours, records)) {
			got = append(got, receipt.Partition)
		}
		if len(want) != 200 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: the keys went to\n%v, want\n%v", ours, got, want)
		}
	}
}
