package e2e

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func TestDeadLetterKeepsTheOriginalBytesAndSaysWhy(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	const original = "{ \"sku\" : 7,\n\t\"qty\": 0 }"
	reply := g.Want(g.Post(batch, `{"records":[{"value":`+good+`},
		{"key":"k1","headers":{"trace":"t"},"partition":1,"timestamp":"2020-01-02T03:04:05Z","value":`+original+`}]}`,
		"Gateway-Producer: checkout"), 202, "accepted dead_lettered").Reply
	wantPayloads(t, g, good)

	letter := g.Stored(g.Topic + ".dlq")[0]
	equal(t, "value", string(letter.Value), original)
	equal(t, "key", string(letter.Key), "k1")
	equal(t, "first header", letter.Headers[0].Key, "trace")
	headers := backendtest.Headers(letter)
	for name, want := range map[string]string{
		"gateway.format":         "1",
		"gateway.topic":          g.Topic,
		"gateway.producer":       "checkout",
		"gateway.severity":       "error",
		"gateway.stage":          "schema",
		"gateway.content_type":   "application/json",
		"gateway.subject":        g.Topic + "-value",
		"gateway.schema_id":      strconv.Itoa(reply.Results[1].SchemaID),
		"gateway.partition":      "1",
		"gateway.timestamp":      "2020-01-02T03:04:05.000Z",
		"__connect.errors.topic": g.Topic,
		"__connect.errors.stage": "VALUE_CONVERTER",
	} {
		equal(t, name, headers[name], want)
	}
	if at, err := time.Parse(time.RFC3339, headers["gateway.time"]); err != nil || !at.Equal(letter.Timestamp) || at.Year() == 2020 {
		t.Errorf("gateway.time is %q and the timestamp %v; both should be now", headers["gateway.time"], letter.Timestamp)
	}
	var stored gatewaytest.Result
	if err := json.Unmarshal([]byte(headers["gateway.violations"]), &stored.Violations); err != nil {
		t.Fatal(err)
	}
	equal(t, "stored paths", strings.Join(stored.Paths(), " "), "/qty /sku")
	equal(t, "id ends in its place", strings.HasSuffix(reply.Results[1].DeadLetter, "-0-0"), true)
}

func TestUnreadableRecordsAreDeadLetteredAsFatal(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter, dead_letter_topic: TOPIC-shared")
	bodies := []string{"\xff\xfe{\x00", `{"sku":"secret-value`, "\x01\x02"}
	g.Want(g.Post(records, bodies[0]), 202, "dead_lettered")
	g.Want(g.Post(records, bodies[1]+"\r\n"+good+"\r\n", ndjson), 202, "dead_lettered accepted")
	g.Want(g.Post(records, bodies[2], binary), 202, "dead_lettered")

	letters := g.Stored(g.Topic + "-shared")
	equal(t, "dead letters", len(letters), len(bodies))
	for i, letter := range letters {
		equal(t, "value", string(letter.Value), bodies[i])
		equal(t, "severity", backendtest.Headers(letter)["gateway.severity"], "fatal")
		equal(t, "producer", backendtest.Headers(letter)["gateway.producer"], "anonymous")
	}
	equal(t, "a value is in the log", strings.Contains(g.Log(), "secret-value"), false)
}

func TestMissingDeadLetterTopicIsTheOperatorsProblem(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.CreateTopic("_"+b.Topic+".state", 1, map[string]*string{"cleanup.policy": new("compact")})
	g := b.Start("{kafka: {create_topics: false}, topics: [{name: TOPIC, on_invalid: dead_letter}]}")
	response := g.Want(g.Post(records, lines(good, bad), ndjson), 503, "accepted failed")
	wantProblem(t, response, 503, "kafka-unavailable", g.Topic+".dlq does not exist")
	equal(t, "violations", len(response.Reply.Results[1].Violations), 1)
}
