package e2e

import (
	"strconv"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// withCandidate starts a staged topic on orderV1, with orderV2 as its candidate.
func withCandidate(t *testing.T, b *gatewaytest.Backend) (g *gatewaytest.Gateway, v1, v2 int) {
	t.Helper()
	v1 = b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g = b.Start(quickRefresh("rollout: staged"))
	awaitSchemaID(t, v1, g)
	v2 = b.Register(b.Topic+"-value", validate.Avro, orderV2)
	testenv.Eventually(t, "there is a candidate", func() bool { return rolloutOf(t, g).Candidate != nil })
	return g, v1, v2
}

func TestARecordThatFitsOnlyTheCandidateIsToldSo(t *testing.T) {
	g, _, _ := withCandidate(t, newBackend(t))
	results := g.Want(g.Post(records, lines(`{"sku":"a","gift":true}`, bad), ndjson), 422, "rejected rejected").Reply.Results
	for i, want := range []bool{true, false} {
		hint := results[i].Violations[0].Hint
		equal(t, "a promotion is named in: "+hint, strings.Contains(hint, "fits version 2, which is registered but not active"), want)
	}
}

func TestTheRolloutOfAMistypedTopicUnderAGlobIs404(t *testing.T) {
	g := newBackend(t).Start(`topics: [{name: "TOPIC*"}]`)
	wantProblem(t, g.Get("/v1/topics/TOPIC-typo/schema"), 404, "unknown-topic", "-typo-value")
	wantProblem(t, g.Get("/v1/topics/TOPIC.dlq/schema"), 404, "unknown-topic", "does not open topic")
}

func TestPromoteAndRollbackNeedNoRegistry(t *testing.T) {
	b := newBackend(t)
	down, refused := b.UseRegistryOutage()
	g, v1, v2 := withCandidate(t, b)
	other := b.Start(quickRefresh("rollout: staged"))
	awaitSchemaID(t, v1, other)
	down.Store(true)
	testenv.Eventually(t, "a refresh has failed", func() bool { return refused.Load() > 1 })
	equal(t, "the promotion", g.Post(schemaRoute+"/promote", "").Status, 200)
	awaitSchemaID(t, v2, g, other)
	equal(t, "the rollback", other.Post(schemaRoute+"/rollback", "").Status, 200)
	awaitSchemaID(t, v1, g, other)
}

func TestARolloutOutlivesCompaction(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	cluster := b.UseFakeKafka()
	b.CreateTopic(b.Topic, 1, nil)
	g, v1, _ := withCandidate(t, b)
	for _, step := range []string{"/promote", "/rollback", "/promote", "/rollback"} {
		equal(t, step, g.Post(schemaRoute+step, "").Status, 200)
	}
	cluster.Compact()
	status := rolloutOf(t, b.Start(rolloutConfig("rollout: auto")))
	equal(t, "the active id", status.Active.ID, v1)
	equal(t, "the change", status.Change.Action, "rollback")
}

func TestEachRecordHasItsOwnRollout(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"record", "topic_record"} {
		t.Run(strategy, func(t *testing.T) {
			b, prefix := newBackend(t), ""
			if strategy == "topic_record" {
				prefix = b.Topic + "-"
			}
			b.Register(prefix+"Order", validate.Avro, orderV1)
			b.Register(prefix+"shop.Item", validate.Avro, itemAvro)
			g := b.Start(quickRefresh("rollout: staged, subject_strategy: " + strategy))
			statusOf := func(record string) client.SchemaStatus {
				return bodyOf[client.SchemaStatus](t, g.Get(schemaRoute+"?record="+record), 200)
			}
			g.Want(g.Post(records+"?record=Order", withCoupon), 200, "accepted")
			g.Want(g.Post(records+"?record=shop.Item", good), 200, "accepted")
			check := bodyOf[client.SchemaCheck](t, g.Post(schemaRoute+"/check?record=Order", proposal(orderV2)), 200)
			equal(t, "sampled and rejected", [2]int{check.Sampled, check.WouldReject}, [2]int{1, 1})

			b.Register(prefix+"Order", validate.Avro, orderV2)
			testenv.Eventually(t, "the candidate fails", func() bool {
				g.Want(g.Post(records+"?record=Order", withCoupon), 200, "accepted")
				candidate := statusOf("Order").Candidate
				return candidate != nil && candidate.Failing
			})
			wantProblem(t, g.Post(schemaRoute+"/promote", ""), 400, "bad-request", "?record=")
			wantProblem(t, g.Post(schemaRoute+"/promote?record=Order", ""), 409, "candidate-failing", "coupon")
			wantProblem(t, g.Post(schemaRoute+"/promote?record=shop.Item", ""), 409, "rollout-conflict", "nothing to promote")
			equal(t, "the promotion", g.Post(schemaRoute+"/promote?record=Order", `{"force":true}`).Status, 200)
			g.Want(g.Post(records+"?record=Order", withCoupon), 422, "rejected")
			equal(t, "the active versions", [2]int{statusOf("Order").Active.Version, statusOf("shop.Item").Active.Version}, [2]int{2, 1})
			equal(t, "the other record's uses", statusOf("shop.Item").Producers[0].Records, 1)
		})
	}
}

func proposal(avro string) string { return `{"schema":` + strconv.Quote(avro) + `}` }
