package e2e

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func errantBody(group string, partition int32, offset int64) string {
	return fmt.Sprintf(`{"group":%q,"partition":%d,"offset":%d,"error":"no such customer","exception_class":"NotFound"}`, group, partition, offset)
}

func deadLetterIn(t *testing.T, response gatewaytest.Response) string {
	t.Helper()
	return bodyOf[map[string]string](t, response, 202)["dead_letter"]
}

func reportErrant(t *testing.T, g *gatewaytest.Gateway, topic, group string, partition int32, offset int64) string {
	t.Helper()
	return deadLetterIn(t, g.Post("/v1/topics/"+topic+"/errant", errantBody(group, partition, offset)))
}

func TestErrantRecordIsDeadLetteredOnceAndReplayedToItsGroup(t *testing.T) {
	first := startItems(t, "on_invalid: reject")
	second := first.Start("topics: [{name: TOPIC}]")
	first.Post(batch, `{"records":[{"value":`+good+`,"partition":2},{"key":"k","headers":{"trace":"t"},"partition":2,"value":`+sku(1)+`}]}`)
	body, ids := errantBody("billing", 2, 1), map[string]bool{}
	for _, response := range atOnce(posting(first, errantRoute, body), posting(second, errantRoute, body), posting(second, errantRoute, body)) {
		ids[deadLetterIn(t, response)] = true
	}
	id, stored := reportErrant(t, first, "TOPIC", "billing", 2, 1), first.Stored(first.Topic+".dlq")
	equal(t, "one dead letter", len(ids) == 1 && ids[id] && len(stored) == 1, true)
	for name, want := range map[string]string{
		"trace": "t", "gateway.stage": "consumer", "gateway.group": "billing",
		"__connect.errors.topic": first.Topic, "__connect.errors.partition": "2", "__connect.errors.offset": "1",
		"__connect.errors.exception.message": "no such customer", "__connect.errors.exception.class.name": "NotFound",
	} {
		equal(t, name, backendtest.Headers(stored[0])[name], want)
	}
	equal(t, "group", letterOf(t, second, id).Consumer.Group, "billing")
	equal(t, "another group's is another", reportErrant(t, first, "TOPIC", "search", 2, 1) != id, true)

	retry := first.Topic + ".retry.billing"
	equal(t, "replayed", outcomeOf(t, second.Post(replayRoute, `{"filter":{}}`)).Counts.Replayed, 2)
	equal(t, "written", *letterOf(t, first, id).History[1].Written, client.Position{Topic: retry})
	equal(t, "on the topic", len(first.Stored(first.Topic)), 2)
	equal(t, "for the other group", len(first.Stored(first.Topic+".retry.search")), 1)

	again := reportErrant(t, first, retry, "billing", 0, 0)
	equal(t, "read from", letterOf(t, first, again).Consumer.Topic, retry)
	equal(t, "replayed again", outcomeOf(t, first.Post(replayRoute, byIDs("", again))).Counts.Replayed, 1)
	retried := first.Stored(retry)
	equal(t, "headers", len(retried[1].Headers), 2)
	equal(t, "gateway.id", backendtest.Headers(retried[1])["gateway.id"], backendtest.Headers(retried[0])["gateway.id"])

	wantProblem(t, first.Post(errantRoute, errantBody("billing", 2, 2)), 404, "unknown-offset", "offset 2 of partition 2")
	wantProblem(t, first.Post(errantRoute, errantBody("billing", 7, 0)), 404, "unknown-offset", "partition 7")
	wantProblem(t, first.Post("/v1/topics/"+retry+"/errant", errantBody("search", 0, 0)), 404, "unknown-topic", "")
	for _, body := range []string{errantBody("a b", 2, 0), errantBody(strings.Repeat("g", 240), 2, 0), errantBody("g", 2, -1), `{"group":"g","error":"e"}`} {
		wantProblem(t, first.Post(errantRoute, body), 400, "bad-request", "")
	}
}

func TestErrantRecordsAreReplayedByteForByte(t *testing.T) {
	for name, test := range map[string]struct {
		format                             validate.Format
		schema, keySchema, settings, query string
		record                             string
	}{
		"avro":       {validate.Avro, itemAvro, `"long"`, "", "", `"key":7,"value":` + good},
		"protobuf":   {validate.Protobuf, itemProto, "", "", "?record=shop.Note", `"key":"\"q\"","value":{"text":"x"}`},
		"by record":  {validate.Protobuf, itemProto, "", "subject_strategy: topic_record", "?record=shop.Note", `"value":{"text":"x"}`},
		"plain JSON": {validate.JSONSchema, itemJSON, `{"type":"string"}`, "framing: none", "", `"key":"k","value":` + good},
		"tombstone":  {validate.Avro, itemAvro, "", "tombstones: true", "", `"key":"","value":null`},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBackend(t)
			b.Register(b.Topic+"-value", test.format, test.schema)
			b.Register(b.Topic+"-shop.Note", test.format, test.schema)
			if test.keySchema != "" {
				b.Register(b.Topic+"-key", test.format, test.keySchema)
			}
			g := b.Start("topics: [{name: TOPIC, " + test.settings + "}]")
			g.Want(g.Post(batch+test.query, `{"records":[{`+test.record+`}]}`), 200, "accepted")
			original := g.Stored(g.Topic)[0]
			id := reportErrant(t, g, "TOPIC", "g", original.Partition, original.Offset)
			g.Want(g.Post(replayRoute, byIDs("", id)), 200, "replayed")
			retried := g.Stored(g.Topic + ".retry.g")[0]
			equal(t, "record", fmt.Sprintf("%#v %#v %v", retried.Key, retried.Value, retried.Timestamp),
				fmt.Sprintf("%#v %#v %v", original.Key, original.Value, original.Timestamp))
		})
	}
}

func TestErrantRecordsReservedHeadersAreNotReplayed(t *testing.T) {
	g := startItems(t, "framing: none")
	original := produceDirectly(t, g.Backend, g.Topic, []byte{0xff, 0}, []byte(good),
		"__value_schema_id", "x", "Gateway.Topic", "x", "gateway.format", "1", "gateway.id", "own", "kept", "v")
	g.Want(g.Post(replayRoute, byIDs("", reportErrant(t, g, "TOPIC", "g", original.Partition, original.Offset))), 200, "replayed")
	retried := g.Stored(g.Topic + ".retry.g")[0]
	equal(t, "headers", fmt.Sprint(backendtest.Headers(retried)), "map[gateway.id:own kept:v]")
	equal(t, "key", string(retried.Key), "\xff\x00")
}

func TestErrantRecordWithoutAKeyGainsNone(t *testing.T) {
	g := startItems(t, "framing: none, key: /sku")
	original := produceDirectly(t, g.Backend, g.Topic, nil, []byte(good))
	g.Want(g.Post(replayRoute, byIDs("", reportErrant(t, g, "TOPIC", "g", original.Partition, original.Offset))), 200, "replayed")
	equal(t, "the key is null", g.Stored(g.Topic + ".retry.g")[0].Key == nil, true)
}
