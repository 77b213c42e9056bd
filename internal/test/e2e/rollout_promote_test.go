package e2e

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	promoteRoute = schemaRoute + "/promote"
	// orderWithRegion has a new required field.
	orderWithRegion = `{"type":"record","name":"Order","fields":[{"name":"sku","type":"string"},{"name":"region","type":"string"}]}`
)

// startOrders starts a staged topic on orderV1. Its window is long, so that no producer is cleared by waiting.
func startOrders(t *testing.T, topicSettings string) *gatewaytest.Gateway {
	t.Helper()
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g := b.Start("registry: {refresh: 100ms}\nalerts: {window: 1m}\ntopics: [{name: TOPIC, rollout: staged, " + topicSettings + "}]")
	rolloutOf(t, g)
	return g
}

func pushCandidate(t *testing.T, g *gatewaytest.Gateway, schema string) (id int) {
	t.Helper()
	id = g.Register(g.Topic+"-value", validate.Avro, schema)
	testenv.Eventually(t, "it is the candidate", func() bool { c := rolloutOf(t, g).Candidate; return c != nil && c.ID == id })
	return id
}

func wantPromoted(t *testing.T, g *gatewaytest.Gateway, body string, version int) {
	t.Helper()
	equal(t, "the active version", bodyOf[client.SchemaStatus](t, g.Post(promoteRoute, body), 200).Active.Version, version)
}

func TestACandidateThatSawNoTrafficIsTriedOnRecentRecords(t *testing.T) {
	g := startOrders(t, "")
	g.Want(g.Post(records, good), 200, "accepted")
	v2 := pushCandidate(t, g, orderV2)
	pushCandidate(t, g, orderWithRegion)
	wantProblem(t, g.Post(promoteRoute, ""), 409, "candidate-failing", "version 3 would refuse 1 of the topic's 1 recent records (/region")
	wantProblem(t, g.Post(promoteRoute, `{"version":1}`), 409, "rollout-conflict", "not newer")
	wantProblem(t, g.Post(promoteRoute, `{"version":4,"force":true}`), 409, "rollout-conflict", "version 4")

	wantPromoted(t, g, `{"version":2}`, 2)
	wantProblem(t, g.Post(promoteRoute, `{"version":3}`), 409, "candidate-failing", "/region")
	awaitSchemaID(t, v2, g)
	wantPromoted(t, g, `{"version":3,"force":true}`, 3)
}

func TestAVersionCanBePromotedAsSoonAsItIsRegistered(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g := b.Start("topics: [{name: TOPIC, rollout: staged}]")
	rolloutOf(t, g)
	b.Register(b.Topic+"-value", validate.Avro, orderV2)
	wantPromoted(t, g, `{"version":2}`, 2)
}

func TestOneProducersTrafficDoesNotSpeakForAQuietOne(t *testing.T) {
	g := startOrders(t, "promote_after_records: 1")
	g.Want(g.Post(records, withCoupon, fromProducer("nightly")), 200, "accepted")
	pushCandidate(t, g, orderV2)
	g.Want(g.Post(records, good, fromProducer("search")), 200, "accepted")
	testenv.Eventually(t, "the automatic promotion is held", func() bool { return strings.Contains(g.Log(), "an automatic promotion waits") })
	wantProblem(t, g.Post(promoteRoute, ""), 409, "candidate-failing", "no live records from nightly")

	g.Want(g.Post(records, good, fromProducer("nightly")), 200, "accepted")
	testenv.Eventually(t, "both are checked", func() bool { return rolloutOf(t, g).Candidate.Checked == 2 })
	wantPromoted(t, g, "", 2)
}

func TestPromotingAVersionInBetweenKeepsARollbackInForce(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, orderV1)
	v2 := b.Register(b.Topic+"-value", validate.Avro, orderV2)
	b.Register(b.Topic+"-value", validate.Avro, orderWithRegion)
	g := b.Start(rolloutConfig("rollout: auto"))
	for range 2 {
		equal(t, "the rollback", g.Post(schemaRoute+"/rollback", "").Status, 200)
	}
	wantPromoted(t, g, `{"version":2}`, 2)
	awaitSchemaID(t, v2, g, b.Start(rolloutConfig("rollout: auto")))
}

func TestAProducerThatPinsItsVersionStopsBlocking(t *testing.T) {
	g := startOrders(t, "")
	other := g.Start("alerts: {window: 1m}\ntopics: [{name: TOPIC, rollout: staged}]")
	g.Want(g.Post(records, withCoupon, fromProducer("legacy")), 200, "accepted")
	g.Want(g.Post(records, good, fromProducer("search")), 200, "accepted")
	pushCandidate(t, g, orderV2)
	g.Want(g.Post(records, withCoupon, fromProducer("legacy")), 200, "accepted")
	testenv.Eventually(t, "the candidate fails", func() bool { return rolloutOf(t, g).Candidate.Failing })

	other.Want(other.Post(records+"?version=1", withCoupon, fromProducer("legacy")), 200, "accepted")
	testenv.Eventually(t, "the pin is known here", func() bool { return !rolloutOf(t, g).Candidate.Failing })
	equal(t, "checked", rolloutOf(t, g).Candidate.Checked, 1)
	wantPromoted(t, g, "", 2)
	g.Want(g.Post(records+"?version=1", withCoupon, fromProducer("legacy")), 200, "accepted")
}

func TestAProducerThatPinsOnlySomeRequestsStillBlocks(t *testing.T) {
	g := startOrders(t, "")
	pushCandidate(t, g, orderV2)
	for round := range int64(2) {
		g.Want(g.Post(records, withCoupon), 200, "accepted")
		testenv.Eventually(t, "it is checked", func() bool { return rolloutOf(t, g).Candidate.Failed == round+1 })
		g.Want(g.Post(records+"?version=1", withCoupon), 200, "accepted")
	}
	wantProblem(t, g.Post(promoteRoute, ""), 409, "candidate-failing", "coupon")
}

func TestPinnedRecordsAreLeftOutOfTheTrial(t *testing.T) {
	g := startOrders(t, "")
	g.Want(g.Post(records+"?version=1", withCoupon, fromProducer("legacy")), 200, "accepted")
	pushCandidate(t, g, orderV2)
	wantPromoted(t, g, "", 2)

	g.Want(g.Post(records, good, fromProducer("search")), 200, "accepted")
	g.Want(g.Post(records+"?version=1", withCoupon, fromProducer("legacy")), 200, "accepted")
	pushCandidate(t, g, orderV3)
	wantPromoted(t, g, "", 3)
}

func TestADryRunMayNameTheCandidate(t *testing.T) {
	g := startOrders(t, "")
	v2 := pushCandidate(t, g, orderV2)
	result := g.Want(g.Post(records+"?dry_run=true&version=2", `{"sku":"a","gift":true}`), 200, "valid").Reply.Results[0]
	equal(t, "the schema id", result.SchemaID, v2)
	equal(t, "the faults", fmt.Sprint(g.Want(g.Post(records+"?dry_run=true&version=2", withCoupon), 422, "rejected").Reply.Results[0].Paths()), "[/coupon]")
	g.Want(g.Post(records+"?dry_run=true", framed(v2, "\x00\x02a"), binary), 200, "valid")
	wantProblem(t, g.Post(records+"?version=2", good), 409, "version-not-active", "on version 1")
	equal(t, "records written", len(g.Stored(g.Topic)), 0)
}
