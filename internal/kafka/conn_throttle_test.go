package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/testenv"
)

func TestAThrottlingBrokerGetsNoWritesUntilTheThrottleEnds(t *testing.T) {
	t.Parallel()
	cluster, network, log := fakeCluster(t, kfake.NumBrokers(2)), newNetwork(t), new(logBook)
	topic, other := cluster.topic(1), cluster.topic(1)
	check(t, errors.Join(cluster.fake.MoveTopicPartition(topic, 0, 0), cluster.fake.MoveTopicPartition(other, 0, 0)))
	client, runOut := impatientClient(t, cluster, topic, Config{dial: network.dial, Logger: log.logger(), refreshEvery: 50 * time.Millisecond})

	const throttle = 300 * time.Millisecond
	network.throttleNext.Store(milliseconds(throttle))
	before := time.Now()
	produceAll(t, client, topic, values("brief"))
	if produceAll(t, client, other, values("after")); time.Since(before) < throttle {
		t.Error("a write to another topic on the broker did not wait")
	}

	network.throttleNext.Store(milliseconds(time.Hour))
	produceAll(t, client, topic, values("long"))
	sent := network.requests.Load()
	held := runOut(values("held"))
	wantOutcomes(t, held, NotWritten)
	wantError(t, held[0].Err, errThrottled)
	if got := network.requests.Load() - sent; got != 0 {
		t.Errorf("%d requests were sent during the throttle", got)
	}
	must(client.Spans(t.Context(), topic)) // Reads go on, over a connection that is not muted.

	waiting := produceLater(t, client, topic, values("moved"))
	awaitQueued(t, client, topic, 1)
	check(t, cluster.fake.MoveTopicPartition(topic, 0, 1))
	wantOutcomes(t, waiting(), Written)
	cluster.wantValues(topic, "first", "brief", "long", "moved")
	testenv.Eventually(t, "the log says so once", func() bool { return log.count("a Kafka broker throttles") == 1 })
}

func TestAThrottledReadWaitsBeforeItAsksAgain(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	produceAll(t, client, topic, values("v"))
	const throttle = briefMute + 200*time.Millisecond
	cluster.fake.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.FetchResponse{Version: r.GetVersion(), ThrottleMillis: milliseconds(throttle)}, nil, true
	})
	before := time.Now()
	if page := must(client.Fetch(t.Context(), topic, 0, 0, 1, 0)); len(page.Records) != 1 || time.Since(before) < throttle {
		t.Errorf("got %d records after %v", len(page.Records), time.Since(before))
	}
}

// The quota is for a client id that no other test has. The first write is so far over it that
// the broker mutes the connection for longer than a request may take.
func TestWritesUnderApacheKafkasQuotaAreSentOnce(t *testing.T) {
	if testenv.ApacheKafka() == nil {
		t.Skip("the embedded broker does not enforce quotas")
	}
	t.Parallel()
	const bytesPerSecond, requestTimeout = 50_000, 3 * time.Second
	cluster, network := anyCluster(t), newNetwork(t)
	network.clientID = rand.Text()[:len(clientID)]
	setQuota := func(ctx context.Context, remove bool) {
		altered := must(cluster.admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &network.clientID}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: bytesPerSecond, Remove: remove}},
		}}))
		check(t, altered[0].Err)
	}
	setQuota(t.Context(), false)
	defer setQuota(t.Context(), true)
	// A broker applies changes in order, so one that knows the topic has the quota.
	topic, client := cluster.topic(1), cluster.client(Config{dial: network.dial})
	client.producer.requestTimeout = requestTimeout
	produceAll(t, client, topic, values("first"))

	// Kafka lets a client use ten seconds of its quota at once.
	large := strings.Repeat("x", 16*bytesPerSecond)
	produceAll(t, client, topic, values(large))
	sent, before := network.requests.Load(), time.Now()
	produceAll(t, client, topic, values("next"))
	if got := network.requests.Load() - sent; got != 1 || time.Since(before) < requestTimeout {
		t.Errorf("the next write took %d requests and %v, want one request after the throttle", got, time.Since(before))
	}
	cluster.wantValues(topic, "first", large, "next")
}
