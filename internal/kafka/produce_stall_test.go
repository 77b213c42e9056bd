package kafka

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/dev/devbroker"
	"schemagate/internal/problem"
	"schemagate/internal/test/testenv"
)

// stallClient gives each request an hour. So a healthy write that waits for a stalled one
// reaches its delivery timeout, and fails the test.
func stallClient(cluster *testCluster, config Config) *Client {
	client := cluster.client(config)
	client.producer.requestTimeout = time.Hour
	return client
}

func toEveryPartition(partitions int) (records []Record) {
	for id := range partitions {
		records = append(records, Record{Partition: id})
	}
	return records
}

func awaitWaited(t *testing.T, client *Client, topic string, least time.Duration) {
	t.Helper()
	testenv.Eventually(t, "the first partition has waited", func() bool {
		p := client.producer
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.topics[topic] != nil && p.topics[topic].partitions[0].waited(time.Now()) >= least
	})
}

// shareOneRequest writes "shared" to two topics in one request. It calls before when that
// request is about to be sent.
func shareOneRequest(t *testing.T, cluster *testCluster, network *network, client *Client, topics [2]string, before func()) (calls [2]func() []Receipt) {
	filler := cluster.topic(maxSenders)
	produceAll(t, client, filler, toEveryPartition(maxSenders))
	for _, topic := range topics {
		produceAll(t, client, topic, values("first"))
	}
	arrived, release := network.hold()
	for id := range maxSenders {
		defer produceLater(t, client, filler, []Record{{Partition: id}})()
		<-arrived
	}
	for i, topic := range topics {
		calls[i] = produceLater(t, client, topic, values("shared"))
		awaitQueued(t, client, topic, 1)
	}
	before()
	release()
	return calls
}

func TestAStuckFollowerDoesNotHoldUpTheRestOfItsRequest(t *testing.T) {
	t.Parallel()
	cluster, network := fakeCluster(t, kfake.NumBrokers(1)), newNetwork(t)
	stuck, healthy, client := cluster.topic(1), cluster.topic(1), stallClient(cluster, Config{dial: network.dial})
	var resume func()
	calls := shareOneRequest(t, cluster, network, client, [2]string{stuck, healthy}, func() { resume = devbroker.Stall(cluster.fake, stuck) })
	defer resume()
	wantOutcomes(t, calls[1](), Written)
	resume()
	wantOutcomes(t, calls[0](), Written)
	cluster.wantValues(stuck, "first", "shared")
	cluster.wantValues(healthy, "first", "shared")
}

func TestATopicThatIsNeverAnsweredIsSeparatedFromTheRestOfItsRequest(t *testing.T) {
	t.Parallel()
	cluster, network := fakeCluster(t, kfake.NumBrokers(1)), newNetwork(t)
	silent, healthy, client := cluster.topic(1), cluster.topic(1), cluster.client(Config{dial: network.dial})
	client.producer.requestTimeout = defaultStallAfter
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	defer resume()
	calls := shareOneRequest(t, cluster, network, client, [2]string{silent, healthy}, func() {
		cluster.fake.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
			if slices.ContainsFunc(r.(*kmsg.ProduceRequest).Topics, func(t kmsg.ProduceRequestTopic) bool { return t.Topic == silent }) {
				cluster.fake.SleepControl(func() { <-resumed })
			}
			return nil, nil, false
		})
	})
	wantOutcomes(t, calls[1](), Written)
	resume()
	wantOutcomes(t, calls[0](), Written)
	cluster.wantValues(silent, "first", "shared")
	cluster.wantValues(healthy, "first", "shared")
}

func TestStalledPartitionsDoNotUseUpABrokersSenders(t *testing.T) {
	t.Parallel()
	const partitions = 3 * maxSenders
	cluster, network := fakeCluster(t, kfake.NumBrokers(1)), newNetwork(t)
	stuck, healthy, client := cluster.topic(partitions), cluster.topic(1), stallClient(cluster, Config{dial: network.dial})
	resume := devbroker.Stall(cluster.fake, stuck)
	defer resume()
	var calls []func() []Receipt
	for id := range partitions {
		calls = append(calls, produceLater(t, client, stuck, []Record{{Partition: id}}))
		produceAll(t, client, healthy, values("v"))
	}
	awaitWaited(t, client, stuck, defaultStallAfter)
	produceAll(t, client, healthy, values("v"))
	resume()
	stored := 0
	for _, call := range calls {
		wantOutcomes(t, call(), Written)
	}
	for _, records := range cluster.stored(stuck) {
		stored += len(records)
	}
	if stored != partitions {
		t.Errorf("%d records are stored, want %d", stored, partitions)
	}
}

func TestAClusterThatIsAlwaysSlowGetsOnlyOneBatchTwice(t *testing.T) {
	t.Parallel()
	cluster, network := fakeCluster(t, kfake.NumBrokers(1)), newNetwork(t)
	topic, client := cluster.topic(1), stallClient(cluster, Config{dial: network.dial})
	tooShort := func(r kmsg.Request) bool { return r.(*kmsg.ProduceRequest).TimeoutMillis <= milliseconds(slowAfter) }
	timedOut := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: -1, When: tooShort})
	network.set(func() fate { Pause(t.Context(), slowAfter); return deliver })
	for _, value := range []string{"a", "b", "c"} {
		produceAll(t, client, topic, values(value))
	}
	if got := network.requests.Load(); got != 4 {
		t.Errorf("three batches took %d requests, want 4", got)
	}
	cluster.wantValues(topic, "a", "b", "c")

	network.always(deliver)
	testenv.Eventually(t, "the partition shares quick requests again", func() bool {
		produceAll(t, client, topic, values("quick"))
		return timedOut.Hits() > 1
	})
}

// crowd is many calls of one record each, for a first partition.
type crowd struct {
	calls           sync.WaitGroup
	written, failed atomic.Int64
}

func (c *crowd) join(t *testing.T, client *Client, topic string, calls int) {
	for range calls {
		c.calls.Go(func() {
			switch got := client.ProduceOrCreate(t.Context(), topic, nil, Murmur2, values("v"), nil)[0]; {
			case got.Outcome == Written:
				c.written.Add(1)
			case got.Outcome == NotWritten && problem.Is(Problem(topic, got.Err), problem.KafkaUnavailable) && strings.Contains(got.Err.Error(), "already waits"):
				c.failed.Add(1)
			default:
				t.Errorf("got %+v", got)
			}
		})
	}
}

// roomFor is a queue size at which about so many small calls may wait for one stalled topic.
func roomFor(calls int64) int64 { return 8 * calls * (stalledCallOverhead + 1<<10) }

func TestOnlyAFewCallsWaitForAStalledPartition(t *testing.T) {
	t.Parallel()
	const room, many = 10, 100
	for name, stall := range map[string]func(*kfake.Cluster, string) func(){
		"a stuck follower": func(fake *kfake.Cluster, topic string) func() { return devbroker.Stall(fake, topic, 0) },
		"retriable errors": func(fake *kfake.Cluster, topic string) func() {
			return fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Partitions: []int32{0}, Err: kerr.NotLeaderForPartition, Count: -1}).Remove
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, network := fakeCluster(t, kfake.NumBrokers(1)), newNetwork(t)
			topic, other, client := cluster.topic(2), cluster.topic(1), stallClient(cluster, Config{QueueBytes: roomFor(room), dial: network.dial})
			resume, resumeOther := stall(cluster.fake, topic), stall(cluster.fake, other)
			var first, second crowd
			first.join(t, client, topic, 1)
			testenv.Eventually(t, "the first call is sent", func() bool { return network.requests.Load() > 0 })

			// These are queued before the stall is known, or about then.
			first.join(t, client, topic, many)
			testenv.Eventually(t, "the calls past the bound have failed", func() bool { return first.failed.Load() == many-room })
			if _, err := client.Produce(t.Context(), topic, Murmur2, toEveryPartition(2)); !errors.Is(err, ErrUnavailable) {
				t.Errorf("a new call got %v", err)
			}
			for range 4 {
				produceAll(t, client, topic, []Record{{Partition: AnyPartition}})
			}

			// The next topic to stall gets half of the room that is left.
			second.join(t, client, other, 1)
			awaitWaited(t, client, other, defaultStallAfter)
			second.join(t, client, other, many)
			testenv.Eventually(t, "the other topic's calls past the bound have failed", func() bool { return second.failed.Load() == many-room/2 })

			resume()
			resumeOther()
			first.calls.Wait()
			second.calls.Wait()
			stored := cluster.stored(topic)
			if first.written.Load() != 1+room || len(stored[0]) != 1+room || len(stored[1]) != 4 || second.written.Load() != 1+room/2 {
				t.Errorf("%d and %d calls were written, and the partitions hold %d and %d records",
					first.written.Load(), second.written.Load(), len(stored[0]), len(stored[1]))
			}
			if p := client.producer; p.stalledWeight != 0 || p.queued != 0 {
				t.Errorf("%d and %d bytes are still counted", p.stalledWeight, p.queued)
			}
		})
	}
}

func TestAnyNumberOfCallsWaitForAStalledPartitionWhileTheCallersHaveRoom(t *testing.T) {
	t.Parallel()
	const many = 50
	var crowded atomic.Bool
	cluster := fakeCluster(t)
	topic, client := cluster.topic(1), stallClient(cluster, Config{QueueBytes: roomFor(1), CallersHaveRoom: func() bool { return !crowded.Load() }})
	fault := failProduce(cluster, kerr.NotLeaderForPartition, -1)
	var callers crowd
	callers.join(t, client, topic, 1)
	awaitWaited(t, client, topic, defaultStallAfter+2*slowAfter)
	callers.join(t, client, topic, many)
	awaitQueued(t, client, topic, 1+many)
	crowded.Store(true)
	if _, err := client.Produce(t.Context(), topic, Murmur2, values("v")); !errors.Is(err, ErrUnavailable) {
		t.Errorf("once the room was gone, a new call got %v", err)
	}
	fault.Remove()
	if callers.calls.Wait(); callers.written.Load() != 1+many {
		t.Errorf("%d of %d calls were written", callers.written.Load(), 1+many)
	}
}

func TestAShortElectionFailsNoCall(t *testing.T) {
	t.Parallel()
	const many = 100
	cluster := fakeCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{QueueBytes: roomFor(1)})
	client.producer.stallAfter = patient
	fault := failProduce(cluster, kerr.NotLeaderForPartition, -1)
	var callers crowd
	callers.join(t, client, topic, many/2)
	awaitWaited(t, client, topic, 2*slowAfter)
	callers.join(t, client, topic, many/2)
	awaitQueued(t, client, topic, many)
	fault.Remove()
	if callers.calls.Wait(); callers.written.Load() != many {
		t.Errorf("%d of %d calls were written", callers.written.Load(), many)
	}
}

func TestASlowPartitionLeavesRoomInTheQueue(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t)
	stuck, healthy, client := cluster.topic(1), cluster.topic(1), stallClient(cluster, Config{QueueBytes: 10_000})
	resume := devbroker.Stall(cluster.fake, stuck)
	defer resume()
	waiting := produceLater(t, client, stuck, values(strings.Repeat("x", 7000)))
	awaitWaited(t, client, stuck, slowAfter)
	next := values(strings.Repeat("x", 2000))
	_, err := client.Produce(t.Context(), stuck, Murmur2, next)
	wantError(t, err, ErrQueueFull)
	produceAll(t, client, healthy, next)
	resume()
	wantOutcomes(t, waiting(), Written)
}

func TestAPartitionThatRecoveredWhileIdleIsNotRefusedForItsNeighbour(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(1))
	topic, client := cluster.topic(2), stallClient(cluster, Config{QueueBytes: roomFor(1)})
	resume := devbroker.Stall(cluster.fake, topic, 0)
	defer resume()
	var callers crowd
	callers.join(t, client, topic, 1)
	awaitWaited(t, client, topic, defaultStallAfter)
	callers.join(t, client, topic, 3)
	testenv.Eventually(t, "the bound is full", func() bool { return callers.failed.Load() == 2 })

	p := client.producer
	p.mu.Lock()
	recovered := p.topics[topic].partitions[1]
	recovered.waitingSince, recovered.idleSince = time.Now().Add(-time.Minute), time.Now()
	p.mu.Unlock()
	produceAll(t, client, topic, []Record{{Partition: 1}})
	resume()
	callers.calls.Wait()
}

func TestAnIdlePartitionForgetsItsStallWhateverItsNeighboursDo(t *testing.T) {
	now := time.Now()
	p := &producer{capacity: roomFor(1), stalledWeight: roomFor(1), stallAfter: defaultStallAfter, requestTimeout: 5 * time.Second}
	for idle, wantAdmitted := range map[time.Duration]int{time.Second: 1, time.Minute: 3} {
		part := &partition{topic: &topicQueues{stalledWeight: p.stalledWeight}, waitingSince: now.Add(-time.Hour), idleSince: now.Add(-idle)}
		admitted := 0
		for range 3 {
			if p.admit(&call{runs: []run{{partition: part, length: 1}}}, now) == nil {
				admitted, part.busy = admitted+1, true
			}
		}
		if admitted != wantAdmitted {
			t.Errorf("after %v without a call, %d of 3 were admitted, want %d", idle, admitted, wantAdmitted)
		}
	}
}
