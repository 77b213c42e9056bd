package kafka

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/testenv"
)

// candidate stands in an election until it is withdrawn.
type candidate struct {
	terms    atomic.Int32
	leading  atomic.Bool
	withdraw func()
}

func stand(t *testing.T, cluster *testCluster, election Election) *candidate {
	t.Helper()
	client := cluster.client(Config{})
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

func TestALeaderStaysTheOnlyOneWhenAnotherJoins(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	// No wait in this test outlasts the session, so only a rebalance can get it further.
	election := Election{Group: uniqueName(), Topic: cluster.topic(1), SessionTimeout: 5 * time.Minute}
	first := stand(t, cluster, election)
	testenv.Eventually(t, "the first leads", first.leading.Load)

	second, observer := stand(t, cluster, election), cluster.franz()
	testenv.Eventually(t, "both are members", func() bool {
		described, err := (&kmsg.DescribeGroupsRequest{Groups: []string{election.Group}}).RequestWith(t.Context(), observer)
		return err == nil && described.Groups[0].State == "Stable" && len(described.Groups[0].Members) == 2
	})
	if !first.leading.Load() || first.terms.Load() != 1 || second.terms.Load() != 0 {
		t.Errorf("the first has had %d terms, and the second %d", first.terms.Load(), second.terms.Load())
	}
	first.withdraw()
	testenv.Eventually(t, "the second takes over", second.leading.Load)
}
