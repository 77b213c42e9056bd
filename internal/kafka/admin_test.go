package kafka

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestReplicasCanEnsureATopicAtOnce(t *testing.T) {
	cluster := anyCluster(t)
	spec := TopicSpec{Name: uniqueName(), Partitions: 2, Configs: map[string]string{"max.message.bytes": "2097152"}}
	var replicas sync.WaitGroup
	for range 4 {
		client := cluster.client(Config{})
		replicas.Go(func() {
			if err := client.EnsureTopic(t.Context(), spec); err != nil {
				t.Error(err)
				return
			}
			receipts, err := client.Produce(t.Context(), spec.Name, "", []Record{{Partition: 1, Value: make([]byte, 1_500_000)}})
			if err != nil || receipts[0].Outcome != Written {
				t.Errorf("got %+v and %v", receipts, err)
			}
		})
	}
	replicas.Wait()

	client := cluster.client(Config{})
	cluster.awaitPartitions(spec.Name, 2)
	check(t, client.EnsureTopic(t.Context(), TopicSpec{Name: spec.Name, Partitions: 9}))
	if got := len(must(client.Topic(t.Context(), spec.Name)).Partitions); got != 2 {
		t.Errorf("the topic now has %d partitions", got)
	}
	check(t, client.EnsureTopic(t.Context(), TopicSpec{Name: uniqueName()}))
}

func TestImpossibleTopicsAreRefused(t *testing.T) {
	client := anyCluster(t).client(Config{})
	for words, spec := range map[string]TopicSpec{
		"cannot name a topic": {Name: "has space"},
		"-1 partitions":       {Name: uniqueName(), Partitions: -1},
		"replication factor":  {Name: uniqueName(), ReplicationFactor: 50},
	} {
		_ = wantRefusal(t, client.EnsureTopic(t.Context(), spec), words)
	}
}

func TestATopicIsFoundOnceItExistsAndNotMadeByAsking(t *testing.T) {
	cluster := fakeCluster(t, kfake.AllowAutoTopicCreation())
	client := cluster.client(Config{})
	for range 2 {
		_, err := client.Topic(t.Context(), "orders")
		wantError(t, err, ErrUnknownTopic)
	}
	check(t, cluster.fake.CreateTopic("orders", 2, nil))
	must(client.Topic(t.Context(), "orders"))
}

func TestLookUpsOfMissingTopicsShareRequests(t *testing.T) {
	cluster := fakeCluster(t)
	client := cluster.client(Config{})
	requests := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1})
	var callers sync.WaitGroup
	for i := range 500 {
		callers.Go(func() {
			_, err := client.Topic(t.Context(), fmt.Sprint("missing-", i))
			wantError(t, err, ErrUnknownTopic)
		})
	}
	callers.Wait()
	if got := requests.Hits(); got == 0 || got > 100 {
		t.Errorf("500 look-ups took %d requests", got)
	}
}

func TestClusterAgreesWithFranzGo(t *testing.T) {
	cluster := anyCluster(t)
	name := cluster.topic(3)
	got, want := must(cluster.client(Config{}).Cluster(t.Context())), must(cluster.admin.Metadata(t.Context(), name))
	if got.ID != want.Cluster || !slices.EqualFunc(got.Brokers, want.Brokers, func(a Broker, b kadm.BrokerDetail) bool {
		return a == Broker{int(b.NodeID), b.Host, int(b.Port)}
	}) {
		t.Errorf("got %s %+v, want %+v", got.ID, got.Brokers, want)
	}
	topic := got.Topics[slices.IndexFunc(got.Topics, func(topic Topic) bool { return topic.Name == name })]
	if !slices.EqualFunc(topic.Partitions, want.Topics[name].Partitions.Sorted(), func(a Partition, b kadm.PartitionDetail) bool {
		return fmt.Sprint(a.ID, a.Leader, a.Replicas, a.InSync) == fmt.Sprint(b.Partition, b.Leader, b.Replicas, b.ISR)
	}) {
		t.Errorf("got %+v, want %+v", topic, want.Topics[name])
	}
}
