package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	observe   = "on_invalid: observe"
	smallRule = `rules: [{name: small, expr: "message.qty < 10"}]`
	tooMany   = `{"sku":"a","qty":20}`
)

func markOf(record *kgo.Record) string { return backendtest.Headers(record)["gateway.invalid"] }

// observed posts one record, and returns it as the topic holds it.
func observed(t *testing.T, g *gatewaytest.Gateway, path, body string, headers ...string) *kgo.Record {
	t.Helper()
	result := g.Want(g.Post(path, body, headers...), 202, "observed").Reply.Results[0]
	if len(result.Violations) == 0 {
		t.Errorf("the reply to %q has no violations", body)
	}
	return storedAt(t, g.Stored(g.Topic), result)
}

func TestObservedJSONIsWrittenAsValidJSONWouldBe(t *testing.T) {
	t.Parallel()
	for framing, prefix := range map[string]func(id int) string{
		"confluent": func(id int) string { return framed(id, "") },
		"none":      func(int) string { return "" },
	} {
		t.Run(framing, func(t *testing.T) {
			g := startItems(t, observe+", framing: "+framing)
			id := g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID
			equal(t, "a valid record's headers", len(g.Stored(g.Topic)[0].Headers), 0)
			for _, c := range []struct{ sent, contentType, want, mark string }{
				{sent: "\uFEFF{ \"sku\": 7.50,\r\n \"qty\": \"\\u0041 <\", \"x\": 1e2 }", want: prefix(id) + `{"sku":7.50,"qty":"\u0041 <","x":1e2}`, mark: "type,unknown_field"},
				{sent: `{"sku": "a", "sku": "b"}`, want: prefix(id) + `{"sku":"a","sku":"b"}`, mark: "duplicate_field"},
				{sent: "not json \xff", want: prefix(id) + "not json \xff", mark: "syntax"},
				{sent: "null", want: prefix(id) + "null", mark: "type"},
				{sent: framed(id, `{"sku": 7}`), contentType: binary, want: prefix(id) + `{"sku": 7}`, mark: "type"},
				{sent: framed(id, ""), contentType: binary, want: prefix(id), mark: "syntax"},
				{sent: framed(999, good), contentType: binary, want: prefix(999) + good, mark: "schema_id"},
				{sent: good, contentType: binary, want: good, mark: "schema_id"},
			} {
				if c.contentType == "" {
					c.contentType = "Content-Type: application/json"
				}
				record := observed(t, g, records, c.sent, c.contentType)
				equal(t, "value", string(record.Value), c.want)
				equal(t, "the value is a tombstone", record.Value == nil, false)
				equal(t, "mark of "+c.sent, markOf(record), c.mark)
			}
		})
	}
}

func TestObserveWritesWhatEncodesAndDeadLettersTheRest(t *testing.T) {
	t.Parallel()
	for format, schema := range map[validate.Format]string{validate.Avro: itemAvro, validate.Protobuf: itemProto} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			g := gatewaytest.Start(t, format, schema, observe+", key: /sku, "+smallRule)
			results := g.Want(g.Post(records, lines(good, tooMany, bad, "{", good), ndjson), 202, "accepted observed dead_lettered dead_lettered accepted").Reply.Results
			equal(t, "offsets of one key", fmt.Sprint(results[0].Offset, results[1].Offset, results[4].Offset), "0 1 2")
			written := storedAt(t, g.Stored(g.Topic), results[1])
			equal(t, "key and mark", string(written.Key)+" "+markOf(written), "a rule")
			equal(t, "the dead letter", string(g.Stored(g.Topic + ".dlq")[0].Value), bad)

			lax := g.Start("topics: [{name: TOPIC}]")
			asValid := lax.Want(lax.Post(records, tooMany), 200, "accepted").Reply.Results[0]
			equal(t, "value", string(written.Value), string(storedAt(t, g.Stored(g.Topic), asValid).Value))

			// Bytes are written however they are cut. They get the right key or none, never a part of it.
			for length := 1; length <= len(written.Value); length++ {
				result := g.Post(records, string(written.Value[:length]), binary).Reply.Results[0]
				record := storedAt(t, g.Stored(g.Topic), result)
				equal(t, "value", string(record.Value), string(written.Value[:length]))
				if string(record.Key) != "a" && (record.Key != nil || len(result.Warnings) == 0 || length == len(written.Value)) {
					t.Errorf("%q has the key %q, and the warnings %v", record.Value, record.Key, result.Warnings)
				}
			}
			// This is a field that Protobuf's schema lacks, and extra bytes to Avro.
			equal(t, "key beside an unknown field", string(observed(t, g, records, string(written.Value)+"\x78\x01", binary).Key), "a")

			foreign := g.Register("other-value", format, strings.Replace(schema, "Item", "Other", 1))
			equal(t, "key under another subject's schema", string(observed(t, g, records, framed(foreign, string(written.Value[validate.FrameBytes:])), binary).Key), "a")
		})
	}
}

func TestABrokenConstraintIsObserved(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Protobuf, constrainedItem, observe+", protovalidate: enforce")
	record := observed(t, g, records, `{"count":1}`)
	equal(t, "payload and mark", string(record.Value[validate.FrameBytes:])+markOf(record), "\x00\x08\x01rule")
}

func TestAForeignIDIsNotObservedUnderAVersionThatEncrypts(t *testing.T) {
	b := newBackend(t)
	registerWithRules(t, b, encryptRule)
	g := b.Start("topics: [{name: TOPIC, " + observe + "}]")
	g.Want(g.Post(records, framed(999, "\x0csecret\x02"), binary), 202, "dead_lettered")
	wantPayloads(t, g)
}

func TestObservedRecordsGetTheirKeys(t *testing.T) {
	g := startItems(t, observe+", key: /sku, tombstones: true")
	valid := g.Want(g.Post(records, `{"sku":"7"}`), 200, "accepted").Reply.Results[0]
	for _, record := range []*kgo.Record{
		observed(t, g, records, bad), observed(t, g, records, `{"sku":"7", oops`),
		observed(t, g, records, bad, binary), observed(t, g, records, framed(999, bad), binary), observed(t, g, records+"?key=7", `{"sku":8}`),
	} {
		equal(t, "key and partition", fmt.Sprintf("%s %d", record.Key, record.Partition), fmt.Sprint("7 ", valid.Partition))
	}
	keyless := g.Want(g.Post(records, `{}`), 202, "observed").Reply.Results[0]
	equal(t, "the warning", keyless.Warnings[0].Path, "/sku")
	g.Want(g.Post(records, "null"), 202, "dead_lettered") // A tombstone without a key deletes nothing.
}

func TestObserveTreatsKeysAsValues(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	keyID := b.Register(b.Topic+"-key", validate.JSONSchema, `{"type":"string","maxLength":2}`)
	g := b.Start("topics: [{name: TOPIC, " + observe + "}]")
	record := observed(t, g, records+"?key=secret", bad)
	equal(t, "key", string(record.Key), framed(keyID, `"secret"`))
	equal(t, "mark", markOf(record), "key:length,type")

	b.CreateTopic(b.Topic+"-avro", 1, nil)
	b.Register(b.Topic+"-avro-value", validate.JSONSchema, itemJSON)
	b.Register(b.Topic+"-avro-key", validate.Avro, `"long"`)
	g = b.Start("topics: [{name: TOPIC-avro, " + observe + "}]")
	g.Want(g.Post("/v1/topics/TOPIC-avro/records?key=abc", good), 202, "dead_lettered")
	response := g.Post("/topics/TOPIC-avro", fmt.Sprintf(`{"records":[{"key":%q,"value":%q}]}`, base64Of(framed(999, "abc")), base64Of(good)), "Content-Type: application/vnd.kafka.binary.v2+json")
	if !strings.Contains(response.Body, `"status":"observed"`) {
		t.Fatal(response.Body)
	}
	record = g.Stored(b.Topic + "-avro")[0]
	equal(t, "a binary key and its mark", string(record.Key)+" "+markOf(record), framed(999, "abc")+" key:schema_id")
}

func TestObserveOnEveryWayIn(t *testing.T) {
	g := startItems(t, observe)
	id, written := g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID, 0
	for _, way := range waysIn(id) {
		values, saying := []string{good, bad, good}, []string{`"status":"observed"`, `"path":"/sku"`, `"offset":`}
		if way.takesOne {
			values = []string{bad}
		}
		switch {
		case way.name == "console":
			saying = []string{"would be written, marked invalid"}
		case way.writesNothing:
			saying = []string{`"status":422`, `"status":"rejected"`}
		default:
			written++
		}
		response := way.send(t, g, "checkout", values...)
		for _, want := range saying {
			if !strings.Contains(response.Body, want) || !way.writesNothing && (response.Status > 207 || strings.Contains(response.Body, `"error_code":4`)) {
				t.Errorf("%s: got %d %s\nwant a reply with %s", way.name, response.Status, response.Body, want)
			}
		}
		marked := slices.DeleteFunc(g.Stored(g.Topic), func(r *kgo.Record) bool { return markOf(r) == "" })
		equal(t, "marked records after "+way.name, len(marked), written)
	}
	report := fleetReport(t, g, "producer=checkout")
	equal(t, "observed, invalid and rejected", fmt.Sprint(report.Observed, report.Invalid, report.Rejected), fmt.Sprint(written, written, 0))
	equal(t, "the group", fmt.Sprint(report.Groups[0].Path, " ", report.Groups[0].Count), fmt.Sprint("/sku ", written))
	metrics := g.Get("/metrics").Body
	for _, want := range []string{`outcome="observed",producer="checkout",topic="TOPIC"}`, `violations_total{code="type",topic="TOPIC"}`} {
		equal(t, "the metrics have "+want, strings.Contains(metrics, fmt.Sprint(g.Expand(want), " ", written)), true)
	}
}

func TestTheMarkIsTheGatewaysAlone(t *testing.T) {
	g := startItems(t, observe)
	for _, value := range []string{good, bad} {
		wantProblem(t, g.Post(batch, `{"records":[{"headers":{"Gateway.Invalid":null},"value":`+value+`}]}`), 400, "reserved-header", "")
	}
	first := g.Want(g.Post(records+"?key=k", lines(bad, good, `{}`), ndjson, "Idempotency-Key: once"), 202, "observed accepted observed")
	equal(t, "the repeat", g.Post(records+"?key=k", lines(bad, good, `{}`), ndjson, "Idempotency-Key: once").Body, first.Body)
	var marks []string
	for _, record := range g.Stored(g.Topic) {
		marks = append(marks, markOf(record))
		equal(t, "it has an id", backendtest.Headers(record)["gateway.id"] != "", true)
	}
	equal(t, "marks", strings.Join(marks, "|"), "type||required")
	equal(t, "observed", fleetReport(t, g, "").Observed, 2)
}

func TestARepeatAfterAFailedDeadLetterDoesNotObserveTwice(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	for _, own := range []string{"state", "stats"} {
		b.CreateTopic("_"+b.Topic+"."+own, 1, map[string]*string{"cleanup.policy": new("compact")})
	}
	g := b.Start("{kafka: {create_topics: false}, topics: [{name: TOPIC, " + observe + ", " + smallRule + "}]}")
	send := func() gatewaytest.Response { return g.Post(records, lines(tooMany, bad), ndjson, "Idempotency-Key: k") }
	g.Want(send(), 503, "observed failed")
	b.CreateTopic(b.Topic+".dlq", 1, nil)
	testenv.Eventually(t, "the dead letter is stored", func() bool { return send().Statuses() == "observed dead_lettered" })
	equal(t, "records on the topic", len(g.Stored(g.Topic)), 1)
	equal(t, "observed", fleetReport(t, g, "").Observed, 1)
}

func TestLimitsHoldUnderObserve(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"array","items":{"type":"integer"}}`)
	g := b.Start("{limits: {record_bytes: 2000, nesting: 4, steps: 200}, topics: [{name: TOPIC, " + observe + "}]}")
	id := g.Want(g.Post(records, "[]"), 200, "accepted").Reply.Results[0].SchemaID
	for _, value := range []string{"[[[[[1]]]]]", "[" + strings.Repeat("1,", 500) + "1]", "[1e999]"} {
		g.Want(g.Post(records, value), 202, "dead_lettered")
		g.Want(g.Post(records, framed(id, value), binary), 202, "dead_lettered")
	}
	wantProblem(t, g.Post(records, strings.Repeat("x", 2001)), 413, "too-large", "record_bytes")
	wantProblem(t, g.Post(records, strings.Repeat("x", 1999)), 413, "too-large", "once encoded")
	wantPayloads(t, g, "[]")
}

func TestAnOrderedTopicObservesAndLeavesNoGap(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, itemAvro, observe+", ordered: true, key: /sku, "+smallRule)
	g.Want(g.Post(records, lines(good, tooMany), ndjson), 202, "accepted observed")
	refused := g.Want(g.Post(records, lines(tooMany, bad, good), ndjson), 422, "skipped rejected skipped")
	wantProblem(t, refused, 422, "invalid-records", "1 of 3 records is invalid; nothing was written")
	equal(t, "records on the topic", len(g.Stored(g.Topic)), 2)

	entries := joined(`{"entries":[`, `{"id":"#","value":{"data":@}}`, ",", "]}")([]string{tooMany, good, tooMany, bad, good})
	type answers struct{ Successes, Failures []struct{ Status string } }
	equal(t, "v3's answers", fmt.Sprint(bodyOf[answers](t, g.Post(v3Records+":batch", entries), 207)), "{[{observed} {} {observed}] [{rejected} {failed}]}")
	equal(t, "records on the topic", len(g.Stored(g.Topic)), 5)
}

func TestAReplayNeverObserves(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, itemAvro, observe+", "+smallRule)
	id := g.Want(g.Post(records, bad), 202, "dead_lettered").Reply.Results[0].DeadLetter
	for _, fix := range []string{"", `,"value":` + tooMany} {
		equal(t, "still invalid", g.Post(replayRoute, `{"ids":["`+id+`"]`+fix+`}`).Reply.Counts["still_invalid"], 1)
	}
	equal(t, "records on the topic", len(g.Stored(g.Topic)), 0)

	// A consumer gives up on an observed record. Once it is mended, it must lose its mark.
	record := observed(t, g, records, tooMany)
	report := fmt.Sprintf(`{"group":"g","partition":%d,"offset":%d,"error":"no"}`, record.Partition, record.Offset)
	id = bodyOf[client.Result](t, g.Post(topicRoute+"/errant", report), 202).DeadLetter
	equal(t, "still invalid", g.Post(replayRoute, `{"ids":["`+id+`"]}`).Reply.Counts["still_invalid"], 1)
	equal(t, "replayed", g.Post(replayRoute, `{"ids":["`+id+`"],"value":`+good+`}`).Reply.Counts["replayed"], 1)
	equal(t, "the replayed record's mark", markOf(g.Stored(g.Topic + ".retry.g")[0]), "")
}

func TestObservedRecordsDoNotBlockAPromotion(t *testing.T) {
	g := startOrders(t, observe+`, rules: [{name: named, expr: "message.sku != ''"}]`)
	observed(t, g, records, `{"sku":""}`)
	pushCandidate(t, g, orderV2)
	observed(t, g, records, `{"sku":""}`)
	wantPromoted(t, g, "", 2) // with no shadow check, so on the stored records

	pushCandidate(t, g, orderV3)
	g.Want(g.Post(records, lines(`{"sku":""}`, good), ndjson), 202, "observed accepted")
	testenv.Eventually(t, "the valid record is tried", func() bool { return rolloutOf(t, g).Candidate.Checked > 0 })
	candidate := rolloutOf(t, g).Candidate
	equal(t, "checked and failed", fmt.Sprint(candidate.Checked, candidate.Failed), "1 0")
}

func TestAnObservedTopicShowsEachTeamWhoWouldBeRefused(t *testing.T) {
	g := startTeams(t, observe)
	g.Want(g.Post(records, lines(good, bad), ndjson, asTill), 202, "accepted observed")
	g.Want(g.Post(records, good, asKiosk), 200, "accepted")
	g.Want(g.Post(records, lines(rivalRecord, "[1e999]"), ndjson, asCrawler), 202, "observed dead_lettered")
	g.Post(records+"?dry_run=true&report=true", bad, asKiosk)
	for caller, want := range map[string]string{
		asAna: "3 of 5, false: crawler rivals 2 of 2, till shop 1 of 2,", asKiosk: "1 of 3, true: till shop 1 of 2,", asStray: "0 of 0, true:",
	} {
		topics := bodyOf[struct{ Topics []client.Topic }](t, g.Get("/v1/topics", caller), 200).Topics
		found := topics[0].WouldRefuse
		got := fmt.Sprintf("%d of %d, %v:", found.Invalid, found.Sent, found.OwnTeamOnly)
		for _, p := range found.Producers {
			got += fmt.Sprintf(" %s %s %d of %d,", p.Name, p.Team, p.Invalid, p.Sent)
		}
		equal(t, "would be refused", got, want)
		equal(t, "unprotected", topics[0].Unprotected, true)
		for _, page := range []string{"/", "/console/topics/TOPIC"} {
			body := fetch(t, g, page, caller).Body
			equal(t, page+" warns", strings.Contains(body, "not protected"), true)
			equal(t, page+" names crawler", strings.Contains(body, "crawler"), caller == asAna)
		}
	}
	letters := fetch(t, g, "/console/topics/TOPIC/dead-letters", asKiosk).Body
	equal(t, "the page says what is dead-lettered", strings.Contains(letters, "only invalid records that cannot be written"), true)
	vault := g.Get("/v1/topics/TOPIC-vault", asAna).Body
	equal(t, "an enforced topic has these fields", strings.Contains(vault, "unprotected") || strings.Contains(vault, "would_refuse"), false)
	equal(t, "the log warns", strings.Contains(g.Log(), "invalid records are written to: "+g.Topic+`"`), true)
}
