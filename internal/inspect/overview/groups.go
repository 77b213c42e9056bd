package overview

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"schemagate/internal/kafka"
)

// groupsFreshFor keeps callers who poll from loading Kafka's coordinators.
const groupsFreshFor = time.Second

// Group is a consumer group, with only its members and lag on one topic.
type Group struct {
	Name string `json:"name"`
	// State is Kafka's word for it. It and Members are empty if Kafka did not say.
	State string `json:"state,omitzero"`
	// Lag is nil if the group's offsets or the topic's could not be read.
	Lag        *int64         `json:"lag,omitzero"`
	Partitions []PartitionLag `json:"partitions,omitzero"`
	Members    []Member       `json:"members"`
}

// PartitionLag counts the offsets that a group has yet to commit. Where it has
// committed none, that is all that the partition holds.
type PartitionLag struct {
	Partition int    `json:"partition"`
	Committed *int64 `json:"committed,omitzero"`
	End       int64  `json:"end"`
	Lag       int64  `json:"lag"`
}

// Member is a consumer of the topic. Partitions is empty if the group gave it none of the topic's.
type Member struct {
	ClientID   string  `json:"client_id"`
	Host       string  `json:"host"`
	Partitions []int32 `json:"partitions"`
}

// groupCache shares one reading of the cluster's groups among callers.
type groupCache struct {
	mu     sync.Mutex
	read   time.Time
	groups []kafka.Group
	err    error
}

// get blocks for at most the Kafka client's timeout. Other callers wait for the
// same answer, so the request to Kafka goes on even if ctx ends.
func (c *groupCache) get(ctx context.Context, kafka *kafka.Client) ([]kafka.Group, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > groupsFreshFor {
		c.groups, c.err = kafka.Groups(context.WithoutCancel(ctx))
		c.read = time.Now()
	}
	return c.groups, c.err
}

// groupsOf picks the groups that read a topic or have committed offsets on it.
// failure is the error from listing the groups, after which all may be incomplete.
func (r *Reader) groupsOf(ctx context.Context, topic string, all []kafka.Group, failure error) ([]Group, error) {
	// The ends are read after the commits, so that no lag is understated.
	spans := sync.OnceValues(func() ([]kafka.Span, error) { return r.Kafka.Spans(ctx, topic) })
	var groups []Group
	for i := range all {
		found := &all[i]
		group := Group{Name: found.Name, State: found.State, Members: membersOn(topic, found.Members)}
		if len(group.Members) == 0 && found.Committed[topic] == nil {
			continue
		}
		if spans, err := spans(); err != nil {
			failure = err
		} else if found.Committed != nil {
			group.measure(spans, found.Committed[topic])
		}
		groups = append(groups, group)
	}
	if groups == nil && failure == nil {
		return []Group{}, nil
	}
	return groups, failure
}

func membersOn(topic string, all []kafka.Member) []Member {
	var members []Member
	for _, member := range all {
		if assigned := member.Assigned[topic]; len(assigned) > 0 || slices.Contains(member.Subscribed, topic) {
			members = append(members, Member{member.ClientID, strings.TrimPrefix(member.Host, "/"), slices.Sorted(slices.Values(assigned))})
		}
	}
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.ClientID, b.ClientID) })
	return members
}

func (g *Group) measure(spans []kafka.Span, committed map[int]int64) {
	g.Lag = new(int64)
	for _, span := range spans {
		partition, next := PartitionLag{Partition: span.Partition, End: span.HighWatermark}, span.First
		if offset, ok := committed[span.Partition]; ok {
			// What retention has removed is no longer there to be read.
			partition.Committed, next = &offset, max(offset, span.First)
		}
		partition.Lag = max(span.HighWatermark-next, 0)
		*g.Lag += partition.Lag
		g.Partitions = append(g.Partitions, partition)
	}
}
