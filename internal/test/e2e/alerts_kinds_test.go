package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/validate"
)

func TestAlertOfAHalt(t *testing.T) {
	b, inbox := withAlertInbox(t)
	g := startAlertSender(t, b, alerting(inbox, "on_invalid: halt, halt_scope: producer", ""))
	// None of these counts towards invalid_rate.
	g.Post(records+"?dry_run=true&report=true", lines(slices.Repeat([]string{bad}, 20)...), ndjson)
	g.Want(g.Post(records, bad, fromProducer("checkout")), 422, "rejected")
	alert := inbox.PassUntil("/shop", 1)[0].Alert()
	equal(t, "the alert", alert.Producer+alert.Groups[0].Path, "checkout/sku")
	g.Post(resumeRoute, "")
	equal(t, "the owner's", alertsIn(inbox.PassUntil("/data", 2)), "halted firing 1, halted resolved 1")
	equal(t, "another team's", len(inbox.Got("/ads")), 0)
}

func TestAlertOfAWatchedTopic(t *testing.T) {
	b, inbox := withAlertInbox(t)
	watched := b.Topic + "-connect"
	b.CreateTopic(watched, 2, nil)
	produce := func(count int) {
		var letters []*kgo.Record
		for range count {
			letters = append(letters, &kgo.Record{Topic: watched, Value: []byte("private"), Timestamp: time.Now().Add(-time.Hour)})
		}
		equal(t, "producing", kafkaClient(t, b).ProduceSync(t.Context(), letters...).FirstErr(), nil)
	}
	produce(50) // before it is watched
	startAlertSender(t, b, alerting(inbox, "", ""))
	b.Clock.PassUntil("the topic is watched", func() bool {
		return slices.ContainsFunc(b.Stored("_"+b.Topic+".state"), func(r *kgo.Record) bool { return string(r.Key) == "watch/"+watched })
	})
	produce(12)
	got := inbox.PassUntil("/data", 2)
	equal(t, "the end", alertsIn(got[1:]), "invalid_rate resolved 12")
	equal(t, "whose", got[0].Alert().Topic+got[0].Alert().Team, watched+"data")
}

func TestAlertOfAWatchedTopicResolvesWhenItIsDeleted(t *testing.T) {
	b, inbox := withAlertInbox(t)
	watched, kafka := b.Topic+"-connect", kafkaClient(t, b)
	b.CreateTopic(watched, 1, nil)
	startAlertSender(t, b, alerting(inbox, "", ""))
	b.Clock.PassUntil("it fires", func() bool {
		// Two records in each step of the clock are eight in a window.
		equal(t, "producing", kafka.ProduceSync(t.Context(), &kgo.Record{Topic: watched}, &kgo.Record{Topic: watched}).FirstErr(), nil)
		return len(inbox.Got("/data")) > 0
	})
	deletion := kmsg.NewPtrDeleteTopicsRequest()
	deletion.TopicNames, deletion.Topics = []string{watched}, []kmsg.DeleteTopicsRequestTopic{{Topic: &watched}}
	deleted, err := deletion.RequestWith(t.Context(), kafka)
	if err != nil || deleted.Topics[0].ErrorCode != 0 {
		t.Fatalf("deleting: %+v, %v", deleted, err)
	}
	equal(t, "the end", inbox.PassUntil("/data", 2)[1].Alert().State, "resolved")
}

func TestAlertOfExpiringDeadLetters(t *testing.T) {
	b, inbox := withAlertInbox(t)
	b.CreateTopic(b.Topic+".dlq", 1, map[string]*string{"retention.ms": new("3600000")})
	for _, age := range []time.Duration{50 * time.Minute, time.Minute} {
		letter := &kgo.Record{Topic: b.Topic + ".dlq", Value: []byte(bad), Timestamp: time.Now().Add(-age)}
		equal(t, "producing", kafkaClient(t, b).ProduceSync(t.Context(), letter).FirstErr(), nil)
	}
	g := startAlertSender(t, b, alerting(inbox, "on_invalid: dead_letter", ""))
	inbox.PassUntil("/data", 1)
	equal(t, "the discard", g.Post("/v1/topics/TOPIC/dead-letters/discard", byIDs(`"reason":"old"`, listed(t, g, "/v1/topics/TOPIC/dead-letters?state=open")[0].ID)).Status, 200)
	equal(t, "the owner's", alertsIn(inbox.PassUntil("/data", 2)), "dead_letters_expiring firing 1, dead_letters_expiring resolved 1")
}

func TestAlertOfAnUnusableSchemaOutlastsARegistryOutage(t *testing.T) {
	b, inbox := withAlertInbox(t)
	down, refused := b.UseRegistryOutage()
	b.CreateTopic(b.Topic+"-bare", 1, nil)
	startAlertSender(t, b, strings.Replace(alerting(inbox, "", ""), "name: TOPIC", "name: TOPIC-bare", 1))
	inbox.PassUntil("/data", 1)
	down.Store(true)
	b.Clock.PassUntil("the registry has been missed for a while", func() bool { return refused.Load() >= 5 })
	equal(t, "in the outage", alertsIn(inbox.Got("/data")), "schema_unusable firing 0")
	b.Register(b.Topic+"-bare-value", validate.JSONSchema, itemJSON)
	down.Store(false)
	equal(t, "after it", alertsIn(inbox.PassUntil("/data", 2)), "schema_unusable firing 0, schema_unusable resolved 0")
}

func TestAlertOfAFailingCandidate(t *testing.T) {
	b, inbox := withAlertInbox(t)
	g := startAlertSender(t, b, alerting(inbox, "rollout: staged", "")+"registry: {refresh: 200ms}")
	g.Want(g.Post(records, good), 200, "accepted")
	request, _ := http.NewRequest(http.MethodPut, b.Registry.URL()+"/config", strings.NewReader(`{"compatibility":"NONE"}`))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	b.Register(b.Topic+"-value", validate.JSONSchema, strings.Replace(itemJSON, `["sku"]`, `["sku","qty"]`, 1))
	b.Clock.PassUntil("the team hears of it", func() bool {
		g.Want(g.Post(records, good, fromProducer("checkout")), 200, "accepted")
		return len(inbox.Got("/shop")) > 0
	})
	alert := inbox.Got("/shop")[0].Alert()
	equal(t, "the alert", fmt.Sprint(alert.Kind, alert.Groups[0].Path), "candidate_failing/qty")
	b.Clock.PassUntil("the mended producer ends it", func() bool {
		g.Want(g.Post(records, `{"sku":"a","qty":1}`, fromProducer("checkout")), 200, "accepted")
		return len(inbox.Got("/shop")) > 1
	})
	equal(t, "the end", inbox.Got("/shop")[1].Alert().State, "resolved")
}

func TestAlertDigestsCoverEachRecordOnceAcrossRestarts(t *testing.T) {
	b, inbox := withAlertInbox(t)
	settings := alerting(inbox, "alert_above: 1000", "digest: 1s, email: [shop@example.test]")
	settings = strings.Replace(settings, "producers: [banner]", "producers: [banner], digest: 1s", 1)
	g := startAlertSender(t, b, settings)
	waitForReadiness(t, g, 200)
	g.Want(g.Post(records, good, fromProducer("banner")), 200, "accepted")
	alertBurst(g, "checkout", bad)
	inbox.PassUntil("/shop", 1)
	alertBurst(g, "checkout", bad)
	equal(t, "the drain", g.Drain(), nil)
	g = startAlertSender(t, b, settings)
	alertBurst(g, "checkout", bad)

	total := 0
	b.Clock.PassUntil("the digests have every record", func() bool {
		var end time.Time
		total = 0
		for _, delivery := range inbox.Got("/shop") {
			var digest struct {
				Since, Until time.Time
				Invalid      int
			}
			if err := json.Unmarshal([]byte(delivery.Body), &digest); err != nil || digest.Since.Before(end) {
				t.Fatalf("after %v came %s: %v", end, delivery.Body, err)
			}
			end, total = digest.Until, total+digest.Invalid
		}
		return total >= 36
	})
	equal(t, "records", total, 36)
	equal(t, "digests of a team with no fault", len(inbox.Got("/ads")), 0)
	letter := inbox.PassUntil("shop@example.test", 1)[0]
	for _, part := range []string{"Field: /sku", "Fix: ", "first seen", inbox.URL + "/console/teams/shop"} {
		equal(t, part+" is in "+letter.Body, strings.Contains(letter.Body, part), true)
	}
}

func TestAlertDigestsLeaveOutTrialsAndTellOwnersOfErrantRecords(t *testing.T) {
	b, inbox := withAlertInbox(t)
	// The second team has an address and no server to reach it through, which stops nothing.
	g := startAlertSender(t, b, strings.ReplaceAll(`
topics: [{name: TOPIC, team: data}]
teams:
  - {name: data, webhook: "INBOX/data", slack: "INBOX/slack", digest: 1s}
  - {name: shop, producers: [checkout], webhook: "INBOX/shop", email: [shop@example.test], digest: 1s}
alerts: {window: 1s}`, "INBOX", inbox.URL))
	stored := g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0]
	g.Want(g.Post(records+"?dry_run=true&report=true", `{}`, fromProducer("checkout")), 422, "rejected")
	errant := fmt.Sprintf(`{"group":"billing","partition":%d,"offset":%d,"error":"no hunter2"}`, stored.Partition, stored.Offset)
	deadLetterIn(t, g.Post("/v1/topics/TOPIC/errant", errant, fromProducer("checkout")))
	g.Want(g.Post(records, bad, fromProducer("checkout")), 422, "rejected")

	for path, want := range map[string]string{"/data": "{0 1 [{errant}]}", "/shop": "{1 0 [{type}]}"} {
		var digest struct {
			Invalid, Errant int
			Groups          []struct{ Code string }
		}
		equal(t, path, json.Unmarshal([]byte(inbox.PassUntil(path, 1)[0].Body), &digest), nil)
		equal(t, path, fmt.Sprint(digest), want)
	}
	post := inbox.PassUntil("/slack", 1)[0].Body
	equal(t, "the title in "+post, strings.Contains(post, "Consumers gave up on 1 record of team data"), true)
	equal(t, "the consumer's error is shown", strings.Contains(post+inbox.Got("/data")[0].Body+g.Log(), "hunter2"), false)
	equal(t, "the warning", strings.Contains(g.Log(), "team shop gets no email"), true)
}
