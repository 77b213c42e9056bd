package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestValidRecordIsFramedAndStoredWhereTheReplySays(t *testing.T) {
	b := newBackend(t)
	b.Register("other", validate.Avro, `"int"`)
	id := b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	g := b.Start("topics: [{name: TOPIC}]")

	reply := g.Want(g.Post(records+"?key=k%201", good, "Kafka-Header-Trace-ID: t-1"), 200, "accepted").Reply
	stored := storedAt(t, g.Stored(g.Topic), reply.Results[0])
	equal(t, "schema id", reply.Results[0].SchemaID, id)
	equal(t, "value", string(stored.Value), framed(id, "\x02a\x02"))
	equal(t, "key", string(stored.Key), "k 1")
	equal(t, "header", backendtest.Headers(stored)["trace-id"], "t-1")
	equal(t, "number of headers", len(stored.Headers), 1)
}

func TestBodiesAsPeopleSaveThem(t *testing.T) {
	g := startItems(t, "")
	const pretty = "{\r\n  \"sku\": \"a\"\r\n}\r\n"
	var want []string
	for _, test := range []struct {
		query, contentType, body string
		count                    int
	}{
		{"", "", good, 1},
		{"", "application/x-www-form-urlencoded", "\uFEFF" + pretty, 1},
		{"", "Text/Plain; charset=utf-8", good + "\n", 1},
		{"", "application/cloudevents+json", good, 1},
		{"", "application/x-ndjson", "\uFEFF" + good + "\r\n\r\n  \r\n" + good, 2},
		{"", "application/jsonl", pretty + good + "\n" + pretty, 3},
		{"&split=true", "application/json", "\uFEFF[\n" + pretty + ",\n" + good + "]\n", 2},
		{"&split=true", "application/json", "[]", 0},
	} {
		response := g.Post(records+"?key=k"+test.query, test.body, "Content-Type: "+test.contentType)
		g.Want(response, 200, strings.TrimSpace(strings.Repeat("accepted ", test.count)))
		for range test.count {
			want = append(want, good)
		}
	}
	wantPayloads(t, g, want...)
}

func TestOneInvalidRecordSinksTheRequest(t *testing.T) {
	g := startItems(t, "")
	response := g.Want(g.Post(records, lines(good, "", `{"skew":"a","qty":0}`, "not json"), ndjson), 422, "skipped rejected rejected")
	wantProblem(t, response, 422, "invalid-records", "2 of 3")
	equal(t, "content type", response.Header.Get("Content-Type"), "application/problem+json")
	equal(t, "retriable", response.Reply.Retriable, false)
	equal(t, "paths", strings.Join(response.Reply.Results[1].Paths(), " "), "/qty /skew /sku")
	equal(t, "line", response.Reply.Results[1].Line, 3)
	equal(t, "code", response.Reply.Results[2].Violations[0].Code, validate.CodeSyntax)
	wantPayloads(t, g)
}

func TestPartialWritesTheValidRecords(t *testing.T) {
	g := startItems(t, "")
	g.Want(g.Post(records+"?partial=true&split=true&key=k", "["+sku(1)+","+bad+`,{"sku":"x","sku":"y"},`+sku(2)+"]"), 207, "accepted rejected rejected accepted")
	g.Want(g.Post(records+"?partial=true", bad), 207, "rejected")
	g.Want(g.Post(records+"?partial=true&key=k", sku(3)), 200, "accepted")
	wantPayloads(t, g, sku(1), sku(2), sku(3))
}

func TestDryRunWritesNothingWhateverThePolicy(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	g.Want(g.Post(records+"?dry_run=true", good), 200, "valid")
	g.Want(g.Post(records+"?dry_run&partial=true", lines(good, bad), ndjson), 422, "valid rejected")
	wantPayloads(t, g)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}

func TestBatchRecordsKeepTheirOwnDetails(t *testing.T) {
	g := startItems(t, "")
	at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	reply := g.Want(g.Post(batch, `{"records":[
		{"value":{"sku":"a"},"key":"é\n","headers":{"Mixed-Case":"v","none":null,"empty":""},"partition":2,"timestamp":"`+at.Format(time.RFC3339Nano)+`"},
		{"value":{"sku":"a"},"key":{ "id": 1.50 }},
		{"value":{"sku":"a"},"key":""},
		{"value":{"sku":"a"},"key":null,"headers":null,"partition":null,"timestamp":null}]}`, "Kafka-Header-Shared: s"),
		200, "accepted accepted accepted accepted").Reply
	stored := g.Stored(g.Topic)
	first := storedAt(t, stored, reply.Results[0])
	equal(t, "partition", first.Partition, 2)
	equal(t, "timestamp", first.Timestamp.UnixMilli(), at.UnixMilli())
	equal(t, "string key", string(first.Key), "é\n")
	if h := first.Headers; len(h) != 4 || h[0].Key != "shared" || h[1].Key != "Mixed-Case" || h[2].Value != nil || h[3].Value == nil {
		t.Errorf("headers are %q", h)
	}
	equal(t, "object key", string(storedAt(t, stored, reply.Results[1]).Key), `{"id":1.50}`)
	equal(t, "empty key is null", storedAt(t, stored, reply.Results[2]).Key == nil, false)
	equal(t, "null key is null", storedAt(t, stored, reply.Results[3]).Key == nil, true)
	equal(t, "last record's headers", len(storedAt(t, stored, reply.Results[3]).Headers), 1)
}

func TestTombstones(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	const tombstone = `{"records":[{"key":"k","value":null}]}`

	without := b.Start("topics: [{name: TOPIC}]")
	without.Want(without.Post(batch, tombstone), 422, "rejected")

	g := b.Start("topics: [{name: TOPIC, tombstones: true}]")
	keyless := g.Want(g.Post(batch, `{"records":[{"value":null}]}`), 422, "rejected")
	equal(t, "part", keyless.Reply.Results[0].Violations[0].Part, "key")
	g.Want(g.Post(batch, tombstone), 200, "accepted")
	if stored := g.Stored(g.Topic); len(stored) != 1 || stored[0].Value != nil || string(stored[0].Key) != "k" {
		t.Errorf("the topic holds %+v, want one tombstone", stored)
	}
}

func TestWrongRequestsWriteNothing(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	entry := func(fields string) string { return `{"records":[{"value":` + good + `},{` + fields + `}]}` }
	for _, test := range []struct {
		path, body, header string
		status             int
		kind, saying       string
	}{
		{"/v1/topics/other/records", good, "", 404, "unknown-topic", "other"},
		{"/v1/topics/TOPIC.dlq/records", good, "", 404, "unknown-topic", "dead-letter"},
		{"/v1/topics/TOPIC/record", good, "", 404, "unknown-route", "/records"},
		{"/healthz", good, "", 405, "method-not-allowed", "GET"},
		{records, "", "", 400, "bad-request", "empty"},
		{records + "?dryrun=true", good, "", 400, "bad-request", "dry_run"},
		{records + "?dry_run=maybe", good, "", 400, "bad-request", "true or false"},
		{records + "?key=a&key=b", good, "", 400, "bad-request", "more than once"},
		{records + "?version=9", good, "", 400, "unknown-schema", "no version 9"},
		{records + "?split=true", good, "", 400, "bad-request", "must be a JSON array"},
		{records + "?split=true", "[" + good + ",\n{]", "", 400, "bad-request", "line 2, column 2"},
		{records + "?split=true", "[" + good + "] []", "", 400, "bad-request", "more text"},
		{records, good, "Content-Type: text/csv", 415, "unsupported-media-type", "text/csv"},
		{records, good, "Content-Encoding: br", 415, "unsupported-media-type", "gzip"},
		{records, good, "Content-Encoding: gzip", 400, "bad-request", "not gzip"},
		{records, good, "Kafka-Header-Gateway.Producer: x", 400, "reserved-header", "gateway.producer"},
		{records, good, "Kafka-Header-__value_schema_id: x", 400, "reserved-header", "__value_schema_id"},
		{records, good, "Sec-Fetch-Site: cross-site", 403, "cross-origin", ""},
		{batch, good, "", 400, "bad-request", `"sku"`},
		{batch, "{}", "", 400, "bad-request", "records"},
		{batch, entry(`"key":"k"`), "", 400, "bad-request", `records[1] has no "value"`},
		{batch, entry(`"value":1,"kye":"k"`), "", 400, "bad-request", `"kye"`},
		{batch, entry(`"value":1,"value":2`), "", 400, "bad-request", "twice"},
		{batch, entry(`"value":1,"partition":3`), "", 400, "unknown-partition", "0 to 2"},
		{batch, entry(`"value":1,"partition":-1`), "", 400, "unknown-partition", "negative"},
		{batch, entry(`"value":1,"partition":1.5`), "", 400, "bad-request", "whole number"},
		{batch, entry(`"value":1,"timestamp":"yesterday"`), "", 400, "bad-request", "RFC 3339"},
		{batch, entry(`"value":1,"timestamp":"0001-01-01T00:00:00Z"`), "", 400, "bad-request", "1970"},
		{batch, entry(`"value":1,"headers":{"n":1}`), "", 400, "bad-request", "string or null"},
		{batch, entry(`"value":1,"headers":{"GATEWAY.id":"1"}`), "", 400, "reserved-header", "reserved"},
	} {
		var headers []string
		if test.header != "" {
			headers = append(headers, test.header)
		}
		wantProblem(t, g.Post(test.path, test.body, headers...), test.status, test.kind, test.saying)
	}
	wantPayloads(t, g)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}

func TestMinimalReplyListsOnlyWhatNeedsAttention(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startItems(t, "")
	response := g.Want(g.Post(records+"?partial=true", lines(good, bad, good), ndjson, "Prefer: wait=5, return=minimal"), 207, "rejected")
	equal(t, "index", response.Reply.Results[0].Index, 1)
	equal(t, "accepted", response.Reply.Counts["accepted"], 2)
	equal(t, "Preference-Applied", response.Header.Get("Preference-Applied"), "return=minimal")
}

func TestHTTP2WithoutTLS(t *testing.T) {
	g := startItems(t, "")
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	client := &http.Client{Transport: &http.Transport{Protocols: &protocols}}
	defer client.CloseIdleConnections()
	response, err := client.Post(g.URL+"/v1/topics/"+g.Topic+"/records", "application/json", strings.NewReader(good))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	equal(t, "protocol", response.Proto, "HTTP/2.0")
	wantPayloads(t, g, good)
}

func TestGlobOpensOnlyTopicsThatExistAndAreNotTheGatewaysOwn(t *testing.T) {
	b := newBackend(t)
	for _, suffix := range []string{"", ".dlq", "-absent"} {
		b.Register(b.Topic+suffix+"-value", validate.JSONSchema, itemJSON)
	}
	g := b.Start(`topics: [{name: "TOPIC*", on_invalid: dead_letter}]`)
	g.Want(g.Post(records, lines(good, bad), ndjson), 202, "accepted dead_lettered")
	wantProblem(t, g.Post("/v1/topics/TOPIC.dlq/records", good), 404, "unknown-topic", "dead-letter")
	wantProblem(t, g.Post("/v1/topics/TOPIC-typo/records", good), 404, "unknown-topic", "no subject")
	wantProblem(t, g.Post("/v1/topics/TOPIC%2Fx/records", good), 404, "unknown-topic", "does not open")
	wantProblem(t, g.Post("/v1/topics/TOPIC-absent/records", good), 404, "unknown-topic", "does not exist in Kafka")
}
