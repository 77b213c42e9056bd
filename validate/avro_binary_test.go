package validate_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/workload"
	"schemagate/validate"
	"schemagate/validate/internal/avro"
	"schemagate/validate/internal/codec"
)

func TestAvroCheck(t *testing.T) {
	for _, c := range []struct{ name, schema, payload, want string }{
		{"empty", `"int"`, "", "syntax@"},
		{"trailing bytes", `"int"`, "02 00", "syntax@"},
		{"padded varint", `"int"`, "82 00", ""},
		{"overlong int", `"int"`, "80 80 80 80 80 00", "syntax@"},
		{"overlong long", `"long"`, "80 80 80 80 80 80 80 80 80 80 00", "syntax@"},
		{"long overflow", `"long"`, "ff ff ff ff ff ff ff ff ff 02", "syntax@"},
		{"int overflow", `"int"`, "80 80 80 80 10", "range@"},
		{"negative length", `["bytes"]`, "00 01", "syntax@"},
		{"huge length", `"string"`, "fe ff ff ff ff ff ff ff ff 01", "syntax@"},
		{"union index", `["null","int"]`, "04", "syntax@"},
		{"negative union index", `["null","int"]`, "01", "syntax@"},
		{"every fault", avroRecord("R", `a:"boolean"`, `b:"string"`, `c:`+avroColour, `d:"double"`, `e:"int"`), "02 02ff 04 00", "enum@/c syntax@/a syntax@/b syntax@/d"},
		{"several blocks", avroInts, "02 02 03 04 04 06 00", ""},
		{"wrong block size", avroInts, "03 06 04 06 00", "syntax@"},
		{"negative block size", avroInts, "01 01 02 00", "syntax@"},
		{"least count", avroInts, "ff ff ff ff ff ff ff ff ff 01 00 00", "syntax@"},
		{"count past the end", avroInts, "06 02", "syntax@/1"},
		{"huge count of nulls", avroNulls, "fe ff ff ff ff ff ff ff ff 01 00", "limit@"},
		{"many blocks of nulls", avroNulls, strings.Repeat("80 80 10", 100) + "00", "limit@"},
		{"bad key", avroIntMap, "02 02ff 02 00", "syntax@"},
		{"repeated key", avroIntMap, "04 0261 02 0262 02 02 0261 04 00", "duplicate_field@/a"},
		{"path through a map", `{"type":"map","values":"boolean"}`, "02 022f 07 00", "syntax@/~1"},
		{"deep nesting", avroRecord("R", `r:["null","R"]`), strings.Repeat("02", 100_000) + "00", "limit@"},
		{"endless record", avroRecord("R", `r:"R"`), "", "limit@"},
		{"decimal precision", avroDecimal, "0f4240", "range@"},
		{"negative decimal precision", avroDecimal, "f0bdc0", "range@"},
		{"padded decimal", avroDecimal, "fffff0bdc1", ""},
		{"empty decimal", avroDecimal, "", "format@"},
		{"big-decimal without a scale", avroLogical("bytes", "big-decimal"), "0201", "format@"},
		{"big-decimal with extra bytes", avroLogical("bytes", "big-decimal"), "0201 00 00", "format@"},
		{"enormous decimal", avroDecimal, strings.Repeat("11", 1000), "range@"},
		{"uuid", avroLogical("string", "uuid"), "02 61", "format@"},
		{"time of day", avroLogical("int", "time-millis"), "80f0b252", "range@"},
	} {
		result, err := avroCompile(t, c.schema).Check(avroHex(t, c.payload), validate.Options{})
		if got := avroFaults(result.Violations); err != nil || got != c.want {
			t.Errorf("%s gives %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func TestAvroRefusesEveryTruncation(t *testing.T) {
	schema := avroCompile(t, workload.Avro)
	payload := avroHex(t, avroVerdict(t, schema, string(workload.Orders()[0]), validate.Options{}))
	for length := range payload {
		result, err := schema.Check(payload[:length], validate.Options{})
		if err != nil || len(result.Violations) != 1 || !strings.HasSuffix(result.Violations[0].Message, "is cut short") {
			t.Errorf("the first %d bytes give %+v (%v)", length, result.Violations, err)
		}
	}
}

func avroShowcase() (schema, record string) {
	return avroRecord("R", `at:`+avroLogical("long", "timestamp-millis"), `day:`+avroLogical("int", "date"), `price:`+avroDecimal,
			`note:["null","string"]`, `n:["int","long"]`, `colour:`+avroColour, `raw:"bytes"`, `ratio:"float"`, `ok:"boolean"`,
			`counts:`+avroIntMap, `list:{"type":"array","items":["null",`+avroRecord("In", `a:"int"`)+`]}`),
		`{"at":"2026-01-01T00:00:00.25Z","day":"1970-01-03","price":-0.50,"note":"é","n":{"long":1},"colour":"RED","raw":"a\u00ff",` +
			`"ratio":2.0,"ok":true,"counts":{"a":1,"b":2},"list":[null,{"a":3}]}`
}

func TestAvroShowsPlainJSON(t *testing.T) {
	text, record := avroShowcase()
	schema := avroCompile(t, text)
	shown, err := schema.AppendJSON([]byte("> "), avroHex(t, avroVerdict(t, schema, record, validate.Options{})), validate.Options{})
	if err != nil || string(shown) != "> "+record {
		t.Errorf("got %s (%v), want %s", shown, err, record)
	}
}

func TestAvroRuleInput(t *testing.T) {
	text, record := avroShowcase()
	compiled, err := avro.Compile(text, nil)
	if err != nil {
		t.Fatal(err)
	}
	var run codec.Run
	run.Reset(validate.DefaultLimits())
	got, err := compiled.RuleInput(avroHex(t, avroVerdict(t, avroCompile(t, text), record, validate.Options{})), &run)
	want := map[string]any{
		"at": time.Date(2026, 1, 1, 0, 0, 0, 250e6, time.UTC), "day": int64(2), "price": -0.5, "note": "é", "n": int64(1),
		"colour": "RED", "raw": []byte("a\xff"), "ratio": 2.0, "ok": true,
		"counts": map[string]any{"a": int64(1), "b": int64(2)}, "list": []any{nil, map[string]any{"a": int64(3)}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v (%v)", got, err)
	}
}
