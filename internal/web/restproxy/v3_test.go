package restproxy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func TestV3Record(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, userSchema, "")
	id := g.Register(g.Topic+"-value", validate.Avro, userSchema)
	at := time.Now().UTC().Truncate(time.Second).Add(-750 * time.Millisecond) // Kafka refuses times far ahead
	response := g.Post("/kafka"+v3Path, "\uFEFF"+`{
		"partition_id": 1, "timestamp": "`+at.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)+`",
		"headers": [{"name": "trace", "value": "YWJj"}, {"name": "none", "value": null}],
		"key": {"type": "STRING", "data": "alice"}, "value": {"data": {"name": "a"}}}`+"\r\n", asJSON)
	wantBody(t, response, fmt.Sprintf(`{"error_code":200,"cluster_id":"any","topic_name":"%[1]s","partition_id":1,"offset":0,`+
		`"timestamp":"%[3]s.250Z","key":{"type":"STRING","size":5},`+
		`"value":{"type":"AVRO","subject":"%[1]s-value","schema_id":%[2]d,"schema_version":1,"size":8}}`, g.Topic, id, at.Format("2006-01-02T15:04:05")))
	stored := g.Stored(g.Topic)[0]
	if string(stored.Key) != "alice" || string(stored.Value) != framed(id, "\x02a\x00") || stored.Timestamp.UnixMilli()%1000 != 250 ||
		string(stored.Headers[0].Value) != "abc" || stored.Headers[1].Value != nil {
		t.Errorf("got %+v", stored)
	}
}

func TestV3RecordsStandAlone(t *testing.T) {
	t.Parallel()
	g := start(t, validate.JSONSchema, counterSchema, plainTopic+"limits: {record_bytes: 1000}")
	foreign := g.Register("other-value", validate.JSONSchema, `{}`)
	const value = `"value":{"type":"JSON","data":{"n":0}}`
	var body, codes, payloads []string
	for i, c := range [][2]string{
		{badCounter, "400"},
		{`{"value":{"type":"STRING","data":"{\"n\":0}"}}`, "200"},
		{`{"value":{"type":"STRING","data":"hello"}}`, "400"},
		{`{"value":{"type":"BINARY","data":` + base64Of(`{"n":0}`) + `}}`, "200"},
		{`{"value":{"type":"BINARY","data":"!"}}`, "400"},
		{`{"value":{"type":"JSONSCHEMA","schema":` + quoted(counterSchema) + `,"data":{"n":0}}}`, "200"},
		{`{"value":{"subject":"` + g.Topic + `-value","schema_version":1,"data":{"n":0}}}`, "200"},
		{`{"value":{"subject":"other-value","data":{"n":0}}}`, "422"},
		{fmt.Sprintf(`{"value":{"schema_id":%d,"data":1}}`, foreign), "422"},
		{`{"value":{"schema_id":1,"schema_version":1,"data":{"n":0}}}`, "400"},
		{`{"value":{"type":"XML","data":1}}`, "400"},
		{`{"value":{"type":"JSON","data":{"n":0,"n":1}}}`, "400"},
		{`{"value":{"type":"JSON","data":{"n":0,"note":"` + strings.Repeat("x", 1000) + `"}}}`, "413"},
		{`{"partition_id":5,` + value + `}`, "404"},
		{`{"headers":[{"name":"__value_schema_id","value":"AA=="}],` + value + `}`, "400"},
		{`{"timestamp":"0001-01-01T00:00:00Z",` + value + `}`, "400"},
		{`{"partition":0,` + value + `}`, "422"},
		{`[` + counter(0) + `]`, "400"},
		{`{}`, "400"},
	} {
		body, codes = append(body, c[0], counter(i+1)), append(codes, c[1], "200")
		if c[1] == "200" {
			payloads = append(payloads, `{"n":0}`)
		}
		payloads = append(payloads, fmt.Sprintf(`{"n":%d}`, i+1))
	}
	got := answers(t, g.Post(v3Path, strings.Join(body, "")+`{"value":oops}`+counter(99), asJSON), 200)
	wantCodes(t, got, strings.Join(codes, " ")+" 400")
	if got[4].Violations[0].Index != 4 || !strings.HasPrefix(got[14].Message, "Error: 42207 : ") {
		t.Errorf("got %+v and %+v", got[4], got[14])
	}
	wantPayloads(t, g, payloads...)
}

func TestV3Refusals(t *testing.T) {
	t.Parallel()
	g := start(t, validate.JSONSchema, counterSchema, plainTopic+"limits: {records: 2}")
	entry := func(id string) string { return `{"id":` + id + `,"value":{"data":{"n":1}}}` }
	wantError(t, g.Post(v3Path, " ", asJSON), 422, 422, "empty")
	wantError(t, g.Post(v3Path, counter(1), as("json")), 415, 415, "application/json")
	wantError(t, g.Post(v3Path, strings.Repeat(counter(1), 3), asJSON), 413, 413, "chunked")
	wantError(t, g.Post("/v3/clusters/c/topics/other/records", counter(1), asJSON), 404, 40403, "other")
	wantError(t, g.Get(v3Path), 405, 405, "POST")
	wantError(t, g.Get("/kafka/v3/clusters/c/acls"), 404, 404, "acls")
	wantError(t, g.Post(v3Path, counter(1), asJSON, "Sec-Fetch-Site: cross-site"), 403, 403, "")
	wantError(t, g.Post(batchPath, `{"entries":[]}`, asJSON), 400, 400, "empty")
	wantError(t, g.Post(batchPath, `{"entries":[`+entry(`"a"`)+`,`+entry(`"a"`)+`]}`, asJSON), 400, 400, "entries[1]")
	wantError(t, g.Post(batchPath, `{"entries":[`+entry(`1`)+`]}`, asJSON), 400, 400, "entries[0]")
	wantError(t, g.Post(batchPath, `{"entries":[`+entry(`"a"`)+`,`+entry(`"b"`)+`,`+entry(`"c"`)+`]}`, asJSON), 413, 413, "limits.records")
	wantPayloads(t, g)
}

func TestV3Batch(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	got := answers(t, g.Post(batchPath, `{"entries":[
		{"id":"a","value":{"data":{"n":1}}}, {"id":"b","value":{"data":{}}},
		{"vaule":1,"id":"c"}, {"id":"d","value":{"data":{"n":2}}}]}`, asJSON), 207)[0]
	wantCodes(t, got.Failures, "400 422")
	if s, f := got.Successes, got.Failures; len(s) != 2 || s[0].ID+s[1].ID+f[0].ID+f[1].ID != "adbc" || s[1].Offset != 1 || f[0].Violations[0].Index != 1 {
		t.Errorf("got %+v", got)
	}
	wantPayloads(t, g, `{"n":1}`, `{"n":2}`)
}

func TestRecordStrategies(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"record", "topic_record"} {
		t.Run(strategy, func(t *testing.T) {
			b := gatewaytest.NewBackend(t)
			b.CreateTopic(b.Topic, 1, nil)
			prefix := map[string]string{"topic_record": b.Topic + "-"}[strategy]
			user := b.Register(prefix+"shop.User", validate.Avro, userSchema)
			ping := b.Register(prefix+"shop.Ping", validate.Protobuf, pingSchema)
			b.Register(prefix+"Counter", validate.JSONSchema, counterSchema)
			lax := b.Register("other-value", validate.JSONSchema, `{"title":"Counter"}`)
			g := b.Start("topics: [{name: TOPIC, subject_strategy: " + strategy + "}]")

			var body string
			for _, value := range []string{
				`"subject":"` + prefix + `shop.User","data":{"name":"a"}`,
				fmt.Sprintf(`"schema_id":%d,"data":{"name":"a"}`, user),
				`"type":"AVRO","schema":` + quoted(userSchema) + `,"data":{"name":"a"}`,
				`"type":"PROTOBUF","schema":` + quoted(pingSchema) + `,"data":{"n":1}`,
				`"type":"JSONSCHEMA","schema":` + quoted(counterSchema) + `,"data":{"n":1}`,
				`"type":"BINARY","data":` + base64Of(framed(user, "\x02a\x00")),
				`"type":"BINARY","data":` + base64Of(framed(ping, "\x00\x08\x01")),
				`"subject":"other-value","data":1`,
				fmt.Sprintf(`"schema_id":%d,"data":1`, lax),
				`"type":"JSON","data":{"n":1}`,
			} {
				body += `{"value":{` + value + `}}`
			}
			wantCodes(t, answers(t, g.Post(v3Path, body, asJSON), 200), "200 200 200 200 200 200 200 422 422 422")
			answers(t, g.Post(v2Path, `{"value_schema":`+quoted(userSchema)+`,"records":[{"value":{"name":"a"}}]}`, as("avro")), 200)
			answers(t, g.Post(v2Path+"?record=Counter", `{"records":[{"value":{"n":1}}]}`, as("json")), 200)
			const u, p, c = "\x02a\x00", "\x00\x08\x01", `{"n":1}`
			wantPayloads(t, g, u, u, u, p, c, u, p, u, c)
		})
	}
}

func TestInvalidRecordStopsAnOrderedTopicsLaterOnes(t *testing.T) {
	t.Parallel()
	g := start(t, validate.JSONSchema, counterSchema, "topics: [{name: TOPIC, ordered: true}]")
	wantCodes(t, answers(t, g.Post(v3Path, counter(1), asJSON), 200), "200")
	got := answers(t, g.Post(v3Path, badCounter+counter(2)+`{"value":{"schema_version":1,"data":{"n":3}}}`, asJSON), 200)
	if wantCodes(t, got, "400 50003 50003"); got[1].Status != "failed" {
		t.Errorf("got %+v", got)
	}
	wantPayloads(t, g, `{"n":1}`)
}

func TestV3NumericTimestampCountsSeconds(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	seconds := time.Now().Unix() - 1 // Kafka refuses times far ahead, and removes old ones
	at := func(format string) string {
		return `{"timestamp":` + fmt.Sprintf(format, seconds) + `,"value":{"data":{"n":1}}}`
	}
	got := answers(t, g.Post(v3Path, at("%d")+at("%d.123")+at(`"%d.9999"`)+at("%d000")+at("-%d")+at(`"%d s"`), asJSON), 200)
	if wantCodes(t, got, "200 200 200 400 400 400"); !strings.Contains(got[3].Message, "not milliseconds") {
		t.Errorf("got %q", got[3].Message)
	}
	for i, record := range g.Stored(g.Topic) {
		if want := seconds*1000 + []int64{0, 123, 999}[i]; record.Timestamp.UnixMilli() != want {
			t.Errorf("record %d has the time %d, want %d", i, record.Timestamp.UnixMilli(), want)
		}
	}
}
