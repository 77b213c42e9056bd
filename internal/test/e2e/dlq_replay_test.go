package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"schemagate/client"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func TestReplayRestoresTheRecordAndKeepsItsHistory(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	sentAt := time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	id := g.Post(batch, `{"records":[{"key":"k1","headers":{"trace":"t"},"partition":2,"timestamp":"`+sentAt+`","value":{"code":"secret"}}]}`,
		fromProducer("checkout")).Reply.Results[0].DeadLetter
	g.Post(batch, `{"records":[{"partition":2,"value":`+good+`}]}`) // so that the replay is not at offset 0
	still := outcomeOf(t, g.Post(replayRoute, byIDs("", id)))
	equal(t, "counts", still.Counts, client.OutcomeCounts{StillInvalid: 1})
	equal(t, "violations", len(still.Results[0].Violations), 2)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 1)

	written := outcomeOf(t, g.Want(g.Post(replayRoute, byIDs(renamePatch+`,"reason":"renamed in 4.2"`, id), fromProducer("ana")), 200, "replayed")).Results[0].Written
	record := storedAt(t, g.Stored(g.Topic), gatewaytest.Result{Partition: 2, Offset: written.Offset})
	equal(t, "value", string(record.Value[5:]), `{"sku":"secret"}`)
	equal(t, "key", string(record.Key), "k1")
	equal(t, "timestamp", record.Timestamp.UTC().Format(time.RFC3339), sentAt)
	equal(t, "headers", maps.Equal(backendtest.Headers(record), map[string]string{"trace": "t", "gateway.id": id}), true)

	letter := letterOf(t, g, id)
	event := letter.History[1]
	equal(t, "history", fmt.Sprintln(letter.State, letter.History[0].By, event.Action, event.By, event.Reason), "replayed checkout replayed ana renamed in 4.2\n")
	equal(t, "patch", `"patch":`+string(event.Patch), renamePatch)
	equal(t, "place", *event.Written, *written)
	equal(t, "again", outcomeOf(t, g.Post(replayRoute, byIDs("", id))).Counts, client.OutcomeCounts{AlreadyResolved: 1})
	equal(t, "discard", outcomeOf(t, g.Post(discardRoute, byIDs("", id))).Counts, client.OutcomeCounts{AlreadyResolved: 1})
	equal(t, "logged", strings.Contains(g.Log(), "by=ana count=1") && !strings.Contains(g.Log(), "secret"), true)
}

func TestReplayUsesTheActiveSchemaAndTheRecordsOwnID(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	g.Post(records, `{"sku":"a","qty":0}`, "Idempotency-Key: once")
	g.Register(g.Topic+"-value", validate.JSONSchema, strings.Replace(itemJSON, `"minimum":1`, `"minimum":0`, 1))
	g = g.Start(deadLettering)
	equal(t, "counts", outcomeOf(t, g.Post(replayRoute, `{"filter":{"code":"range"}}`)).Counts, client.OutcomeCounts{Replayed: 1})
	own := backendtest.Headers(g.Stored(g.Topic + ".dlq")[0])["gateway.id"]
	equal(t, "gateway.id", own != "" && backendtest.Headers(g.Stored(g.Topic)[0])["gateway.id"] == own, true)
}

func TestUnpatchableLettersStayOpenAndTakeACorrectedValue(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	sent := g.Post(records, lines(`{"code":`, bad, renamed(1)), ndjson).Reply.Results
	outcome := outcomeOf(t, g.Post(replayRoute, renameAll, "Prefer: return=minimal"))
	equal(t, "counts", outcome.Counts, client.OutcomeCounts{Replayed: 1, StillInvalid: 2})
	equal(t, "results", len(outcome.Results), 2)
	equal(t, "first reason", strings.Contains(outcome.Results[0].Error, "corrected value"), true)
	equal(t, "second reason", strings.Contains(outcome.Results[1].Error, "does not apply"), true)

	equal(t, "null", outcomeOf(t, g.Post(replayRoute, byIDs(`"value":null`, sent[0].DeadLetter))).Counts.StillInvalid, 1)
	equal(t, "corrected", outcomeOf(t, g.Post(replayRoute, byIDs(`"value":`+good, sent[0].DeadLetter))).Counts.Replayed, 1)
	equal(t, "history", letterOf(t, g, sent[0].DeadLetter).History[1].Corrected, true)
	wantListed(t, g, "", sent[1].DeadLetter)
}

func TestBinaryLettersArePatchedWhereTheyDecode(t *testing.T) {
	for format, test := range map[validate.Format]struct{ schema, sent, want, rule, field string }{
		validate.Avro:     {itemAvro, "\x02a\x00", "\x02b\x00", `message.sku != 'a'`, "sku"},
		validate.Protobuf: {itemProto, "\x02\x02\x0a\x01a", "\x02\x02\x0a\x01b", `dyn(message).text != 'a'`, "text"},
	} {
		t.Run(string(format), func(t *testing.T) {
			b := newBackend(t)
			id := b.Register(b.Topic+"-value", format, test.schema)
			g := b.Start(`topics: [{name: TOPIC, on_invalid: dead_letter, rules: [{name: r, expr: "` + test.rule + `"}]}]`)
			for _, body := range []string{framed(id, test.sent), framed(id, "\x7f"), framed(id+99, test.sent), "\x01"} {
				g.Want(g.Post(records, body, binary), 202, "dead_lettered")
			}
			outcome := outcomeOf(t, g.Post(replayRoute, `{"filter":{},"patch":[{"op":"replace","path":"/`+test.field+`","value":"b"}]}`))
			equal(t, "counts", outcome.Counts, client.OutcomeCounts{Replayed: 1, StillInvalid: 3})
			wantPayloads(t, g, test.want)
		})
	}
}

func TestACorrectedValueIsTheMessageThatTheBrokenBytesNamed(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.Protobuf, `syntax = "proto3"; message Placed { string id = 1; } message Cancelled { string id = 2; }`)
	g := b.Start(deadLettering)
	const cancelled = "\x02\x02"
	cutShort := g.Post(records, framed(id, cancelled+"\x12\x05a"), binary).Reply.Results[0]
	equal(t, "replayed", outcomeOf(t, g.Post(replayRoute, byIDs(`"value":{"id":"a"}`, cutShort.DeadLetter))).Counts.Replayed, 1)
	wantPayloads(t, g, cancelled+"\x12\x01a")
}

func TestLetterThatIsRefusedAsARequestDoesNotSinkTheRest(t *testing.T) {
	b := gatewaytest.NewBackend(t)
	t.Parallel()
	b.CreateTopic(b.Topic, 1, map[string]*string{"max.message.bytes": new("3000")})
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	long := func(size int) string { return fmt.Sprintf(`{"code":%q}`, strings.Repeat("x", size)) }
	b.Start(deadLettering).Post(records, lines(renamed(0), long(9000), renamed(1), long(4000), renamed(2)), ndjson)

	g := b.Start("{limits: {record_bytes: 5000}, topics: [{name: TOPIC}]}")
	outcome := outcomeOf(t, g.Post(replayRoute, renameAll))
	equal(t, "counts", outcome.Counts, client.OutcomeCounts{Replayed: 3, StillInvalid: 2})
	equal(t, "reason", strings.Contains(outcome.Results[1].Error, "limits.record_bytes"), true)
	wantPayloads(t, g, sku(0), sku(1), sku(2))
}

func TestReplayKeepsEachKeysOrderAcrossProducersAndCalls(t *testing.T) {
	const keys, count = 4, 40
	g := withQueue(t, 3).Start(deadLettering)
	for n := range count {
		g.Post(fmt.Sprint(records, "?key=", n%keys), renamed(n), fromProducer(fmt.Sprint("p", n%3)))
	}
	for cursor, left := "", count; left > 0; {
		outcome := outcomeOf(t, g.Post(replayRoute, `{"filter":{},"limit":15,"cursor":"`+cursor+`",`+renamePatch+`}`))
		cursor, left = outcome.Cursor, left-min(left, 15)
		equal(t, "remaining", outcome.Remaining, left)
		equal(t, "has a cursor", cursor != "", left > 0)
		for _, result := range outcome.Results {
			equal(t, "place in the history", *letterOf(t, g, result.ID).History[1].Written, *result.Written)
		}
	}
	seen, stored := map[string]int{}, g.Stored(g.Topic)
	equal(t, "records", len(stored), count)
	for _, record := range stored {
		key := string(record.Key)
		equal(t, "next of key "+key, string(record.Value[5:]), sku(seen[key]*keys+int(key[0]-'0')))
		seen[key]++
	}
}

func TestUnclearRequestsChangeNothing(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	ids := sendRenamed(t, g, 0, 2)
	for _, route := range []string{replayRoute, discardRoute} {
		for _, body := range []string{
			"", "{}", "null", "[]", `{"ids":[]}`, `{"filter":null}`, `{"reason":"x"}`, `{"filter":{"producers":"x"}}`, `{"filter":{},"dryrun":true}`,
			`{"filter":{},"dry_run":"yes"}`, `{"ids":[],"filter":{}}`, `{"filter":{"since":"soon"}}`, `{"filter":{}`, `{"filter":{},"limit":-1}`,
			`{"filter":{},"value":{}}`, `{"filter":{},"patch":{}}`, `{"filter":{},"patch":[{"op":"rename"}]}`,
			`{"filter":{},"patch":[{"op":"remove","path":"code"}]}`, byIDs(`"value":{}`, ids...), byIDs(`"value":{},"patch":[]`, ids[0]),
		} {
			wantProblem(t, g.Post(route, body), 400, "bad-request", "")
		}
		wantProblem(t, g.Post(route+"?dry_run=true", `{"filter":{}}`), 400, "bad-request", "no query")
	}
	equal(t, "dry discard", outcomeOf(t, g.Post(discardRoute, `{"filter":{},"dry_run":true}`)).Counts.Discarded, 2)
	wantListed(t, g, "", ids...)
}

func TestHaltedAndOrderedTopicsTakeNoReplay(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	ids := sendRenamed(t, g, 0, 1)
	equal(t, "ordered", g.Start("topics: [{name: TOPIC, ordered: true}]").Post(replayRoute, renameAll).Status, 409)
	g.Post("/v1/topics/TOPIC/halt", "")
	equal(t, "halted", g.Post(replayRoute, renameAll).Status, 423)
	wantListed(t, g, "", ids...)
}

func TestEmptyFilterFieldDiscardsNothing(t *testing.T) {
	g := withQueue(t, 1).Start(deadLettering)
	ids := sendRenamed(t, g, 0, 1)
	for _, field := range []string{"producer", "code", "since"} {
		wantProblem(t, g.Post(discardRoute, `{"filter":{"`+field+`":""}}`), 400, "bad-request", "would match everything")
	}
	wantListed(t, g, "", ids...)
}

func TestFramedJSONIsReplayedAgainstTheActiveVersion(t *testing.T) {
	b := newBackend(t)
	first := b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"object","required":["sku"]}`)
	foreign := b.Register(b.Topic+"-other", validate.JSONSchema, `{"type":"object","title":"other"}`)
	g := b.Start(deadLettering)
	for _, id := range []int{first, foreign} {
		g.Want(g.Post(records, string(validate.AppendFrame(nil, id))+renamed(1), "Content-Type: application/octet-stream"), 202, "dead_lettered")
	}
	second := b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"object"}`)
	g = b.Start(deadLettering)
	equal(t, "counts", outcomeOf(t, g.Post(replayRoute, `{"filter":{}}`)).Counts, client.OutcomeCounts{Replayed: 1, StillInvalid: 1})
	equal(t, "written", string(g.Stored(g.Topic)[0].Value), string(validate.AppendFrame(nil, second))+renamed(1))
}
