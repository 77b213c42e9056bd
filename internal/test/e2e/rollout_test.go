package e2e

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hamba/avro/v2"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	schemaRoute = "/v1/topics/TOPIC/schema"

	orderV1 = `{"type":"record","name":"Order","fields":[{"name":"sku","type":"string"},{"name":"coupon","type":"string","default":""}]}`
	orderV2 = `{"type":"record","name":"Order","fields":[{"name":"gift","type":"boolean","default":false},{"name":"sku","type":"string"}]}`
	orderV3 = `{"type":"record","name":"Order","fields":[{"name":"sku","type":"string"}]}`

	withCoupon = `{"sku":"a","coupon":"x"}`
)

func rolloutConfig(topicSettings string) string {
	return "alerts: {window: 1s}\ntopics: [{name: TOPIC, " + topicSettings + "}]"
}

func rolloutOf(t *testing.T, g *gatewaytest.Gateway) client.SchemaStatus {
	t.Helper()
	return bodyOf[client.SchemaStatus](t, g.Get(schemaRoute), 200)
}

func awaitSchemaID(t *testing.T, id int, replicas ...*gatewaytest.Gateway) {
	t.Helper()
	for _, g := range replicas {
		testenv.Eventually(t, fmt.Sprint("records get schema id ", id), func() bool {
			return g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID == id
		})
	}
}

func TestStagedRolloutUnderLoadOnTwoReplicas(t *testing.T) {
	b := newBackend(t)
	v1 := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	one, other := b.Start(rolloutConfig("rollout: staged")), b.Start(rolloutConfig("rollout: staged"))
	awaitSchemaID(t, v1, one, other)

	var fixed atomic.Bool
	var load sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer load.Wait()
	defer stop()
	for _, g := range []*gatewaytest.Gateway{one, other} {
		for producer, route := range map[string]string{"checkout": records, "search": records, "legacy": records + "?version=1"} {
			load.Go(func() {
				for pace := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-pace {
					body := good
					if producer == "legacy" || producer == "checkout" && !fixed.Load() {
						body = withCoupon
					}
					if response := g.Post(route, body, fromProducer(producer)); response.Status != 200 {
						t.Errorf("%s got %d %s", producer, response.Status, response.Body)
						return
					}
				}
			})
		}
	}

	v2 := pushCandidate(t, other, orderV2) // Each replica looks for it on its own, at most once a second.
	testenv.Eventually(t, "the candidate fails", func() bool { c := rolloutOf(t, one).Candidate; return c != nil && c.Failing })
	candidate := rolloutOf(t, other).Candidate
	equal(t, "who breaks", fmt.Sprint(candidate.Breaking, " ", candidate.Groups[0].Path), "[checkout] /coupon")
	wantProblem(t, other.Post(schemaRoute+"/promote", ""), 409, "candidate-failing", "checkout")

	fixed.Store(true)
	testenv.Eventually(t, "it can be promoted", func() bool { return one.Post(schemaRoute+"/promote", "").Status == 200 })
	other.Want(other.Post(records, `{"sku":"a","gift":true}`), 200, "accepted")
	awaitSchemaID(t, v2, one, other)
	equal(t, "the version rolled back to", bodyOf[client.SchemaStatus](t, other.Post(schemaRoute+"/rollback", ""), 200).Active.ID, v1)
	awaitSchemaID(t, v1, one, other, b.Start(rolloutConfig("rollout: staged")))
	stop()
	load.Wait()

	schemas, seen := map[int]avro.Schema{v1: avro.MustParse(orderV1), v2: avro.MustParse(orderV2)}, map[int]bool{}
	for _, record := range b.Stored(b.Topic) {
		id, payload, _ := validate.SplitFrame(record.Value)
		var order map[string]any
		if err := avro.Unmarshal(schemas[id], payload, &order); err != nil || order["sku"] != "a" {
			t.Fatalf("with id %d, %x reads as %v (%v)", id, payload, order, err)
		}
		seen[id] = true
	}
	equal(t, "the ids on the topic", len(seen), 2)
	for _, use := range rolloutOf(t, one).Producers {
		equal(t, "legacy left version 1", use.Producer == "legacy" && use.Version != 1, false)
	}
}

func TestEveryWayOfNamingAVersionObeysTheRollout(t *testing.T) {
	b := newBackend(t)
	v1, v2 := b.Register(b.Topic+"-value", validate.Avro, orderV3), b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g := b.Start(rolloutConfig("rollout: staged, min_version: 2, on_invalid: dead_letter"))
	awaitSchemaID(t, v2, g)
	v3 := b.Register(b.Topic+"-value", validate.Avro, orderV2)

	wantProblem(t, g.Post(records+"?version=1", good), 400, "version-retired", "versions 2 to 2")
	wantProblem(t, g.Post(records, framed(v1, "\x02a"), binary), 400, "version-retired", "version 1")
	wantProblem(t, g.Post(records+"?version=3", good), 409, "version-not-active", "on version 2")
	wantProblem(t, g.Post(records, framed(v3, "\x00\x02a"), binary), 409, "version-not-active", "on version 2")
	wantProblem(t, g.Post(schemaRoute+"/rollback", ""), 409, "rollout-conflict", "min_version is 2")
	for _, claim := range []string{fmt.Sprint(`"value_schema_id":`, v3), `"value_schema":` + strconv.Quote(orderV2)} {
		response := g.Post("/topics/TOPIC", `{`+claim+`,"records":[{"value":{"sku":"a"}}]}`, "Content-Type: application/vnd.kafka.avro.v2+json")
		equal(t, "REST Proxy's status", response.Status, 409)
	}

	// Only the second has a coupon that is not the default.
	equal(t, "the candidate", rolloutOf(t, g).Candidate.ID, v3)
	g.Want(g.Post(records, framed(v2, "\x02a\x00"), binary), 200, "accepted")
	g.Want(g.Post(records, framed(v2, "\x02a\x02x"), binary), 200, "accepted")
	testenv.Eventually(t, "both are checked", func() bool { return rolloutOf(t, g).Candidate.Checked == 2 })
	equal(t, "failed", rolloutOf(t, g).Candidate.Failed, 1)
	equal(t, "a forced promotion", g.Post(schemaRoute+"/promote", `{"force":true}`).Status, 200)
	g.Want(g.Post(records, framed(v3, "\x00\x02a"), binary), 200, "accepted")
}

func TestRollbackHoldsUnderAutoUntilANewerVersion(t *testing.T) {
	b := newBackend(t)
	v1 := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	b.Register(b.Topic+"-value", validate.Avro, orderV2)
	g := b.Start(rolloutConfig("rollout: auto"))
	equal(t, "the rollback", g.Post(schemaRoute+"/rollback", "").Status, 200)
	g.Want(g.Post(records, `{"sku":"a","gift":true}`), 422, "rejected")
	awaitSchemaID(t, v1, g, b.Start(rolloutConfig("rollout: auto")))
	v3 := b.Register(b.Topic+"-value", validate.Avro, orderV3)
	testenv.Eventually(t, "the newer version is active", func() bool { return rolloutOf(t, g).Active.ID == v3 })
	testenv.Eventually(t, "that is stored", func() bool { return strings.Contains(g.Log(), "action=follow") })
	awaitSchemaID(t, v3, b.Start(rolloutConfig("rollout: staged")))
}

func TestAutomaticPromotionDoesNotUndoARollback(t *testing.T) {
	b := newBackend(t)
	v1 := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	g := b.Start(rolloutConfig("rollout: staged, promote_after_records: 3, promote_after: 100ms"))
	awaitSchemaID(t, v1, g)
	v2 := b.Register(b.Topic+"-value", validate.Avro, orderV2)
	testenv.Eventually(t, "there is a candidate", func() bool { return rolloutOf(t, g).Candidate != nil })
	awaitSchemaID(t, v2, g)
	equal(t, "who promoted", rolloutOf(t, g).Change.By, "automatic")
	equal(t, "the rollback", g.Post(schemaRoute+"/rollback", "").Status, 200)
	for until := time.Now().Add(1500 * time.Millisecond); time.Now().Before(until); {
		equal(t, "the active id", rolloutOf(t, g).Active.ID, v1)
	}
}

func TestSchemaCheckTriesStoredRecordsAndDeadLetters(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, orderV1, "on_invalid: dead_letter")
	g.Want(g.Post(records, lines(good, good, withCoupon, `{"sku":"a","gift":true}`, bad), ndjson), 202, "accepted accepted accepted dead_lettered dead_lettered")
	check := func(schema string) gatewaytest.Response {
		return g.Post(schemaRoute+"/check", `{"schema":`+strconv.Quote(schema)+`}`)
	}
	got := bodyOf[client.SchemaCheck](t, check(orderV2), 200)
	equal(t, "the check", fmt.Sprint(got.Compatible, got.Sampled, got.WouldReject, got.DeadLetters, got.Groups[0].Path), "true 3 1 {2 1 false}/coupon")
	got = bodyOf[client.SchemaCheck](t, check(strings.Replace(orderV3, `"string"`, `"int"`, 1)), 200)
	equal(t, "an incompatible one", fmt.Sprint(got.Compatible, len(got.Messages) > 0, got.WouldReject), "false true 3")
	wantProblem(t, check(`{"type":"nonsense"}`), 400, "unusable-proposal", "nonsense")
}
