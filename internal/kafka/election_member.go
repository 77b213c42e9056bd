package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// assignor names the way the partition is given out: to whoever has it already.
const assignor = "schemagate-incumbent"

var (
	errRejoin   = errors.New("the group is rebalancing")
	errExpelled = errors.New("the group no longer knows this member")
)

// membership speaks Kafka's classic group protocol, which every broker has.
type membership struct {
	Election
	client      *Client
	coordinator string
	id          string
	generation  int32
	// stable says that the generation is complete, and assigned that it gave this member the partition.
	stable, assigned bool
}

// renew confirms the member's place, and returns when it asked. parting
// outlasts ctx by a moment.
func (m *membership) renew(ctx, parting context.Context, incumbent bool) (asked time.Time, err error) {
	if m.coordinator == "" {
		if err := m.findCoordinator(ctx); err != nil {
			return asked, err
		}
	}
	if m.stable {
		asked = time.Now()
		return asked, m.heartbeat(ctx)
	}
	joining := ctx
	if m.id == "" {
		// The answer is only an id, without which this member could not leave,
		// and the others would wait a session timeout for it.
		joining = parting
	}
	assignments, err := m.join(joining, incumbent)
	if err != nil {
		return asked, err
	}
	return time.Now(), m.sync(ctx, assignments)
}

// heartbeat uses kmsg, because kafka-go's answer has its two fields the wrong
// way round, and so reads every refusal as a success.
func (m *membership) heartbeat(ctx context.Context) error {
	request := &kmsg.HeartbeatRequest{Version: 2, Group: m.Group, Generation: m.generation, MemberID: m.id}
	response, err := askKmsg[*kmsg.HeartbeatResponse](ctx, m.client.pool, m.coordinator, request)
	if err != nil {
		return m.unanswered(ctx, err)
	}
	return m.answered(response.ErrorCode)
}

func (m *membership) findCoordinator(ctx context.Context) error {
	found, err := askAny[*findcoordinator.Response](ctx, m.client.metadata, &findcoordinator.Request{Key: m.Group})
	if err != nil {
		return err
	}
	if found.ErrorCode == 0 {
		m.coordinator = net.JoinHostPort(found.Host, strconv.Itoa(int(found.Port)))
	}
	return codeError(found.ErrorCode, "")
}

// join returns the assignments, if Kafka has picked this member to make them.
func (m *membership) join(ctx context.Context, incumbent bool) ([]syncgroup.RequestAssignment, error) {
	// An incumbent's claim is its generation, so that the later of two wins.
	var claim uint32
	if incumbent {
		claim = uint32(m.generation)
	}
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{m.Topic}, UserData: binary.BigEndian.AppendUint32(nil, claim)}
	joined, err := askCoordinator(ctx, m, m.SessionTimeout+attemptTimeout, &joingroup.Request{
		GroupID: m.Group, MemberID: m.id, ProtocolType: "consumer",
		SessionTimeoutMS: milliseconds(m.SessionTimeout), RebalanceTimeoutMS: milliseconds(m.SessionTimeout),
		Protocols: []joingroup.RequestProtocol{{Name: assignor, Metadata: subscription.AppendTo(nil)}},
	}, func(r *joingroup.Response) int16 {
		m.id = cmp.Or(r.MemberID, m.id)
		return r.ErrorCode
	})
	if err != nil {
		return nil, err
	}
	m.generation = joined.GenerationID
	return m.assign(joined.Members), nil
}

func (m *membership) assign(members []joingroup.ResponseMember) (assignments []syncgroup.RequestAssignment) {
	claimOf := func(member joingroup.ResponseMember) []byte {
		var subscription kmsg.ConsumerMemberMetadata
		_ = subscription.ReadFrom(member.Metadata) // what cannot be read claims nothing
		return subscription.UserData
	}
	slices.SortStableFunc(members, func(a, b joingroup.ResponseMember) int { return slices.Compare(claimOf(b), claimOf(a)) })
	for i, member := range members {
		var share kmsg.ConsumerMemberAssignment
		if i == 0 {
			share.Topics = []kmsg.ConsumerMemberAssignmentTopic{{Topic: m.Topic, Partitions: []int32{0}}}
		}
		assignments = append(assignments, syncgroup.RequestAssignment{MemberID: member.MemberID, Assignment: share.AppendTo(nil)})
	}
	return assignments
}

func (m *membership) sync(ctx context.Context, assignments []syncgroup.RequestAssignment) error {
	synced, err := askCoordinator(ctx, m, m.SessionTimeout+attemptTimeout, &syncgroup.Request{
		GroupID: m.Group, GenerationID: m.generation, MemberID: m.id,
		ProtocolType: "consumer", ProtocolName: assignor, Assignments: assignments,
	}, func(r *syncgroup.Response) int16 { return r.ErrorCode })
	if err != nil {
		return err
	}
	var share kmsg.ConsumerMemberAssignment
	m.stable, m.assigned = true, share.ReadFrom(synced.Assignments) == nil && len(share.Topics) > 0
	return nil
}

// leave spares the others the session timeout, which is all that a failure costs.
func (m *membership) leave(ctx context.Context) {
	if m.id == "" || m.coordinator == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	_, _ = askKmsg[*kmsg.LeaveGroupResponse](ctx, m.client.pool, m.coordinator, &kmsg.LeaveGroupRequest{Version: 2, Group: m.Group, MemberID: m.id})
}

// askCoordinator sends a request, and notes what its answer's code says of the membership.
func askCoordinator[R protocol.Message](ctx context.Context, m *membership, limit time.Duration, request protocol.Message, codeOf func(R) int16) (R, error) {
	response, err := ask[R](ctx, m.client.pool, m.coordinator, limit, request)
	if err != nil {
		return response, m.unanswered(ctx, err)
	}
	return response, m.answered(codeOf(response))
}

func (m *membership) unanswered(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		m.coordinator = ""
	}
	return err
}

func (m *membership) answered(code int16) error {
	switch kafkago.Error(code) {
	case 0:
		return nil
	case kafkago.RebalanceInProgress, kafkago.MemberIDRequired, kafkago.IllegalGeneration:
		m.stable = false
		return errRejoin
	case kafkago.UnknownMemberId:
		m.stable, m.id = false, ""
		return errExpelled
	default:
		m.coordinator = ""
		return codeError(code, "")
	}
}
