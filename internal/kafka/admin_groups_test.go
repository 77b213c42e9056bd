package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/testenv"
)

func TestADeniedGroupHidesNoOther(t *testing.T) {
	cluster := fakeCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	if groups, err := client.Groups(t.Context()); len(groups) != 0 || err != nil {
		t.Errorf("with no groups, got %+v and %v", groups, err)
	}
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 7, -1)
	for _, group := range []string{"a", "denied", "z"} {
		check(t, cluster.admin.CommitAllOffsets(t.Context(), group, offsets))
	}
	cluster.fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.OffsetFetch, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe}, Group: "denied",
		Err: kerr.GroupAuthorizationFailed, Count: -1,
	})
	groups, err := client.Groups(t.Context())
	_ = wantRefusal(t, err, "ACLs deny")
	var got []string
	for _, group := range groups {
		got = append(got, fmt.Sprint(group.Name, ":", group.State, ":", group.Committed[topic]))
	}
	if want := "[a:Empty:map[0:7] denied::map[] z:Empty:map[0:7]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCommittedOffsetsNeedNoLookUpOfTopicIDs(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 7, -1)
	check(t, cluster.admin.CommitAllOffsets(t.Context(), "g", offsets))
	cluster.fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.fake.KeepControl()
		topics := request.(*kmsg.MetadataRequest).Topics
		return nil, errors.New("hang up"), len(topics) > 0 && topics[0].Topic == nil
	})
	if groups := must(client.Groups(t.Context())); len(groups) != 1 || groups[0].Committed[topic][0] != 7 {
		t.Errorf("got %+v", groups)
	}
}

// silentConn drops what is written to it, so no answer ever comes.
type silentConn struct{ net.Conn }

func (silentConn) Write(data []byte) (int, error) { return len(data), nil }

func TestAFrozenBrokerHidesOnlyItsOwnGroups(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(2))
	topic := cluster.topic(1)
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 7, -1)
	check(t, cluster.admin.CommitAllOffsets(t.Context(), "g", offsets))
	frozen := cluster.brokers[1-cluster.fake.CoordinatorFor("g")]
	client := cluster.client(Config{DeliveryTimeout: time.Second, dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && address == frozen {
			socket = silentConn{socket}
		}
		return socket, err
	}})
	testenv.Eventually(t, "the group is described, with an error for the frozen broker", func() bool {
		groups, err := client.Groups(t.Context())
		return strings.Contains(fmt.Sprint(err), "did not list its groups") &&
			len(groups) == 1 && groups[0].State == "Empty" && groups[0].Committed[topic][0] == 7
	})
}
