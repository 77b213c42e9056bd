package restproxy_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestV2Formats(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name          string
		language      validate.Format
		schema, value string
		payload       string
	}{
		{"avro", validate.Avro, userSchema, `{"name":"a","age":{"int":3}}`, "\x02a\x02\x06"},
		{"jsonschema", validate.JSONSchema, counterSchema, `{"n": 1}`, `{"n":1}`},
		{"protobuf", validate.Protobuf, pingSchema, `{"n":1}`, "\x00\x08\x01"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := start(t, c.language, c.schema, plainTopic)
			id := g.Register(g.Topic+"-value", c.language, c.schema)
			var want []string
			for i, request := range [][3]string{
				{as(c.name), `"value_schema":` + quoted(" "+c.schema) + `,`, c.value},
				{as(c.name), fmt.Sprintf(`"value_schema_id":%d,"key_schema":"\"string\"",`, id), c.value},
				{as(c.name), fmt.Sprintf(`"value_schema_id":"%d","value_schema":null,"key_schema_id":0,`, id), c.value},
				{as("json") + "; charset=UTF-8", "", c.value},
				{"Content-Type: application/vnd.kafka.json.v1+json", "", c.value},
				{as("binary"), "", base64Of(framed(id, c.payload))},
				{"Content-Type: application/vnd.kafka.v2+json", "", base64Of(c.value)},
				{asJSON, "", base64Of(c.value)},
			} {
				response := g.Post(v2Path, `{`+request[1]+`"records":[{"key":null,"value":`+request[2]+`}]}`, request[0])
				wantBody(t, response, fmt.Sprintf(
					`{"offsets":[{"partition":0,"offset":%d,"error_code":null,"error":null}],"key_schema_id":null,"value_schema_id":%d}`, i, id))
				want = append(want, c.payload)
			}
			wantPayloads(t, g, want...)
		})
	}
}

func TestV2KeysHaveRESTProxysBytes(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	cases := []struct{ format, sent, written string }{
		{"json", `"alice"`, `"alice"`},
		{"json", `"Zo\u00eb\/"`, `"Zoë/"`},
		{"json", `"😀\u001f\\u001f"`, `"\uD83D\uDE00\u001F\\u001f"`},
		{"json", `{ "b": 1, "a": [2] }`, `{"b":1,"a":[2]}`},
		{"json", `42`, `42`},
		{"binary", base64Of("alice"), "alice"},
		{"binary", base64Of("\x00\xff"), "\x00\xff"},
		{"binary", `"YQ"`, "a"},
		{"binary", `""`, ""},
	}
	for _, c := range cases {
		value := map[string]string{"json": `{"n":1}`, "binary": base64Of(`{"n":1}`)}[c.format]
		answers(t, g.Post(v2Path, `{"records":[{"key":`+c.sent+`,"value":`+value+`}]}`, as(c.format)), 200)
	}
	stored := g.Stored(g.Topic)
	for i, c := range cases {
		if key := stored[i].Key; key == nil || string(key) != c.written {
			t.Errorf("key %s was written as %q, want %q", c.sent, key, c.written)
		}
	}
}

func TestV2KeySchema(t *testing.T) {
	t.Parallel()
	g := start(t, validate.Avro, userSchema, plainTopic)
	body := func(key string) string {
		return `{"key_schema":"\"string\"","records":[{"key":` + key + `,"value":{"name":"a"}}]}`
	}
	wantError(t, g.Post(v2Path, body(`"k"`), as("avro")), 422, 42207, g.Topic+"-key")

	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", validate.Avro, userSchema)
	id := b.Register(b.Topic+"-key", validate.Avro, `"string"`)
	g = b.Start(plainTopic)
	if response := g.Post(v2Path, body(`"k"`), as("avro")); !strings.Contains(response.Body, fmt.Sprintf(`"key_schema_id":%d`, id)) {
		t.Errorf("got %s", response.Body)
	}
	if refused := wantError(t, g.Post(v2Path, body(`7`), as("avro")), 400, 400, "key"); refused.Violations[0].Part != "key" {
		t.Errorf("got %+v", refused)
	}
	if stored := g.Stored(g.Topic); len(stored) != 1 || string(stored[0].Key) != framed(id, "\x02k") {
		t.Errorf("got %+v", stored)
	}
}

func TestV2RefusalsWriteNothing(t *testing.T) {
	t.Parallel()
	g := start(t, validate.JSONSchema, counterSchema, plainTopic+"limits: {records: 3, record_bytes: 1000, body_bytes: 4000}")
	foreign := g.Register("other-value", validate.JSONSchema, `{}`)
	const good = `{"value":{"n":1}}`
	records := func(list ...string) string { return `{"records":[` + strings.Join(list, ",") + `]}` }
	subjects := len(g.Registry.Subjects())
	for _, c := range []struct {
		path, header, body string
		status, code       int
		mention            string
	}{
		{v2Path, as("json"), records(good, `{"value":{}}`), 400, 400, "records[1]: /n"},
		{v2Path, as("json"), records(`{"key":"k","value":null}`), 400, 400, "invalid"},
		{v2Path, as("binary"), records(`{"value":` + base64Of(`{"n":"1"}`) + `}`), 400, 400, "/n"},
		{v2Path, as("binary"), records(`{"value":` + base64Of(framed(foreign, `{}`)) + `}`), 400, 400, "not a version"},
		{v2Path, as("binary"), records(`{"value":` + base64Of("\xff") + `}`), 400, 400, "wire format"},
		{v2Path, asJSON, records(good), 400, 400, "application/vnd.kafka.json.v2+json"},
		{v2Path, as("jsonschema"), `{"value_schema":"{}","records":[{"value":1}]}`, 422, 42207, "never registers"},
		{v2Path, as("jsonschema"), fmt.Sprintf(`{"value_schema_id":%d,"records":[{"value":1}]}`, foreign), 422, 42207, "not a version"},
		{v2Path, as("jsonschema"), `{"value_schema":"` + strings.Repeat("x", 1001) + `","records":[{}]}`, 413, 413, "inline schema"},
		{v2Path, as("json"), records(), 422, 422, "empty"},
		{v2Path, as("json"), records(`{"vaule":1}`), 422, 422, "vaule"},
		{v2Path, as("json"), records(`{"value":{"n":1},"value":2}`), 422, 422, "twice"},
		{v2Path, as("json"), `{"records":[`, 400, 400, "line 1"},
		{v2Path, as("json"), records(good, good, good, good), 413, 413, "limits.records"},
		{v2Path, as("json"), records(`{"value":"` + strings.Repeat("x", 1001) + `"}`), 413, 413, "limits.record_bytes"},
		{v2Path, as("json"), records(good) + strings.Repeat(" ", 4000), 413, 413, "limits.body_bytes"},
		{v2Path, "Content-Type: text/csv", records(good), 415, 415, "text/csv"},
		{v2Path + "/partitions/1", as("json"), records(good), 404, 40402, "partitions 0 to 0"},
		{v2Path + "/partitions/x", as("json"), records(good), 404, 40402, "number"},
		{"/topics/other", as("json"), records(good), 404, 40401, "other"},
		{"/topics", as("json"), records(good), 405, 405, "GET"},
		{"/consumers/group", asJSON, `{}`, 404, 404, "produce"},
	} {
		wantError(t, g.Post(c.path, c.body, c.header), c.status, c.code, c.mention)
	}
	wantPayloads(t, g)
	if len(g.Registry.Subjects()) != subjects {
		t.Errorf("subjects were registered: %v", g.Registry.Subjects())
	}
	refused := answers(t, g.Post(v2Path, records(`{"value":{}}`, good, `{"value":{"n":1,"note":2}}`), as("json")), 400)[0]
	if v := refused.Violations; len(v) != 2 || v[0].Index != 0 || v[0].Path != "/n" || v[1].Index != 2 || v[1].Path != "/note" {
		t.Errorf("got %+v", v)
	}
}

func TestV2RecordsPartitionOverridesThePaths(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "")
	answers(t, g.Post(v2Path+"/partitions/2", `{"records":[{"value":{"n":2}},{"value":{"n":0},"partition":0}]}`, as("json")), 200)
	if stored := g.Stored(g.Topic); len(stored) != 2 || stored[0].Partition != 0 || stored[1].Partition != 2 {
		t.Errorf("got %+v", stored)
	}
	wantPayloads(t, g, `{"n":0}`, `{"n":2}`)
}

func TestOnlyNullIsATombstone(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "tombstones: true")
	answers(t, g.Post(v2Path, `{"records":[{"key":"k","value":null},{"key":"k"}]}`, as("json")), 200)
	wantError(t, g.Post(v2Path, `{"records":[{"key":"aw==","value":`+base64Of("null")+`}]}`, as("binary")), 400, 400, "invalid")
	if stored := g.Stored(g.Topic); len(stored) != 2 || stored[0].Value != nil || stored[1].Value != nil {
		t.Errorf("got %+v", stored)
	}
}

func TestDeadLettersAreFinalErrors(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "on_invalid: dead_letter")
	v2 := answers(t, g.Post(v2Path, `{"records":[{"value":{"n":1}},{"value":{"n":"one"}}]}`, as("json")), 200)[0].Offsets
	v3 := answers(t, g.Post(v3Path, badCounter, asJSON), 200)
	for _, dead := range []answer{wantCodes(t, v2, "0 50002")[1], wantCodes(t, v3, "400")[0]} {
		if dead.Status != "dead_lettered" || dead.DeadLetter == "" || !strings.Contains(dead.Error+dead.Message, dead.DeadLetter) || dead.Violations[0].Path != "/n" {
			t.Errorf("got %+v", dead)
		}
	}
	wantPayloads(t, g, `{"n":1}`)
	if letters := g.Stored(g.Topic + ".dlq"); len(letters) != 2 || string(letters[0].Value) != `{"n":"one"}` {
		t.Errorf("got %+v", letters)
	}
}

func TestOutagesAreRetriable(t *testing.T) {
	t.Parallel()
	g := startWithoutKafka(t)
	wantCodes(t, answers(t, g.Post(v2Path, `{"records":[{"value":{"n":1}}]}`, as("json")), 200)[0].Offsets, "50003")
	v3 := wantCodes(t, answers(t, g.Post(v3Path, counter(1)+`{"value":{"schema_version":1,"data":{"n":2}}}`, asJSON), 200), "50003 50003")
	if v3[0].Status != "failed" || !strings.Contains(v3[1].Message, "overtake") {
		t.Errorf("got %+v", v3)
	}
	wantError(t, g.Get("/topics"), 503, 50003, "")

	b := gatewaytest.NewBackend(t)
	b.RegistryURL = "http://" + hangingUp(t)
	response := b.Start(plainTopic).Post(v2Path, `{"records":[{"value":1}]}`, as("json"))
	if wantError(t, response, 503, 50003, "cache"); response.Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
}

func gzipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return buffer.String()
}

func TestRepeatsWriteNothingTwice(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	for i, c := range []struct {
		path, header, body string
		status             int
	}{
		{v2Path, as("json"), `{"records":[{"value":{"n":1}}]}`, 200},
		{v3Path, asJSON, counter(1) + badCounter + counter(2), 200},
		{batchPath, asJSON, `{"entries":[{"id":"a","value":{"data":{"n":1}}}]}`, 207},
	} {
		key := fmt.Sprint("Idempotency-Key: key-", i)
		first := g.Post(c.path, c.body, c.header, key)
		answers(t, first, c.status)
		for encoding, body := range map[string]string{"gzip": gzipped(c.body), "zstd": string(zstd.EncodeTo(nil, []byte(c.body)))} {
			if again := g.Post(c.path, body, c.header, key, "Content-Encoding: "+encoding); again.Body != first.Body {
				t.Errorf("got %s, and then %s", first.Body, again.Body)
			}
		}
		answers(t, g.Post(c.path, strings.ReplaceAll(c.body, `"n":1`, `"n":9`), c.header, key), 409)
	}
	wantPayloads(t, g, `{"n":1}`, `{"n":1}`, `{"n":2}`, `{"n":1}`)
}

func TestDecimalStringsAreBytes(t *testing.T) {
	t.Parallel()
	g := start(t, validate.Avro, `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`, plainTopic)
	answers(t, g.Post(v2Path, `{"records":[{"value":"\u0004\u00d2"},{"value":12.34}]}`, as("avro")), 200)
	wantPayloads(t, g, "\x04\xd2", "\x04\xd2")
}

func TestPlainJSONHasDecimalText(t *testing.T) {
	t.Parallel()
	// With this precision, the bytes of "12.34" would fit too.
	g := start(t, validate.Avro, `{"type":"bytes","logicalType":"decimal","precision":18,"scale":2}`, plainTopic)
	answers(t, g.Post(v2Path, `{"records":[{"value":"12.34"}]}`, as("json")), 200)
	answers(t, g.Post(v2Path, `{"records":[{"value":`+base64Of(`"12.34"`)+`}]}`, as("binary")), 200)
	wantError(t, g.Post(v2Path, `{"records":[{"value":"\u0004\u00d2"}]}`, as("json")), 400, 400, "decimal")
	// Neighbours in one request are each read as they claim.
	wantCodes(t, answers(t, g.Post(v3Path, `{"value":{"type":"JSON","data":"12.34"}}{"value":{"data":"\u0004\u00d2"}}`+
		`{"value":{"type":"STRING","data":"12.34"}}{"value":{"type":"AVRO","data":"\u0004\u00d2"}}`, asJSON), 200), "200 200 200 200")
	wantPayloads(t, g, slices.Repeat([]string{"\x04\xd2"}, 6)...)
}

func TestADryRunIsRefusedRatherThanWritten(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	wantError(t, g.Post(v2Path+"?dry_run=true", `{"records":[{"value":{"n":1}}]}`, as("json")), 400, 400, "no dry run")
	wantError(t, g.Post(v3Path+"?dry_run=true", counter(1), asJSON), 400, 400, "no dry run")
	wantPayloads(t, g)
}

func TestDroppedFieldsAreWarnedOf(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, userSchema, "unknown_fields: drop")
	const value = `{"name":"a","extra":1}`
	for _, response := range []gatewaytest.Response{
		g.Post(v2Path, `{"records":[{"value":`+value+`}]}`, as("avro")),
		g.Post(v3Path, `{"value":{"data":`+value+`}}`, asJSON),
	} {
		if !strings.Contains(response.Body, `"warnings":[{"index":0,"stage":"schema","path":"/extra"`) {
			t.Errorf("got %s", response.Body)
		}
	}
}

func TestV2TakesKarapacesHeaders(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	id := g.Register(g.Topic+"-value", validate.JSONSchema, counterSchema)
	withHeaders := func(value, headers string) string {
		return `{"records":[{"value":` + value + `,"headers":` + headers + `}]}`
	}
	answers(t, g.Post(v2Path, withHeaders(`{"n":1}`, `[{"name":"a","value":"YWJj"},{"name":"b","value":null},{"name":"a"}]`), as("json")), 200)
	answers(t, g.Post(v2Path, withHeaders(`{"n":2}`, `null`), as("json")), 200)
	answers(t, g.Post(v2Path, withHeaders(base64Of(`{"n":3}`), `[{"name":"__value_schema_id","value":`+base64Of(framed(id, ""))+`}]`), as("binary")), 200)
	wantError(t, g.Post(v2Path, withHeaders(`{"n":4}`, `[{"name":"a","value":"!"}]`), as("json")), 400, 400, "base64")
	wantError(t, g.Post(v2Path, withHeaders(`{"n":4}`, `{"a":"YWJj"}`), as("json")), 400, 400, "array")
	wantError(t, g.Post(v2Path, withHeaders(`{"n":4}`, `[{"name":"gateway.id","value":"YWJj"}]`), as("json")), 400, 400, "reserved")

	stored := g.Stored(g.Topic)
	if len(stored) != 3 || fmt.Sprintf("%q", stored[0].Headers) != `[{"a" "abc"} {"b" ""} {"a" ""}]` || stored[0].Headers[1].Value != nil ||
		len(stored[1].Headers) != 0 || string(stored[2].Value) != `{"n":3}` {
		t.Errorf("the topic holds %+v", stored)
	}
}
