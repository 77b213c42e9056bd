package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// assignor names the rule that gives the partition to the member that has it
// already. Replicas of different releases share the group, so the name and the
// bytes that members exchange must not change.
const assignor = "schemagate-incumbent"

var (
	errRejoin   = errors.New("the group is rebalancing")
	errExpelled = errors.New("the group no longer knows this member")
)

// membership is one member of a group, in Kafka's classic group protocol, which
// every broker has. franz-go finds the coordinator and sends the requests. Its
// group consumer cannot be used: it does not tell when Kafka last confirmed the
// member, and a term is counted from that moment.
type membership struct {
	Election
	kgo        *kgo.Client
	id         string
	generation int32
	// stable is set once the generation is complete, and assigned if it gave this
	// member the partition.
	stable, assigned bool
}

// renew asks Kafka to confirm the membership, and joins the group if it has to.
// It returns when it sent the request that confirmed it. lingering is a context
// that ends a moment after ctx.
func (m *membership) renew(ctx, lingering context.Context, leading bool) (asked time.Time, err error) {
	if m.stable {
		asked = time.Now()
		return asked, m.heartbeat(ctx)
	}
	joining := ctx
	if m.id == "" {
		// Kafka answers a first join at once, with the member's id. Without the id
		// this member could not leave, and the others would wait a session timeout for it.
		joining = lingering
	}
	assignments, err := m.join(joining, leading)
	if err != nil {
		return asked, err
	}
	return time.Now(), m.sync(ctx, assignments)
}

func (m *membership) heartbeat(ctx context.Context) error {
	request := &kmsg.HeartbeatRequest{Group: m.Group, Generation: m.generation, MemberID: m.id}
	response, err := request.RequestWith(ctx, m.kgo)
	if err != nil {
		return kgoError(err, "")
	}
	return m.answered(response.ErrorCode)
}

// join returns the assignments, if Kafka has picked this member to make them.
func (m *membership) join(ctx context.Context, leading bool) ([]kmsg.SyncGroupRequestGroupAssignment, error) {
	// The member with the highest priority gets the partition. A leader's priority
	// is its generation, so if two members think that they lead, the later one wins.
	var priority uint32
	if leading {
		priority = uint32(m.generation)
	}
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{m.Topic}, UserData: binary.BigEndian.AppendUint32(nil, priority)}
	request := &kmsg.JoinGroupRequest{
		Group: m.Group, MemberID: m.id, ProtocolType: "consumer",
		SessionTimeoutMillis: milliseconds(m.SessionTimeout), RebalanceTimeoutMillis: milliseconds(m.SessionTimeout),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: assignor, Metadata: subscription.AppendTo(nil)}},
	}
	joined, err := request.RequestWith(ctx, m.kgo)
	if err != nil {
		return nil, kgoError(err, "")
	}
	m.id = cmp.Or(joined.MemberID, m.id)
	if err := m.answered(joined.ErrorCode); err != nil {
		return nil, err
	}
	m.generation = joined.Generation
	return m.assign(joined.Members), nil
}

func (m *membership) assign(members []kmsg.JoinGroupResponseMember) (assignments []kmsg.SyncGroupRequestGroupAssignment) {
	priorityOf := func(member kmsg.JoinGroupResponseMember) []byte {
		var subscription kmsg.ConsumerMemberMetadata
		_ = subscription.ReadFrom(member.ProtocolMetadata) // What cannot be read has the lowest priority.
		return subscription.UserData
	}
	slices.SortStableFunc(members, func(a, b kmsg.JoinGroupResponseMember) int { return slices.Compare(priorityOf(b), priorityOf(a)) })
	for i, member := range members {
		var share kmsg.ConsumerMemberAssignment
		if i == 0 {
			share.Topics = []kmsg.ConsumerMemberAssignmentTopic{{Topic: m.Topic, Partitions: []int32{0}}}
		}
		assignments = append(assignments, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: share.AppendTo(nil)})
	}
	return assignments
}

func (m *membership) sync(ctx context.Context, assignments []kmsg.SyncGroupRequestGroupAssignment) error {
	request := &kmsg.SyncGroupRequest{
		Group: m.Group, Generation: m.generation, MemberID: m.id,
		ProtocolType: new("consumer"), Protocol: new(assignor), GroupAssignment: assignments,
	}
	synced, err := request.RequestWith(ctx, m.kgo)
	if err != nil {
		return kgoError(err, "")
	}
	if err := m.answered(synced.ErrorCode); err != nil {
		return err
	}
	var share kmsg.ConsumerMemberAssignment
	m.stable, m.assigned = true, share.ReadFrom(synced.MemberAssignment) == nil && len(share.Topics) > 0
	return nil
}

// leave lets another member take over at once. If it fails, the others only
// have to wait for the session timeout, so its error is ignored.
func (m *membership) leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	// Old versions of the request carry MemberID, and new ones Members.
	request := &kmsg.LeaveGroupRequest{Group: m.Group, MemberID: m.id, Members: []kmsg.LeaveGroupRequestMember{{MemberID: m.id}}}
	_, _ = request.RequestWith(ctx, m.kgo)
}

// answered notes what the coordinator's error code says of the membership.
func (m *membership) answered(code int16) error {
	switch code {
	case kerr.RebalanceInProgress.Code, kerr.MemberIDRequired.Code, kerr.IllegalGeneration.Code:
		m.stable = false
		return errRejoin
	case kerr.UnknownMemberID.Code:
		m.stable, m.id = false, ""
		return errExpelled
	}
	return codeError(code, "")
}
