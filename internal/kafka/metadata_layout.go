package kafka

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	kmetadata "github.com/segmentio/kafka-go/protocol/metadata"
)

// legalTopic matches the names that a topic can have.
var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Topic is a topic and its partitions, in order.
type Topic struct {
	Name       string
	Partitions []Partition
}

// Partition says which brokers hold a partition. Leader is -1 if it has none.
type Partition struct {
	ID, Leader       int
	Replicas, InSync []int
}

// layout is a topic's partitions and leaders at one moment. It is never changed once it is
// in the cache, so it can be read without a lock.
type layout struct {
	Topic
	// leaders has each partition's leader's address, or "" for none.
	leaders []string
	// ids is 0, 1, 2 and so on, in the form that kafka-go's hash wants.
	ids []int
	// since is when the topic was first seen with this many partitions.
	since time.Time
}

func newLayout(topic kmetadata.ResponseTopic, brokers map[int]string) (*layout, error) {
	code := kafkago.Error(topic.ErrorCode)
	if code == kafkago.UnknownTopicOrPartition || code == kafkago.InvalidTopic {
		return nil, ErrUnknownTopic
	}
	if err := codeError(topic.ErrorCode, ""); isFinal(err) {
		return nil, err
	} else if err != nil || len(topic.Partitions) == 0 {
		return nil, unavailable(cmp.Or(err, errNoLeader))
	}
	l := &layout{Topic: topicOf(topic), since: time.Now()}
	for id, partition := range l.Partitions {
		l.leaders = append(l.leaders, brokers[partition.Leader])
		l.ids = append(l.ids, id)
	}
	return l, nil
}

// leader returns the address of a partition's leader.
func (l *layout) leader(partition int) (string, error) {
	if partition < 0 || partition >= len(l.leaders) {
		return "", unknownPartition(partition, len(l.leaders))
	}
	if l.leaders[partition] == "" {
		return "", errNoLeader
	}
	return l.leaders[partition], nil
}

func topicOf(topic kmetadata.ResponseTopic) Topic {
	partitions := make([]Partition, len(topic.Partitions))
	for i, p := range topic.Partitions {
		partitions[i] = Partition{
			ID: int(p.PartitionIndex), Leader: int(p.LeaderID), Replicas: ints(p.ReplicaNodes), InSync: ints(p.IsrNodes),
		}
	}
	slices.SortFunc(partitions, func(a, b Partition) int { return cmp.Compare(a.ID, b.ID) })
	return Topic{Name: topic.Name, Partitions: partitions}
}

func ints(ids []int32) []int {
	converted := make([]int, len(ids))
	for i, id := range ids {
		converted[i] = int(id)
	}
	return converted
}

func brokerAddresses(response *kmetadata.Response) map[int]string {
	addresses := make(map[int]string, len(response.Brokers))
	for _, b := range response.Brokers {
		addresses[int(b.NodeID)] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	return addresses
}
