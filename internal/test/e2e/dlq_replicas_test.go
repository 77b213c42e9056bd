package e2e

import (
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

// atOnce makes each call from a goroutine of its own.
func atOnce(calls ...func() gatewaytest.Response) []gatewaytest.Response {
	responses := make([]gatewaytest.Response, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() { responses[i] = call() })
	}
	running.Wait()
	return responses
}

func posting(g *gatewaytest.Gateway, path, body string) func() gatewaytest.Response {
	return func() gatewaytest.Response { return g.Post(path, body) }
}

func TestRenamedFieldIsPatchedAndReplayedOnceFromTwoReplicas(t *testing.T) {
	const count = 1000
	b := withQueue(t, 3)
	first, second := b.Start(deadLettering), b.Start(deadLettering)
	for n := 0; n < count; n += 200 {
		sendRenamed(t, first, n, 100, fromProducer("checkout"))
		sendRenamed(t, second, n+100, 100, fromProducer("checkout"))
	}
	wantBacklog(t, second, b.Topic, count)

	dry := outcomeOf(t, first.Post(replayRoute, `{"filter":{"producer":"checkout"},"dry_run":true,`+renamePatch+`}`))
	equal(t, "dry run", dry.Counts, client.OutcomeCounts{Replayed: count})
	wantPayloads(t, first)

	replayed := 0
	for _, response := range atOnce(posting(first, replayRoute, renameAll), posting(second, replayRoute, renameAll)) {
		replayed += outcomeOf(t, response).Counts.Replayed
	}
	equal(t, "replayed", replayed, count)
	seen := map[string]int{}
	for _, record := range b.Stored(b.Topic) {
		seen[string(record.Value[5:])]++
	}
	for n := range count {
		equal(t, "times the consumer sees "+sku(n), seen[sku(n)], 1)
	}
	for _, g := range []*gatewaytest.Gateway{first, second} {
		wantListed(t, g, "")
		wantBacklog(t, g, b.Topic, 0)
	}
}

func TestReplayAndDiscardNeverBothWin(t *testing.T) {
	b := withQueue(t, 2)
	first, second := b.Start(deadLettering), b.Start(deadLettering)
	var total client.OutcomeCounts
	for round := range 10 {
		ids := sendRenamed(t, first, 6*round, 6)
		for _, response := range atOnce(posting(first, replayRoute, byIDs(renamePatch, ids[:4]...)),
			posting(second, discardRoute, byIDs("", ids[2:]...)), posting(second, replayRoute, byIDs(renamePatch, ids[1], ids[5]))) {
			counts := outcomeOf(t, response).Counts
			total.Replayed, total.Discarded = total.Replayed+counts.Replayed, total.Discarded+counts.Discarded
		}
	}
	equal(t, "resolved", total.Replayed+total.Discarded, 60)
	equal(t, "written", len(b.Stored(b.Topic)), total.Replayed)
	equal(t, "discarded", len(listed(t, first, deadLetters+"?state=discarded")), total.Discarded)
}

func TestDeadLettersStateSurvivesCompactionAndRestart(t *testing.T) {
	b, kafka := withOwnKafka(t)
	g := b.Start(deadLettering)
	ids := sendRenamed(t, g, 0, 5)
	written := outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, ids[0], ids[3]))).Results[1].Written
	outcomeOf(t, g.Post(discardRoute, byIDs(`"reason":"a test"`, ids[1]), fromProducer("ana")))
	errant := reportErrant(t, g, "TOPIC", "billing", int32(written.Partition), written.Offset)
	if err := g.Drain(); err != nil {
		t.Fatal(err)
	}
	kafka.Compact()

	g = b.Start(deadLettering)
	wantListed(t, g, "", ids[2], ids[4], errant)
	wantListed(t, g, "state=replayed", ids[0], ids[3])
	discard := letterOf(t, g, ids[1]).History[1]
	equal(t, "discard", discard.Action+" by "+discard.By+": "+discard.Reason, "discarded by ana: a test")
	equal(t, "second report", reportErrant(t, g, "TOPIC", "billing", int32(written.Partition), written.Offset), errant)
	equal(t, "counts", outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, ids...))).Counts, client.OutcomeCounts{Replayed: 2, AlreadyResolved: 3})
}

func TestOutageInMidReplayLeavesLettersOpen(t *testing.T) {
	b, kafka := withOwnKafka(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	healthy := b.Start(deadLettering)
	ids := sendRenamed(t, healthy, 0, 3)
	fault := kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: b.Topic, Err: kerr.NotEnoughReplicas, Count: -1})
	hasty := b.Start("{kafka: {delivery_timeout: 2s}, " + deadLettering + "}")
	waitForReadiness(t, hasty, 200)
	results := bodyOf[client.Outcome](t, hasty.Post(replayRoute, renameAll), 503).Results
	equal(t, "results", len(results) == 3 && results[0].ID == ids[0] && results[0].Status == "failed", true)
	wantListed(t, healthy, "", ids...)
	fault.Remove()
	equal(t, "replayed", outcomeOf(t, healthy.Post(replayRoute, renameAll)).Counts.Replayed, 3)
	wantPayloads(t, healthy, sku(0), sku(1), sku(2))
}

func TestReplayThatIsCutShortSaysWhatItWrote(t *testing.T) {
	b, kafka := withOwnKafka(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(deadLettering)
	sendRenamed(t, g, 0, 2)
	g.Want(g.Post(records, good), 200, "accepted")
	original := g.Stored(g.Topic)[0]
	errant := reportErrant(t, g, "TOPIC", "g", original.Partition, original.Offset)
	kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: b.Topic + ".retry.g", Err: kerr.TopicAuthorizationFailed, Count: -1})

	caller, err := client.New(client.Config{URL: g.URL, RetryFor: -1})
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := caller.Replay(t.Context(), g.Topic, client.Selection{Filter: &client.DeadLetterFilter{}},
		client.Fix{Patch: []byte(`[{"op":"add","path":"/code","value":""},{"op":"remove","path":"/code"},{"op":"add","path":"/sku","value":"a"}]`)})
	equal(t, "failed", err != nil, true)
	equal(t, "counts", outcome.Counts, client.OutcomeCounts{Replayed: 2})
	wantListed(t, g, "", errant)
}
