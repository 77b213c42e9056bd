package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
	kmetadata "github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	maxGroups = 2000
	// groupsAtOnce is how many groups are being asked about at a time.
	groupsAtOnce = 8
)

// Group is a consumer group, of either the classic protocol or Kafka 4's.
type Group struct {
	Name string
	// State is Kafka's word, such as Stable or Empty. It is empty if the group's
	// members could not be described.
	State   string
	Members []Member
	// Committed holds offsets by topic and partition.
	Committed map[string]map[int]int64

	coordinator string
}

// Member is one consumer in a group.
type Member struct {
	ClientID, Host string
	Subscribed     []string
	// Assigned holds partitions by topic.
	Assigned map[string][]int32
}

// Groups describes the cluster's consumer groups, in order of name. With an
// error it still returns those it could learn of. Kafka cannot be asked for the
// groups of one topic, so this costs a few requests a group: cache it.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	groups, failure := c.listGroups(ctx)
	if len(groups) > maxGroups {
		failure = fmt.Errorf("the cluster has %d consumer groups, and only the first %d by name are read", len(groups), maxGroups)
		groups = groups[:maxGroups]
	}
	var asking errgroup.Group
	asking.SetLimit(groupsAtOnce)
	for i := range groups {
		asking.Go(func() error {
			group := &groups[i]
			if err := cmp.Or(c.fetchCommitted(ctx, group), c.describeGroup(ctx, group)); err != nil {
				return fmt.Errorf("group %q: %w", group.Name, err)
			}
			return nil
		})
	}
	return groups, cmp.Or(failure, asking.Wait())
}

// listGroups asks every broker, since each lists only the groups it coordinates.
func (c *Client) listGroups(ctx context.Context) (groups []Group, failure error) {
	cluster, err := askAny[*kmetadata.Response](ctx, c.metadata, &kmetadata.Request{TopicNames: []string{}})
	if err != nil {
		return nil, err
	}
	for id, address := range brokerAddresses(cluster) {
		response, err := askKmsg[*kmsg.ListGroupsResponse](ctx, c.pool, address, &kmsg.ListGroupsRequest{Version: 2})
		if err = cmp.Or(err, codeError(response.ErrorCode, "")); err != nil {
			failure = fmt.Errorf("broker %d did not list its groups: %w", id, err)
		}
		for _, listed := range response.Groups {
			// A group that only commits offsets has no type. Connect's workers,
			// share groups and the like commit none.
			if slices.Contains([]string{"", "consumer", "streams"}, listed.ProtocolType) {
				groups = append(groups, Group{Name: listed.Group, coordinator: address})
			}
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(groups, func(a, b Group) bool { return a.Name == b.Name }), failure
}

func (c *Client) fetchCommitted(ctx context.Context, group *Group) error {
	// Naming no topics asks for all of them.
	response, err := askKmsg[*kmsg.OffsetFetchResponse](ctx, c.pool, group.coordinator, &kmsg.OffsetFetchRequest{Version: 5, Group: group.Name})
	if err = cmp.Or(err, groupError(response.ErrorCode)); err != nil {
		return err
	}
	group.Committed = map[string]map[int]int64{}
	for _, topic := range response.Topics {
		offsets := map[int]int64{}
		for _, partition := range topic.Partitions {
			if partition.ErrorCode == 0 && partition.Offset >= 0 {
				offsets[int(partition.Partition)], group.Committed[topic.Topic] = partition.Offset, offsets
			}
		}
	}
	return nil
}

// describeGroup tries each protocol in turn, as Kafka's own admin client does.
func (c *Client) describeGroup(ctx context.Context, group *Group) error {
	if err := c.describeConsumerGroup(ctx, group); group.State != "" || err != nil {
		return err
	}
	return c.describeClassicGroup(ctx, group)
}

// describeConsumerGroup leaves a group of any other protocol as it is.
func (c *Client) describeConsumerGroup(ctx context.Context, group *Group) error {
	request := &kmsg.ConsumerGroupDescribeRequest{Groups: []string{group.Name}}
	response, err := askKmsg[*kmsg.ConsumerGroupDescribeResponse](ctx, c.pool, group.coordinator, request)
	if errors.Is(err, errUnsupportedRequest) {
		return nil
	}
	if err != nil || len(response.Groups) != 1 || response.Groups[0].ErrorCode != 0 {
		return err
	}
	names := sync.OnceValues(func() (map[[16]byte]string, error) { return c.topicNames(ctx, group.coordinator) })
	var members []Member
	for _, described := range response.Groups[0].Members {
		member := Member{ClientID: described.ClientID, Host: described.ClientHost, Subscribed: described.SubscribedTopics, Assigned: map[string][]int32{}}
		for _, topic := range described.Assignment.TopicPartitions {
			if topic.Topic == "" { // the embedded broker gives only the id
				byID, err := names()
				if err != nil {
					return err
				}
				topic.Topic = byID[topic.TopicID]
			}
			member.Assigned[topic.Topic] = topic.Partitions
		}
		members = append(members, member)
	}
	group.State, group.Members = response.Groups[0].State, members
	return nil
}

// topicNames returns every topic's name by its id.
func (c *Client) topicNames(ctx context.Context, address string) (map[[16]byte]string, error) {
	response, err := askKmsg[*kmsg.MetadataResponse](ctx, c.pool, address, &kmsg.MetadataRequest{Version: 10})
	names := map[[16]byte]string{}
	for _, topic := range response.Topics {
		if topic.Topic != nil {
			names[topic.TopicID] = *topic.Topic
		}
	}
	return names, err
}

func (c *Client) describeClassicGroup(ctx context.Context, group *Group) error {
	request := &kmsg.DescribeGroupsRequest{Version: 2, Groups: []string{group.Name}}
	response, err := askKmsg[*kmsg.DescribeGroupsResponse](ctx, c.pool, group.coordinator, request)
	if err != nil || len(response.Groups) != 1 {
		return err
	}
	described := response.Groups[0]
	// Dead is also what Kafka calls a group of a protocol that this request predates.
	if described.ErrorCode != 0 || described.State == "Dead" {
		return groupError(described.ErrorCode)
	}
	group.State = described.State
	for _, member := range described.Members {
		group.Members = append(group.Members, classicMember(member))
	}
	return nil
}

// classicMember reads what clients wrote for each other. Both parts are empty
// during a rebalance, which leaves a member with no topics.
func classicMember(described kmsg.DescribeGroupsResponseGroupMember) Member {
	member := Member{ClientID: described.ClientID, Host: described.ClientHost, Assigned: map[string][]int32{}}
	var subscription kmsg.ConsumerMemberMetadata
	if subscription.ReadFrom(described.ProtocolMetadata) == nil {
		member.Subscribed = subscription.Topics
	}
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(described.MemberAssignment) == nil {
		for _, topic := range assignment.Topics {
			member.Assigned[topic.Topic] = topic.Partitions
		}
	}
	return member
}

// groupError passes over a group that was deleted since it was listed.
func groupError(code int16) error {
	if kafkago.Error(code) == kafkago.GroupIdNotFound {
		return nil
	}
	return codeError(code, "")
}
