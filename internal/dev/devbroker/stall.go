package devbroker

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Stall makes some partitions of a topic, or all if none is given, act as if a follower
// were stuck, until resume is called. It is for tests of overload.
func (b *Broker) Stall(topic string, partitions ...int32) (resume func()) {
	return Stall(b.cluster, topic, partitions...)
}

// Stall is Broker.Stall for any fake cluster. As in Kafka, a produce request that includes a
// stalled partition is answered only when its timeout has passed. That partition then gets
// "request timed out", although its batch is stored, and the others get their usual answers.
// It knows topics by name, so it misses requests of version 13 and later, which have only ids.
func Stall(cluster *kfake.Cluster, topic string, partitions ...int32) (resume func()) {
	includesStalled := func(t kmsg.ProduceRequestTopic) bool {
		return t.Topic == topic && slices.ContainsFunc(t.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
			return len(partitions) == 0 || slices.Contains(partitions, p.Partition)
		})
	}
	resumed := make(chan struct{})
	fault := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Partitions: partitions, Err: kerr.RequestTimedOut, Count: -1})
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if produce := request.(*kmsg.ProduceRequest); slices.ContainsFunc(produce.Topics, includesStalled) {
			cluster.SleepControl(func() {
				select {
				case <-time.After(time.Duration(produce.TimeoutMillis) * time.Millisecond):
				case <-resumed:
				}
			})
		}
		return nil, nil, false
	})
	return sync.OnceFunc(func() {
		fault.Remove()
		close(resumed)
	})
}
