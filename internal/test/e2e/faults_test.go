package e2e

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

// faultyKafka is a broker whose answers to writes a test can choose.
type faultyKafka struct {
	*kfake.Cluster
	// failure, while set, is the answer to every write to partition 1 of the test's topic.
	failure atomic.Pointer[kerr.Error]
	// hold, while set, keeps writes waiting until it is closed.
	hold atomic.Pointer[chan struct{}]
	// held counts those that are to the test's topic.
	held atomic.Int64
}

func withFaultyKafka(t *testing.T) (*gatewaytest.Backend, *faultyKafka) {
	t.Helper()
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	cluster := b.UseFakeKafka(kfake.SeedTopics(3, b.Topic), kfake.SeedTopics(1, b.Topic+".dlq"))

	kafka := &faultyKafka{Cluster: cluster}
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		// The gateway writes to its own topics too, at times in the same request.
		topics := request.(*kmsg.ProduceRequest).Topics
		at := slices.IndexFunc(topics, func(topic kmsg.ProduceRequestTopic) bool { return topic.Topic == b.Topic })
		if hold := kafka.hold.Load(); hold != nil {
			if at >= 0 {
				kafka.held.Add(1)
			}
			cluster.SleepControl(func() { <-*hold })
		}
		failure := kafka.failure.Load()
		if failure == nil || at < 0 || !slices.ContainsFunc(topics[at].Partitions, isPartitionOne) {
			return nil, nil, false
		}
		topic := topics[at]
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic}}
		for _, partition := range topic.Partitions {
			answer := kmsg.ProduceResponseTopicPartition{Partition: partition.Partition, ErrorCode: failure.Code}
			response.Topics[0].Partitions = append(response.Topics[0].Partitions, answer)
		}
		return response, nil, true
	})
	return b, kafka
}

func isPartitionOne(p kmsg.ProduceRequestTopicPartition) bool { return p.Partition == 1 }

// holdWrites keeps writes waiting until release is called, or the test ends.
func (k *faultyKafka) holdWrites(t *testing.T) (release func()) {
	gate := make(chan struct{})
	k.hold.Store(&gate)
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return release
}
