package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

const someKey = "Idempotency-Key: 5f0c"

func TestRepeatedRequestGetsTheFirstAnswer(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	body := lines(good, bad)
	g.Want(g.Post(records+"?dry_run=true", good, someKey), 200, "valid") // uses up no key
	first := g.Want(g.Post(records+"?key=k", body, ndjson, someKey), 202, "accepted dead_lettered")
	equal(t, "the repeat's answer", g.Post(records+"?key=k", gzipped(body), ndjson, someKey, "Content-Encoding: gzip").Body, first.Body)

	wantProblem(t, g.Post(records+"?key=k", good, ndjson, someKey), 409, "idempotency-conflict", "new key")
	wantProblem(t, g.Post(records+"?key=other", body, ndjson, someKey), 409, "idempotency-conflict", "new key")
	wantProblem(t, g.Post(records, body, ndjson, "Idempotency-Key: "), 400, "bad-request", "Idempotency-Key")
	wantPayloads(t, g, good)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 1)

	g.Want(g.Post(records+"?key=k", sku(2), someKey, "Gateway-Producer: another"), 200, "accepted")
	wantPayloads(t, g, good, sku(2))
}

func TestConcurrentRepeatsWriteOnce(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start("topics: [{name: TOPIC}]")
	release := kafka.holdWrites(t)
	answers := make([]gatewaytest.Response, 16)
	var requests sync.WaitGroup
	for i := range answers {
		requests.Go(func() { answers[i] = g.Post(records, good, someKey) })
	}
	testenv.Eventually(t, "the write reaches Kafka", func() bool { return kafka.held.Load() > 0 })
	wantProblem(t, g.Post(records, sku(2), someKey), 409, "idempotency-conflict", "")
	release()
	requests.Wait()
	for _, answer := range answers {
		equal(t, "answer", g.Want(answer, 200, "accepted").Body, answers[0].Body)
	}
	wantPayloads(t, g, good)
}

func TestDuplicateThroughAnotherReplicaHasTheSameID(t *testing.T) {
	g := startItems(t, "")
	other := g.Start("topics: [{name: TOPIC}]")
	g.Want(g.Post(records+"?key=k", lines(good, good), ndjson, someKey), 200, "accepted accepted")
	g.Want(other.Post(records+"?key=k", lines(good, good), ndjson, someKey), 200, "accepted accepted")
	g.Want(g.Start("topics: [{name: TOPIC}]").Post(records+"?key=k", sku(2), someKey), 200, "accepted")

	var ids []string
	for _, record := range g.Stored(g.Topic) {
		ids = append(ids, backendtest.Headers(record)["gateway.id"])
	}
	if ids[0] == "" || ids[0] == ids[1] || ids[0] != ids[2] || ids[1] != ids[3] || ids[4] == ids[0] {
		t.Errorf("ids are %q, want a b a b c", ids)
	}
}

var acrossPartitions = fmt.Sprintf(`{"records":[{"partition":0,"value":%s},{"partition":1,"value":%s},{"value":%s}]}`, sku(0), sku(1), bad)

func TestRetryAfter503WritesOnlyWhatSurelyWasNotWritten(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start("{kafka: {delivery_timeout: 2s}, topics: [{name: TOPIC, on_invalid: dead_letter}]}")
	waitForReadiness(t, g, 200)
	kafka.failure.Store(kerr.NotEnoughReplicas)
	wantProblem(t, g.Want(g.Post(batch, acrossPartitions, someKey), 503, "accepted failed failed"), 503, "kafka-unavailable", "")

	kafka.failure.Store(nil)
	g.Want(g.Post(batch, acrossPartitions, someKey), 202, "accepted accepted dead_lettered")
	g.Want(g.Post(batch, acrossPartitions, someKey), 202, "accepted accepted dead_lettered")
	wantPayloads(t, g, sku(0), sku(1))
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 1)
}

func TestRecordOfUnknownOutcomeIsNeverWrittenAgainUnderItsKey(t *testing.T) {
	b, kafka := withFaultyKafka(t)
	g := b.Start("{kafka: {delivery_timeout: 2s}, topics: [{name: TOPIC, on_invalid: dead_letter}]}")
	waitForReadiness(t, g, 200)
	kafka.failure.Store(kerr.NotEnoughReplicasAfterAppend)
	g.Want(g.Post(batch, acrossPartitions, someKey), 503, "accepted unknown failed")

	kafka.failure.Store(nil)
	for range 2 {
		response := g.Want(g.Post(batch, acrossPartitions, someKey), 503, "accepted unknown dead_lettered")
		wantProblem(t, response, 503, "outcome-unknown", "twice")
	}
	wantPayloads(t, g, sku(0))
}

func TestOldestAnswersGoWhenTheWindowIsFull(t *testing.T) {
	g := startItems(t, "")
	g = g.Start("{idempotency: {memory_bytes: 1048576}, topics: [{name: TOPIC}]}")
	large := strings.Repeat(bad+"\n", 1000)
	for i := range 6 {
		equal(t, "status", g.Post(records, large, ndjson, fmt.Sprint("Idempotency-Key: ", i)).Status, 422)
	}
	equal(t, "status of the newest key with another body", g.Post(records, good, "Idempotency-Key: 5").Status, 409)
	equal(t, "status of the oldest key with another body", g.Post(records, good, "Idempotency-Key: 0").Status, 200)
}
