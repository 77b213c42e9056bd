package e2e

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const haltingTopic = "topics: [{name: TOPIC, on_invalid: halt}]"

func haltsOn(t *testing.T, g *gatewaytest.Gateway) []client.Halt {
	t.Helper()
	return bodyOf[client.Topic](t, g.Get(topicRoute), 200).Halts
}

// withOwnKafka gives the backend a broker that the test can compact and stop.
func withOwnKafka(t *testing.T) (*gatewaytest.Backend, *kfake.Cluster) {
	t.Helper()
	b, kafka := withFaultyKafka(t)
	return b, kafka.Cluster
}

func TestHaltHoldsOnEveryReplicaAndAfterRestarts(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	one, other := b.Start(haltingTopic), b.Start(haltingTopic)
	var slowest time.Duration
	for range 20 {
		one.Post(resumeRoute, "")
		testenv.Eventually(t, "the other replica runs", func() bool { return other.Post(records, good).Status == 200 })
		sent := time.Now()
		one.Want(one.Post(records, bad, fromProducer("checkout")), 422, "rejected")
		testenv.Eventually(t, "the other replica halts", func() bool { return other.Post(records, good).Status == 423 })
		slowest = max(slowest, time.Since(sent))
	}
	t.Logf("from sending the invalid record to a 423 on the other replica, the slowest of 20: %v", slowest)

	equal(t, "drains", fmt.Sprint(one.Drain(), other.Drain()), "<nil> <nil>")
	one, other = b.Start(haltingTopic), b.Start("topics: [{name: TOPIC, on_invalid: reject}]")
	for _, g := range []*gatewaytest.Gateway{one, other} { // without waiting for readiness
		equal(t, "the cause", haltIn(t, g.Post(records, good), 423).By, "checkout")
	}
}

func TestRacesEndAlikeOnEveryReplicaAndAfterCompaction(t *testing.T) {
	b, kafka := withOwnKafka(t)
	replicas := []*gatewaytest.Gateway{b.Start(haltingTopic), b.Start(haltingTopic), b.Start(haltingTopic)}
	for round := range 10 {
		replicas[0].Post(resumeRoute, "")
		var racing sync.WaitGroup
		for i, g := range replicas {
			racing.Go(func() { g.Post(records, bad, fromProducer(fmt.Sprint("p", round, i))) })
			racing.Go(func() { g.Post(haltRoute, "", fromProducer(fmt.Sprint("o", round, i))) })
		}
		if round%2 == 0 {
			racing.Go(func() { replicas[1].Post(resumeRoute, "") })
		}
		racing.Wait()
		// Resuming a producer that is not halted changes nothing, and reads the log to its end.
		want := bodyOf[client.HaltReply](t, replicas[0].Post(resumeRoute, `{"producer":"nobody"}`), 200).Halts
		if len(want) > 1 || round%2 == 1 && len(want) == 0 {
			t.Fatalf("round %d ends with %+v", round, want)
		}
		kafka.Compact()
		late := b.Start(haltingTopic)
		for _, g := range []*gatewaytest.Gateway{replicas[1], replicas[2], late} {
			got := bodyOf[client.HaltReply](t, g.Post(resumeRoute, `{"producer":"nobody"}`), 200).Halts
			equal(t, "halts", fmt.Sprint(got), fmt.Sprint(want))
		}
		equal(t, "the drain's error", late.Drain(), nil)
	}
}

func TestHaltThatCannotBeStoredIsNotClaimed(t *testing.T) {
	b, kafka := withOwnKafka(t)
	g := b.Start("{kafka: {delivery_timeout: 2s}, " + haltingTopic + "}")
	testenv.Eventually(t, "a write works", func() bool { return g.Post(records, good).Status == 200 })
	restore := refuseStateWrites(kafka)

	response := g.Want(g.Post(records, lines(good, bad), ndjson, "Idempotency-Key: k"), 503, "skipped rejected")
	wantProblem(t, response, 503, "halt-unconfirmed", "nothing was written, but topic "+g.Topic+" may not be halted")
	wantProblem(t, g.Post(haltRoute, ""), 503, "halt-unconfirmed", "may not be halted")
	equal(t, "halts", len(haltsOn(t, g)), 0)

	restore()
	testenv.Eventually(t, "the repeat halts the topic", func() bool {
		return g.Post(records, lines(good, bad), ndjson, "Idempotency-Key: k").Status != 503
	})
	wantProblem(t, g.Post(records, good), 423, "halted", "/sku")
}

// refuseStateWrites denies every write, and so is for a time when only the state topic gets any.
func refuseStateWrites(kafka *kfake.Cluster) (restore func()) {
	var restored atomic.Bool
	kafka.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if restored.Load() {
			return nil, nil, false
		}
		kafka.KeepControl()
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: topic.Topic,
				Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}})
		}
		return response, nil, true
	})
	return func() { restored.Store(true) }
}

func TestReplicaThatCannotReadTheStateWritesNothing(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start("{kafka: {create_topics: false, delivery_timeout: 500ms}, topics: [{name: TOPIC}]}")
	wantProblem(t, g.Post(records, good), 503, "not-ready", "is halted is not known")
	g.Want(g.Post(records+"?dry_run=true", good), 200, "valid")
	topic := bodyOf[client.Topic](t, g.Get(topicRoute), 200)
	equal(t, "halts are said to be unavailable", topic.Halts == nil && topic.Unavailable["halts"] != "", true)
	wantPayloads(t, g)
}
