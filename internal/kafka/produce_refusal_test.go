package kafka

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// refusedAmongOthers puts a bad record in the middle of one call, and that call
// in the middle of a batch. It returns the bad record's error.
func refusedAmongOthers(t *testing.T, cluster *testCluster, topic string, bad Record) error {
	t.Helper()
	network := newNetwork(t)
	client := cluster.client(Config{dial: network.dial})
	arrived, release := network.hold()
	var calls []func() []Receipt
	for i, records := range [][]Record{
		values("opener"), values("a1", "a2"), slices.Concat(values("b1"), []Record{bad}, values("b3")), values("c1", "c2"),
	} {
		calls = append(calls, produceLater(t, client, topic, records))
		if awaitQueued(t, client, topic, i+1); i == 0 {
			<-arrived
		}
	}
	release()
	wantOutcomes(t, calls[1](), Written, Written)
	wantOutcomes(t, calls[2](), Written, NotWritten, NotWritten)
	wantOutcomes(t, calls[3](), Written, Written)
	wantError(t, calls[2]()[2].Err, ErrEarlierFailed)
	cluster.wantValues(topic, "opener", "a1", "a2", "b1", "c1", "c2")
	return calls[2]()[1].Err
}

// refuseLikeKafka gives the fake broker a check that only Apache Kafka has.
func (c *testCluster) refuseLikeKafka(code *kerr.Error, message string, bad func(kmsg.RecordBatch, kmsg.Record) bool) {
	if c.fake == nil {
		return
	}
	c.fake.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		topic := r.(*kmsg.ProduceRequest).Topics[0]
		var batch kmsg.RecordBatch
		_ = batch.ReadFrom(topic.Partitions[0].Records)
		result := kmsg.ProduceResponseTopicPartition{ErrorCode: code.Code}
		rest := batch.Records
		for i := range batch.NumRecords {
			var record kmsg.Record
			_ = record.ReadFrom(rest)
			rest = rest[varintSize(int64(record.Length))+int(record.Length):]
			if bad(batch, record) {
				result.ErrorRecords = append(result.ErrorRecords,
					kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: i, ErrorMessage: &message})
			}
		}
		response := r.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, Partitions: []kmsg.ProduceResponseTopicPartition{result}}}
		return response, nil, len(result.ErrorRecords) > 0
	})
}

func TestATooLargeRecordFailsAlone(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	err := refusedAmongOthers(t, cluster, cluster.topic(1, "max.message.bytes=2000"), values(strings.Repeat("x", 2000))[0])
	if !wantRefusal(t, err, "max.message.bytes").TooLarge {
		t.Error("the refusal is not marked TooLarge")
	}
}

func TestAKeylessRecordOnACompactedTopicFailsAlone(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	cluster.refuseLikeKafka(kerr.InvalidRecord, "Compacted topic cannot accept message without key in topic partition t-0",
		func(_ kmsg.RecordBatch, record kmsg.Record) bool { return record.Key == nil })
	err := refusedAmongOthers(t, cluster, cluster.topic(1, "cleanup.policy=compact"), Record{Value: []byte("keyless")})
	_ = wantRefusal(t, err, "every record needs a key")
}

func TestARecordFromTheFutureFailsAlone(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	cluster.refuseLikeKafka(kerr.InvalidTimestamp, "Timestamp is out of range", func(batch kmsg.RecordBatch, record kmsg.Record) bool {
		return time.Until(time.UnixMilli(batch.FirstTimestamp+record.TimestampDelta64)) > time.Hour
	})
	err := refusedAmongOthers(t, cluster, cluster.topic(1), Record{Time: time.Now().AddDate(1, 0, 0)})
	_ = wantRefusal(t, err, "timestamp is further from the present")
}

func TestARecordFromBefore1970FailsAlone(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	_ = wantRefusal(t, refusedAmongOthers(t, cluster, cluster.topic(1), Record{Time: time.UnixMilli(-1)}), "before 1970")
}

func TestBatchesShrinkToATopicsSmallLimit(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	topic, texts := cluster.topic(1, "max.message.bytes=2000"), slices.Repeat([]string{strings.Repeat("x", 300)}, 100)
	produceAll(t, cluster.client(Config{}), topic, values(texts...))
	cluster.wantValues(topic, texts...)
}

func TestARefusalSparesTheCallsOtherPartitions(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	topic := cluster.topic(2, "max.message.bytes=2000")
	records := []Record{{Value: make([]byte, 3000)}, {Partition: 1}, {}, {Partition: 1}}
	wantOutcomes(t, produceLater(t, cluster.client(Config{}), topic, records)(), NotWritten, Written, NotWritten, Written)
}

func TestDenialsComeAtOnceAndCanBeLifted(t *testing.T) {
	t.Parallel()
	for key, denial := range map[kmsg.Key]*kerr.Error{
		kmsg.Metadata: kerr.TopicAuthorizationFailed, kmsg.InitProducerID: kerr.ClusterAuthorizationFailed,
		kmsg.Produce: kerr.TopicAuthorizationFailed,
	} {
		cluster := fakeCluster(t)
		topic, client := cluster.topic(1), cluster.client(Config{})
		fault := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: denial, Count: -1})
		receipts, err := client.Produce(t.Context(), topic, Murmur2, values("a", "b"))
		if err == nil {
			wantOutcomes(t, receipts, NotWritten, NotWritten)
			err = receipts[1].Err
		}
		if !wantRefusal(t, err, "ACLs deny").Denied {
			t.Errorf("%s: the refusal is not marked Denied", key.Name())
		}
		fault.Remove()
		produceAll(t, client, topic, values("c"))
		cluster.wantValues(topic, "c")
	}
}
