package e2e

import (
	"net"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func waitForReadiness(t *testing.T, g *gatewaytest.Gateway, status int) {
	t.Helper()
	testenv.Eventually(t, "/readyz changes", func() bool { return g.Get("/readyz").Status == status })
}

func TestRegistryOutageIsServedFromCacheOrIs503(t *testing.T) {
	b := newBackend(t)
	b.CreateTopic(b.Topic+"-cold", 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.Register(b.Topic+"-cold-value", validate.JSONSchema, itemJSON)
	down, refused := b.UseRegistryOutage()
	g := b.Start(`{registry: {refresh: 100ms}, defaults: {on_invalid: dead_letter, dead_letter_topic: TOPIC.dlq}, topics: [{name: TOPIC}, {name: "TOPIC-*"}]}`)
	waitForReadiness(t, g, 200)

	down.Store(true)
	testenv.Eventually(t, "a refresh has failed", func() bool { return refused.Load() > 0 })
	g.Want(g.Post(records+"?key=k", good), 200, "accepted") // the topic's first request
	equal(t, "/readyz", g.Get("/readyz").Status, 200)

	cold := g.Post("/v1/topics/TOPIC-cold/records", lines(good, bad), ndjson)
	wantProblem(t, cold, 503, "registry-unavailable", g.Topic+"-cold-value")
	equal(t, "retriable", cold.Reply.Retriable, true)
	// An id that cannot be looked up may well be a good one.
	wantProblem(t, g.Post(records, framed(77, good), binary), 503, "registry-unavailable", "")
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)

	down.Store(false)
	testenv.Eventually(t, "the cold topic works", func() bool { return g.Post("/v1/topics/TOPIC-cold/records", good).Status == 200 })
}

func TestReplicaIsNotReadyUntilItHasReachedTheRegistry(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	down, _ := b.UseRegistryOutage()
	down.Store(true)
	g := b.Start("topics: [{name: TOPIC}]")
	equal(t, "/healthz", g.Get("/healthz").Status, 200)
	testenv.Eventually(t, "/readyz blames the registry", func() bool { return strings.Contains(g.Get("/readyz").Reply.Detail, "registry") })
	down.Store(false)
	waitForReadiness(t, g, 200)
}

func TestKafkaOutageIs503AndTheGatewayRecovers(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	stopKafka, restartKafka := b.UseStoppableKafka()
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start("{kafka: {delivery_timeout: 2s}, topics: [{name: TOPIC, on_invalid: dead_letter}]}")
	waitForReadiness(t, g, 200)
	g.Want(g.Post(records, sku(1)), 200, "accepted")

	stopKafka()
	waitForReadiness(t, g, 503)
	response := g.Want(g.Post(records, lines(sku(2), bad), ndjson), 503, "failed failed")
	wantProblem(t, response, 503, "kafka-unavailable", "")
	equal(t, "retriable", response.Reply.Retriable, true)
	g.Want(g.Post(records+"?dry_run=true", good), 200, "valid")

	restartKafka()
	waitForReadiness(t, g, 200)
	testenv.Eventually(t, "writes work again", func() bool { return g.Post(records, sku(3)).Status == 200 })
	wantPayloads(t, g, sku(1), sku(3))
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}

func TestDrainAnswersTheRequestsThatItTook(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start("topics: [{name: TOPIC}]")
	release := kafka.holdWrites(t)
	answered, drained := make(chan gatewaytest.Response, 1), make(chan error, 1)
	go func() { answered <- g.Post(records, good) }()
	testenv.Eventually(t, "the write reaches Kafka", func() bool { return kafka.held.Load() > 0 })

	go func() { drained <- g.Drain() }()
	testenv.Eventually(t, "new connections are refused", func() bool {
		connection, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
		if err == nil {
			connection.Close()
		}
		return err != nil
	})
	equal(t, "answers before Kafka's", len(answered), 0)
	release()
	g.Want(<-answered, 200, "accepted")
	equal(t, "the drain's error", <-drained, nil)
	wantPayloads(t, g, good)
}
