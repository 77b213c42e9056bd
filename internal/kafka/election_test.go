package kafka

import (
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/testenv"
)

// candidate stands in an election until it is withdrawn.
type candidate struct {
	terms    atomic.Int32
	leading  atomic.Bool
	withdraw func()
}

func stand(t *testing.T, client *Client, election Election) *candidate {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var standing sync.WaitGroup
	c := &candidate{withdraw: func() { cancel(); standing.Wait() }}
	t.Cleanup(c.withdraw)
	standing.Go(func() {
		client.Lead(ctx, election, func(term context.Context) {
			c.terms.Add(1)
			c.leading.Store(true)
			<-term.Done()
			c.leading.Store(false)
		})
	})
	return c
}

func TestALeaderKeepsItsTermThroughANewCoordinatorAndNewSASLSessions(t *testing.T) {
	t.Parallel()
	fake, config := securedFake(t, kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "2000"}))
	var logins atomic.Int32
	login := config.Security.Login
	config.Security.Login = func(ctx context.Context) (*Login, error) {
		logins.Add(1)
		return login(ctx)
	}
	cluster := &testCluster{t: t, brokers: config.Brokers}
	leader := stand(t, cluster.client(config), Election{Group: "g", Topic: "orders", SessionTimeout: 5 * time.Minute})
	testenv.Eventually(t, "it leads", leader.leading.Load)
	moved := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.NotCoordinator, Count: 2})
	testenv.Eventually(t, "the coordinator has moved", func() bool { return moved.Hits() == 2 })
	before := logins.Load()
	testenv.Eventually(t, "heartbeats have gone through two more sessions", func() bool { return logins.Load() >= before+3 })
	if !leader.leading.Load() || leader.terms.Load() != 1 {
		t.Errorf("it has had %d terms", leader.terms.Load())
	}
}

func TestATermEndsWhenKafkaStopsConfirmingIt(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.GroupMinSessionTimeout(time.Second))
	leader := stand(t, cluster.client(Config{}), Election{Group: "g", Topic: "t", SessionTimeout: TermMargin + 2*time.Second})
	testenv.Eventually(t, "it leads", leader.leading.Load)
	fault := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.NotCoordinator, Count: -1})
	testenv.Eventually(t, "the term ends", func() bool { return !leader.leading.Load() })
	fault.Remove()
	testenv.Eventually(t, "it leads again", leader.leading.Load)
}

// freezingConn times out, without the wait, while its broker is the frozen one.
type freezingConn struct {
	net.Conn
	frozen *atomic.Value
}

func (c freezingConn) Write(data []byte) (int, error) {
	if c.frozen.Load() == c.RemoteAddr().String() {
		return 0, &net.OpError{Op: "write", Err: os.ErrDeadlineExceeded}
	}
	return c.Conn.Write(data)
}

func TestAMemberLeavesAFrozenCoordinatorForTheNextOne(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(2))
	var frozen atomic.Value
	client := cluster.client(Config{dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		return freezingConn{socket, &frozen}, err
	}})
	leader := stand(t, client, Election{Group: "g", Topic: "t", SessionTimeout: 5 * time.Minute})
	testenv.Eventually(t, "it leads", leader.leading.Load)
	old := cluster.fake.CoordinatorFor("g")
	frozen.Store(cluster.brokers[old])
	for cluster.fake.CoordinatorFor("g") == old {
		cluster.fake.RehashCoordinators()
	}
	heartbeats := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Observe: true, Count: -1})
	testenv.Eventually(t, "heartbeats arrive again", func() bool { return heartbeats.Hits() > 1 })
}

func TestALeaderStaysTheOnlyOneWhenAnotherJoins(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	// No wait in this test outlasts the session, so only a rebalance can get it further.
	election := Election{Group: uniqueName(), Topic: cluster.topic(1), SessionTimeout: 5 * time.Minute}
	first := stand(t, cluster.client(Config{}), election)
	testenv.Eventually(t, "the first leads", first.leading.Load)

	second, observer := stand(t, cluster.client(Config{}), election), cluster.franz()
	var described *kmsg.DescribeGroupsResponse
	testenv.Eventually(t, "both are members", func() bool {
		var err error
		described, err = (&kmsg.DescribeGroupsRequest{Groups: []string{election.Group}}).RequestWith(t.Context(), observer)
		return err == nil && described.Groups[0].State == "Stable" && len(described.Groups[0].Members) == 2
	})
	if !first.leading.Load() || first.terms.Load() != 1 || second.terms.Load() != 0 {
		t.Errorf("the first has had %d terms, and the second %d", first.terms.Load(), second.terms.Load())
	}
	// Replicas of the last release join the same group, and send exactly this.
	subscription := "\x00\x00\x00\x00\x00\x01\x00\x18" + election.Topic + "\x00\x00\x00\x04"
	group, sent := described.Groups[0], map[string]bool{}
	for _, member := range group.Members {
		sent[string(member.ProtocolMetadata)] = true
	}
	if group.Protocol != "schemagate-incumbent" || !sent[subscription+"\x00\x00\x00\x00"] || !sent[subscription+"\x00\x00\x00\x01"] {
		t.Errorf("the members sent %q for the protocol %s", slices.Collect(maps.Keys(sent)), group.Protocol)
	}
	first.withdraw()
	testenv.Eventually(t, "the second takes over", second.leading.Load)
}
