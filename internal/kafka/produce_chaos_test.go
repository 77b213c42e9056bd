package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/testenv"
)

// moveLeaders gives each of a topic's partitions another leader, if the cluster
// has more than one broker.
func (c *testCluster) moveLeaders(topic string) {
	ctx := c.t.Context()
	describe := func() kadm.PartitionDetails {
		return must(c.admin.Metadata(ctx, topic)).Topics[topic].Partitions
	}
	before := describe()
	if c.fake != nil {
		for id := range before {
			check(c.t, c.fake.MoveTopicPartition(topic, id, (c.fake.LeaderFor(topic, id)+1)%int32(len(c.brokers))))
		}
		return
	}
	var assignments kadm.AlterPartitionAssignmentsReq
	var partitions kadm.TopicsSet
	for id, partition := range before {
		after := slices.Index(partition.Replicas, partition.Leader) + 1
		assignments.Assign(topic, id, slices.Concat(partition.Replicas[after:], partition.Replicas[:after]))
		partitions.Add(topic, id)
	}
	check(c.t, must(c.admin.AlterPartitionAssignments(ctx, assignments)).Error())
	testenv.Eventually(c.t, "the leaders have moved", func() bool {
		must(c.admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, partitions))
		for id, partition := range describe() {
			if partition.Leader != assignments[topic][id][0] {
				return false
			}
		}
		return true
	})
}

// ledger is what callers were told, by value. Values are "caller/serial".
type ledger struct {
	mu       sync.Mutex
	receipts map[string]Receipt
	written  atomic.Int64
}

// call sends small batches, keyed and not, until ctx ends.
func (l *ledger) call(ctx context.Context, t *testing.T, client *Client, topic string, caller int) {
	random := rand.New(rand.NewPCG(1, uint64(caller)))
	for serial := 0; ctx.Err() == nil; {
		records := make([]Record, 1+random.IntN(10))
		for i := range records {
			records[i] = Record{Value: fmt.Appendf(nil, "%d/%d", caller, serial), Partition: AnyPartition}
			if serial++; random.IntN(4) > 0 {
				records[i].Key = fmt.Append(nil, random.IntN(50))
			}
		}
		receipts, err := client.Produce(context.WithoutCancel(ctx), topic, Murmur2, records)
		if err != nil {
			t.Error(err)
			return
		}
		l.mu.Lock()
		for i, receipt := range receipts {
			l.receipts[string(records[i].Value)] = receipt
			if receipt.Outcome == Written {
				l.written.Add(1)
			}
			clear(records[i].Value)
		}
		l.mu.Unlock()
	}
}

// audit holds the topic against the receipts, and counts the outcomes.
func (l *ledger) audit(t *testing.T, stored map[int][]*kgo.Record) map[Outcome]int {
	seen := map[string]bool{}
	for partition, records := range stored {
		last := map[int]int{}
		for _, record := range records {
			value := string(record.Value)
			receipt, sent := l.receipts[value]
			var caller, serial int
			_, _ = fmt.Sscanf(value, "%d/%d", &caller, &serial)
			switch {
			case !sent || receipt.Outcome == NotWritten:
				t.Fatalf("%q is stored, with the receipt %+v", value, receipt)
			case seen[value]:
				t.Fatalf("%s is stored twice", value)
			case serial < last[caller]:
				t.Fatalf("%s is stored after %d/%d", value, caller, last[caller])
			case receipt.Partition != partition || receipt.Outcome == Written && receipt.Offset != record.Offset:
				t.Fatalf("%s is at %d@%d, with the receipt %+v", value, partition, record.Offset, receipt)
			}
			seen[value], last[caller] = true, serial
		}
	}
	outcomes := map[Outcome]int{}
	for value, receipt := range l.receipts {
		if outcomes[receipt.Outcome]++; receipt.Outcome == Written && !seen[value] {
			t.Fatalf("%s is lost, with the receipt %+v", value, receipt)
		}
	}
	return outcomes
}

// storm runs concurrent callers over a network that loses one produce request
// or answer in five, and moves every leader five times. Callers with an odd
// number have the given delivery timeout.
func storm(t *testing.T, oddTimeout time.Duration) map[Outcome]int {
	cluster := anyCluster(t)
	network := newNetwork(t)
	topic, client := cluster.topic(4), cluster.client(Config{dial: network.dial})
	client.producer.quickWait = time.Millisecond // Apache Kafka then times out on many batches too.
	must(client.Topic(t.Context(), topic))
	var faults atomic.Int64
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(2, 0))
	network.set(func() fate {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(5) > 0 {
			return deliver
		}
		faults.Add(1)
		return []fate{loseAck, loseAck, loseRequest}[random.IntN(3)]
	})

	book := &ledger{receipts: map[string]Receipt{}}
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	clients := []*Client{client, {timeout: oddTimeout, metadata: client.metadata, producer: client.producer}}
	for caller := range 16 {
		callers.Go(func() { book.call(ctx, t, clients[caller%2], topic, caller) })
	}
	const moves = 5
	for round := range moves + 1 {
		goal, faultGoal := book.written.Load()+500, faults.Load()+5
		testenv.Eventually(t, "more is written", func() bool { return book.written.Load() >= goal && faults.Load() >= faultGoal })
		if round < moves {
			cluster.moveLeaders(topic)
		}
	}
	stop()
	callers.Wait()
	client.Close()
	outcomes := book.audit(t, cluster.stored(topic))
	t.Logf("%d lost requests and answers, %d moves of every leader: %v", faults.Load(), moves, outcomes)
	return outcomes
}

func TestLostAcknowledgementsAndLeaderMoves(t *testing.T) {
	if outcomes := storm(t, patient); len(outcomes) != 1 {
		t.Errorf("not every record was written: %v", outcomes)
	}
}

func TestReceiptsStayTrueWhenCallersGiveUp(t *testing.T) {
	if outcomes := storm(t, 8*time.Millisecond); outcomes[Unknown] == 0 || outcomes[NotWritten] == 0 {
		t.Errorf("the test did not bring about every outcome: %v", outcomes)
	}
}
