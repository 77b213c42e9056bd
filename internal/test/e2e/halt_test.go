package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/halt"
	"schemagate/internal/test/gatewaytest"
)

const (
	topicRoute  = "/v1/topics/TOPIC"
	haltRoute   = topicRoute + "/halt"
	resumeRoute = topicRoute + "/resume"
)

func fromProducer(name string) string { return "Gateway-Producer: " + name }

func bodyOf[Body any](t *testing.T, response gatewaytest.Response, status int) (body Body) {
	t.Helper()
	if err := json.Unmarshal([]byte(response.Body), &body); err != nil || response.Status != status {
		t.Fatalf("got %d %.1000s (%v), want %d", response.Status, response.Body, err, status)
	}
	return body
}

func haltIn(t *testing.T, response gatewaytest.Response, status int) client.Halt {
	t.Helper()
	return bodyOf[struct{ Halt client.Halt }](t, response, status).Halt
}

func TestInvalidRecordHaltsTheTopicUntilItIsResumed(t *testing.T) {
	g := startItems(t, "on_invalid: halt")
	const secret = "86753091"
	g.Want(g.Post(records, sku(1), "Idempotency-Key: before"), 200, "accepted")
	g.Want(g.Post(records+"?dry_run=true", bad), 422, "rejected")
	g.Want(g.Post(records+"?partial=true&key=k", sku(2)), 200, "accepted")

	first := g.Want(g.Post(records+"?partial=true", lines(good, `{"sku":"a","qty":"`+secret+`"}`, bad), ndjson, fromProducer("checkout")),
		422, "skipped rejected rejected")
	wantProblem(t, first, 422, "invalid-records", "nothing was written, and topic "+g.Topic+" is halted")
	equal(t, "the producer is shown its value", strings.Contains(first.Body, secret), true)

	stopped := g.Post(records, good, fromProducer("other"), "Idempotency-Key: during")
	wantProblem(t, stopped, 423, "halted", `"checkout" sent an invalid record (/qty: qty must be an integer`)
	cause := haltIn(t, stopped, 423)
	equal(t, "cause", fmt.Sprint(cause.Cause, " ", cause.By, " ", cause.Violations[0].Code), "invalid_record checkout type")
	equal(t, "time", cause.Time, haltIn(t, first, 422).Time)
	wantProblem(t, g.Post(batch, `{"records":[{"value":7}]}`), 423, "halted", "/qty")
	g.Want(g.Post(records+"?dry_run=true", good), 200, "valid")
	g.Want(g.Post(records, sku(1), "Idempotency-Key: before"), 200, "accepted")
	equal(t, "records", len(g.Stored(g.Topic)), 2)

	// The halt's alert keeps records of its own there.
	stored := slices.DeleteFunc(g.Stored("_"+g.Topic+".state"), func(r *kgo.Record) bool { return !strings.HasPrefix(string(r.Key), "halt/") })
	equal(t, "halt records", len(stored), 1)
	for where, text := range map[string]string{"423": stopped.Body, "status": g.Get(topicRoute).Body, "state": string(stored[0].Value), "log": g.Log()} {
		if strings.Contains(text, secret) || !strings.Contains(text, "/qty") {
			t.Errorf("the %s should have the fault and not the value: %s", where, text)
		}
	}

	resumed := bodyOf[client.HaltReply](t, g.Post(resumeRoute, ""), 200)
	equal(t, "lifted and left", fmt.Sprint(len(resumed.Lifted), len(resumed.Halts)), "1 0")
	g.Want(g.Post(records, good, fromProducer("other"), "Idempotency-Key: during"), 200, "accepted")
	g.Want(g.Post(records, bad), 422, "rejected")
	equal(t, "the second cause", haltIn(t, g.Post(records, good), 423).By, "anonymous")
}

func TestProducerScopeStopsOnlyThatProducer(t *testing.T) {
	g := startItems(t, "on_invalid: halt, halt_scope: producer")
	statuses := func() (all []int) {
		for _, name := range []string{"a/b", "a", "c"} {
			all = append(all, g.Post(records, good, fromProducer(name)).Status)
		}
		return all
	}
	g.Want(g.Post(records, bad, fromProducer("a/b")), 422, "rejected")
	equal(t, "after a bad record", fmt.Sprint(statuses()), "[423 200 200]")
	g.Post(haltRoute, `{"producer":"c"}`)
	g.Post(haltRoute, "")
	left := bodyOf[client.HaltReply](t, g.Post(resumeRoute, `{"producer":"c"}`), 200).Halts
	equal(t, "after one producer's resume", fmt.Sprint(len(left), statuses()), "2 [423 423 423]")
	g.Post(resumeRoute, "{}")
	equal(t, "after a resume of all", fmt.Sprint(statuses()), "[200 200 200]")
}

func TestOperatorHaltsUnderAnyPolicyAndIsLogged(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	for _, body := range []string{`{"produer":"a"}`, `{"producer":7}`, `{"producer":"a "}`, "reason=x", `{"reason":"` + strings.Repeat("x", 1001) + `"}`} {
		wantProblem(t, g.Post(haltRoute, body), 400, "bad-request", "")
	}
	wantProblem(t, g.Post(haltRoute+"?producer=a", ""), 400, "bad-request", "no parameters")
	wantProblem(t, g.Post(haltRoute, strings.Repeat(" ", 20_000)), 413, "too-large", "16384")
	wantProblem(t, g.Post("/v1/topics/other/halt", ""), 404, "unknown-topic", "")
	wantProblem(t, g.Post("/v1/topics/other/resume", ""), 404, "unknown-topic", "")
	g.Want(g.Post(records, good), 200, "accepted")

	g.Post(haltRoute, "\uFEFF{\r\n \"reason\": \"wrong\\ncurrency\"\r\n}\r\n", fromProducer("on-call"))
	again := bodyOf[client.HaltReply](t, g.Post(haltRoute, `{"reason":"second"}`), 200)
	equal(t, "the reason that stays", fmt.Sprint(len(again.Halts), again.Halts[0].Reason), "1wrong\ncurrency")
	wantProblem(t, g.Post(records, bad), 423, "halted", `"on-call" halted it: wrong`)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
	g.Post(resumeRoute, `{"reason":"mended"}`, fromProducer("lead"))
	for _, line := range []string{`by=on-call reason="wrong\ncurrency"`, "by=lead reason=mended lifted=1"} {
		equal(t, "logged: "+line, strings.Contains(g.Log(), line), true)
	}
}

func TestProducersPastTheBoundHaltTheWholeTopic(t *testing.T) {
	g := startItems(t, "on_invalid: halt, halt_scope: producer")
	for i := range halt.MaxProducers {
		g.Want(g.Post(records, bad, fromProducer(fmt.Sprint("p", i))), 422, "rejected")
	}
	g.Want(g.Post(records, good), 200, "accepted")
	wantProblem(t, g.Post(haltRoute, `{"producer":"more"}`), 409, "too-many-halts", "100 producers")
	g.Want(g.Post(records, bad, fromProducer("more")), 422, "rejected")
	wantProblem(t, g.Post(records, good), 423, "halted", "which is the limit")
	lifted := bodyOf[client.HaltReply](t, g.Post(resumeRoute, ""), 200).Lifted
	equal(t, "lifted", len(lifted), halt.MaxProducers+1)
}

func TestDropCountsAndStoresNothing(t *testing.T) {
	g := startItems(t, "on_invalid: drop")
	for range 2 {
		reply := g.Want(g.Post(records, lines(bad, good, "{"), ndjson, "Idempotency-Key: once"), http.StatusAccepted, "dropped accepted dropped").Reply
		equal(t, "paths", slices.Equal(reply.Results[0].Paths(), []string{"/sku"}), true)
	}
	g.Want(g.Post(records+"?partial=true", bad), 202, "dropped")
	g.Want(g.Post(records+"?dry_run=true", bad), 422, "rejected")
	wantPayloads(t, g, good)
	topic := bodyOf[client.Topic](t, g.Get(topicRoute), 200)
	equal(t, "dropped", topic.Dropped, 3)
	equal(t, "the dead-letter topic's retention", topic.DeadLetters.Retention, nil)
}

func TestOrderedTopicRefusesPartialWrites(t *testing.T) {
	g := startItems(t, "ordered: true")
	wantProblem(t, g.Post(records+"?partial=true", good), 400, "partial-breaks-order", "overtake")
	g.Want(g.Post(records, lines(bad, good), ndjson), 422, "rejected skipped")
	g.Want(g.Post(records, good), 200, "accepted")
	wantPayloads(t, g, good)
}
