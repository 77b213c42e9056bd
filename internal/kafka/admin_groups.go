package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxGroups = 2000

// Group is a consumer group, of either the classic protocol or Kafka 4's.
type Group struct {
	Name string
	// State is Kafka's word, such as Stable or Empty. It is empty if the group's
	// members could not be described.
	State   string
	Members []Member
	// Committed holds offsets by topic and partition. It is nil if they could not be read.
	Committed map[string]map[int]int64
}

// Member is one consumer in a group. During a rebalance it may have no topics.
type Member struct {
	ClientID, Host string
	Subscribed     []string
	// Assigned holds partitions by topic.
	Assigned map[string][]int32
}

// Groups describes the cluster's consumer groups, in order of name. With an
// error it still returns what it could learn. Kafka cannot be asked for the
// groups of one topic, so this reads them all: cache the result.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	names, failure := c.listGroups(ctx)
	offsets := c.admin.FetchManyOffsets(ctx, names...)
	groups, undescribed := make([]Group, len(names)), map[string]*Group{}
	for i, name := range names {
		groups[i].Name = name
		err := offsets[name].Err
		if err == nil {
			groups[i].Committed = committed(offsets[name].Fetched)
		}
		// Describing needs the same permission, and one denial fails kadm's whole call.
		if !errors.Is(err, kerr.GroupAuthorizationFailed) {
			undescribed[name] = &groups[i]
		}
		failure = cmp.Or(failure, groupError(name, err))
	}
	// Kafka's own admin client also tries the new protocol first.
	return groups, cmp.Or(failure, c.describeConsumerGroups(ctx, undescribed), c.describeClassicGroups(ctx, undescribed))
}

// listGroups returns the sorted names of the groups that can commit offsets.
func (c *Client) listGroups(ctx context.Context) ([]string, error) {
	// franz-go asks a silent broker again until ctx ends. The other brokers' groups need the rest of the time.
	ctx, cancel := context.WithTimeout(ctx, c.timeout/2)
	defer cancel()
	listed, err := c.admin.ListGroups(ctx)
	// A group that only commits offsets has no type. Connect's workers, share
	// groups and the like have other types, and commit none.
	names := slices.DeleteFunc(listed.Groups(), func(name string) bool {
		return !slices.Contains([]string{"", "consumer", "streams"}, listed[name].ProtocolType)
	})
	if len(names) > maxGroups {
		return names[:maxGroups], fmt.Errorf("the cluster has %d consumer groups, and only the first %d by name are read", len(names), maxGroups)
	}
	if failed, ok := errors.AsType[*kadm.ShardErrors](err); ok && failed.Errs[0].Broker.NodeID >= 0 {
		return names, fmt.Errorf("broker %d did not list its groups: %w", failed.Errs[0].Broker.NodeID, kgoError(failed.Errs[0].Err, ""))
	}
	return names, kgoError(err, "")
}

func committed(fetched kadm.OffsetResponses) map[string]map[int]int64 {
	topics := map[string]map[int]int64{}
	for topic, partitions := range fetched {
		offsets := map[int]int64{}
		for id, partition := range partitions {
			if partition.Err == nil && partition.At >= 0 {
				offsets[int(id)], topics[topic] = partition.At, offsets
			}
		}
	}
	return topics
}

// describeConsumerGroups fills in the groups that use Kafka 4's protocol, and
// deletes them from the map.
//
// It does not use kadm, which fails the whole call if one group reads a topic
// that the gateway may not see, and which drops the ids of topics.
func (c *Client) describeConsumerGroups(ctx context.Context, groups map[string]*Group) (failure error) {
	// An older broker does not know this request. Any other cause of an error
	// also fails describeClassicGroups, which reports it.
	response, _ := (&kmsg.ConsumerGroupDescribeRequest{Groups: slices.Collect(maps.Keys(groups))}).RequestWith(ctx, c.kgo)
	topics := sync.OnceValue(func() map[kadm.TopicID]string {
		all, err := c.admin.ListTopics(ctx)
		failure = kgoError(err, "")
		names := map[kadm.TopicID]string{}
		for name, topic := range all {
			names[topic.ID] = name
		}
		return names
	})
	for _, described := range response.Groups {
		group := groups[described.Group]
		if group == nil || described.ErrorCode != 0 {
			continue
		}
		delete(groups, group.Name)
		group.State = described.State
		for _, m := range described.Members {
			member := Member{ClientID: m.ClientID, Host: m.ClientHost, Subscribed: m.SubscribedTopics, Assigned: map[string][]int32{}}
			for _, topic := range m.Assignment.TopicPartitions {
				if topic.Topic == "" { // The embedded broker gives only the id.
					topic.Topic = topics()[topic.TopicID]
				}
				member.Assigned[topic.Topic] = topic.Partitions
			}
			group.Members = append(group.Members, member)
		}
	}
	return failure
}

func (c *Client) describeClassicGroups(ctx context.Context, groups map[string]*Group) error {
	if len(groups) == 0 {
		return nil // kadm would describe every group.
	}
	all, err := c.admin.DescribeGroups(ctx, slices.Collect(maps.Keys(groups))...)
	failure := kgoError(err, "")
	for name, group := range groups {
		described := all[name]
		// Kafka also calls a group Dead if its protocol is newer than this request.
		if described.Err != nil || described.State == "Dead" {
			failure = cmp.Or(failure, groupError(name, described.Err))
			continue
		}
		group.State = described.State
		for _, m := range described.Members {
			member := Member{ClientID: m.ClientID, Host: m.ClientHost, Assigned: map[string][]int32{}}
			if subscription, ok := m.Join.AsConsumer(); ok {
				member.Subscribed = subscription.Topics
			}
			if assignment, ok := m.Assigned.AsConsumer(); ok {
				for _, topic := range assignment.Topics {
					member.Assigned[topic.Topic] = topic.Partitions
				}
			}
			group.Members = append(group.Members, member)
		}
	}
	return failure
}

// groupError returns nil for a group that was deleted after it was listed.
func groupError(name string, err error) error {
	if err == nil || errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return fmt.Errorf("group %q: %w", name, kgoError(err, ""))
}
