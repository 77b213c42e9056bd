package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func wantReloadRefused(t *testing.T, g *gatewaytest.Gateway, settings, saying string) {
	t.Helper()
	if err := g.Reload(settings); err == nil || !strings.Contains(err.Error(), saying) {
		t.Fatalf("the reload gave %v, want a refusal saying %q", err, saying)
	}
}

func TestAReloadChangesRulesLimitsKeysAndQuotas(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startItems(t, "")
	g.Want(g.Post(records, good), 200, "accepted")

	reload(t, g, `topics: [{name: TOPIC, rules: [{name: long, expr: "size(message.sku) > 1"}]}]`)
	g.Want(g.Post(records, good), 422, "rejected")

	reload(t, g, "limits: {violations: 1}\ntopics: [{name: TOPIC}]")
	g.Want(g.Post(records, good), 200, "accepted")
	equal(t, "violations", len(g.Want(g.Post(records, `{"sku":1,"qty":0}`), 422, "rejected").Reply.Results[0].Violations), 1)

	withKey := func(name string) string {
		return "topics: [{name: TOPIC}]\nauth: {keys: [" + gatewaytest.Key(name, config.Producer, "*") + "]}\n"
	}
	reload(t, g, withKey("old"))
	equal(t, "with no key", g.Post(records, good).Status, 401)
	g.Want(g.Post(records, good, gatewaytest.As("old")), 200, "accepted")

	reload(t, g, withKey("new")+"quotas: [{producer: new, records_per_second: 0.001, burst: 1000s}]")
	equal(t, "with a removed key", g.Post(records, good, gatewaytest.As("old")).Status, 401)
	g.Want(g.Post(records, good, gatewaytest.As("new")), 200, "accepted")
	equal(t, "over the quota", g.Post(records, good, gatewaytest.As("new")).Status, 429)
	reload(t, g, withKey("new"))
	g.Want(g.Post(records, good, gatewaytest.As("new")), 200, "accepted")

	reload(t, g, "topics: []")
	equal(t, "on a closed topic", g.Post(records, good).Status, 404)
}

func TestAReloadPreparesItsNewTopics(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start("")
	waitForReadiness(t, g, http.StatusOK)
	reload(t, g, "topics: [{name: TOPIC, on_invalid: dead_letter}]")
	equal(t, "dead letters", len(b.Stored(b.Topic+".dlq")), 0) // it waits for the topic
	testenv.Eventually(t, "the schema is loaded with no request", func() bool { return len(b.Stored("_"+b.Topic+".schemas")) > 0 })
}

func TestAReloadIsRefusedWholeIfItNeedsARestartOrBreaksATopic(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	g := b.Start(`topics: [{name: "TOPIC*"}]`)
	g.Want(g.Post(records, good), 200, "accepted")
	for settings, saying := range map[string]string{
		"idempotency: {window: 1m}\nalerts: {window: 2s}":                         "only a restart can change idempotency.window, alerts.window",
		`topics: [{name: "TOPIC*", rules: [{name: r, expr: "message.qyt > 0"}]}]`: `rule "r" does not compile`,
		`topics: [{name: TOPIC, framing: none}, {name: "TOPIC*"}]`:                "topic " + b.Topic + " could no longer use version 1",
	} {
		wantReloadRefused(t, g, settings, saying)
		g.Want(g.Post(records, good), 200, "accepted")
	}
}

func TestAReloadChangesARolloutWithoutTheRegistry(t *testing.T) {
	b := newBackend(t)
	down, _ := b.UseRegistryOutage()
	g, v1, v2 := withCandidate(t, b)
	down.Store(true)
	wantReloadRefused(t, g, quickRefresh(`rollout: staged, rules: [{name: r, expr: "message.gift"}]`), "version 1")

	reload(t, g, quickRefresh("rollout: staged, alert_above: 9"))
	equal(t, "the schema id", g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID, v1)
	reload(t, g, quickRefresh("rollout: auto"))
	equal(t, "the schema id", g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID, v2)
}

func TestAReloadStartsAutomaticPromotion(t *testing.T) {
	g, _, v2 := withCandidate(t, newBackend(t))
	reload(t, g, quickRefresh("rollout: staged, promote_after_records: 1"))
	awaitSchemaID(t, v2, g)
}

func TestAStandInOutlastsAReloadWithoutTheRegistry(t *testing.T) {
	b := newBackend(t)
	down, _ := b.UseRegistryOutage()
	v1 := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	b.Register(b.Topic+"-value", validate.Avro, orderV3)
	g := b.Start(rolloutConfig(needsCoupon))
	awaitSchemaID(t, v1, g)
	down.Store(true)
	reload(t, g, rolloutConfig("alert_above: 9, "+needsCoupon))
	equal(t, "the schema id", g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID, v1)
}

func TestAReloadMovesAnUndeliveredAlertToTheMendedWebhook(t *testing.T) {
	b, inbox := withAlertInbox(t)
	settings := func(path string) string {
		return fmt.Sprintf("alerts: {window: 1s, always_notify: [steady]}\ntopics: [{name: TOPIC, team: data}]\n"+
			"teams: [{name: data, webhook: %q}, {name: steady, webhook: %q}]", inbox.URL+path, inbox.URL+"/steady")
	}
	inbox.Refuse("/broken", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	g := b.Start(settings("/broken"))
	awaitAlertSender(t, g)
	equal(t, "halting", g.Post("/v1/topics/TOPIC/halt", "{}").Status, 200)
	inbox.PassUntil("/steady", 1)

	reload(t, g, settings("/mended"))
	inbox.PassUntil("/mended", 1)
	equal(t, "resuming", g.Post("/v1/topics/TOPIC/resume", "{}").Status, 200)
	inbox.PassUntil("/mended", 2)
	awaitAlertsSwept(b)
	for _, path := range []string{"/steady", "/mended"} {
		equal(t, "alerts at "+path, alertsIn(inbox.Got(path)), "halted firing 0, halted resolved 0")
	}
}

func TestNoRequestFailsOrSeesTwoConfigsThroughManyReloads(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	g, _, _ := withCandidate(t, b)
	// Each config gives a bad record its own status and its own number of violations.
	configs := []string{
		"limits: {violations: 1}\n" + quickRefresh("rollout: staged, on_invalid: reject"),
		"limits: {violations: 2}\n" + quickRefresh("rollout: staged, on_invalid: dead_letter"),
	}
	reload(t, g, configs[0])
	var answered atomic.Int64
	var load sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer load.Wait()
	defer stop()
	for range 3 {
		load.Go(func() {
			for ; ctx.Err() == nil; answered.Add(1) {
				equal(t, "a good record's status", g.Post(records, good).Status, 200)
				equal(t, "a list's status", g.Get("/v1/topics").Status, 200)
				response := g.Post(records, `{"sku":1,"coupon":2}`)
				if want := map[int]int{422: 1, 202: 2}[response.Status]; want == 0 || len(response.Reply.Results[0].Violations) != want {
					t.Errorf("got %d %s", response.Status, response.Body)
				}
			}
		})
	}
	for i := 1; i <= 100; i++ {
		before := answered.Load()
		reload(t, g, configs[i%2])
		testenv.Eventually(t, "a request is answered", func() bool { return answered.Load() > before })
	}
}
