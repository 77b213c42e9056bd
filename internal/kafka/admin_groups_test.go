package kafka

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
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
