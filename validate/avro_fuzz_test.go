package validate_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// avroFuzzSeeds pairs schemas that reach every kind of type with a valid record each.
func avroFuzzSeeds() [][2]string {
	anything := avroRecord("n.Any", `v:`+avroUnion(`"null"`, `"boolean"`, `"int"`, `"long"`, `"float"`, `"double"`, `"string"`, `"bytes"`,
		avroColour, avroPair, avroFixedDecimal, avroFixedUUID, `{"type":"array","items":"Any"}`, `{"type":"map","values":["int","Any"]}`,
		`"Any"`, avroRecord("Other", `v:["null","Any"],"default":null`, `int:"int","default":1`))+`,"default":null`)
	return [][2]string{
		{workload.Avro, string(workload.Orders()[0])},
		{anything, `{"v":[{"v":{"a":1,"b":{"v":"RED"}}},{"v":{"Other":{"int":2}}},{"v":{"n.Money":1.5}},{"v":{"bytes":"\u00ff"}},{"v":1e3}]}`},
		{avroDecimal, `"-12.50"`},
		{avroLogical("bytes", "big-decimal"), `1.250e3`},
		{avroLogical("long", "timestamp-nanos"), `"1969-12-31T23:59:59.123456789+01:00"`},
		{avroUnion(avroLogical("int", "date"), avroLogical("long", "local-timestamp-millis"), avroFixedUUID), `"2026-02-28T10:00:00.5"`},
		{avroUnion(avroLogical("int", "time-millis"), avroLogical("string", "uuid"), `"float"`, avroNulls), `"23:59:59.999"`},
		{avroUnion(`"long"`, avroConnectDecimal("127", `"type":"bytes"`), avroRecord("io.debezium.data.VariableScaleDecimal", `scale:"int"`, `value:"bytes"`)), `"7.25"`},
	}
}

// avroRequireStable fails unless a valid payload keeps its value through JSON.
// Others' bytes may differ from ours in padding and blocks, so JSON is compared.
func avroRequireStable(t *testing.T, schema *validate.Schema, payload []byte) {
	t.Helper()
	first, err := schema.AppendJSON(nil, payload, validate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	second, err := schema.AppendJSON(nil, avroRewrite(t, schema, payload), validate.Options{})
	if err != nil || !bytes.Equal(first, second) {
		t.Fatalf("%x shows as %s, then as %s (%v)", payload, first, second, err)
	}
}

func FuzzAvroEncode(f *testing.F) {
	var schemas []*validate.Schema
	for i, seed := range avroFuzzSeeds() {
		schemas = append(schemas, avroCompile(f, seed[0]))
		f.Add(uint8(i), []byte(seed[1]), false, false)
	}
	f.Fuzz(func(t *testing.T, pick uint8, record []byte, drop, asBytes bool) {
		schema := schemas[int(pick)%len(schemas)]
		options := validate.Options{DropUnknownFields: drop, DecimalStringsAreBytes: asBytes, Limits: validate.Limits{Nesting: 100}}
		if payload, result, err := encodeBothWays(t, schema, record, options); err == nil && result.Valid() {
			avroRequireStable(t, schema, payload)
		} else if err != nil && !errors.Is(err, validate.ErrTooLarge) {
			t.Fatal(err)
		}
	})
}

func FuzzAvroRead(f *testing.F) {
	var schemas []*validate.Schema
	for i, seed := range avroFuzzSeeds() {
		schemas = append(schemas, avroCompile(f, seed[0]))
		f.Add(uint8(i), avroHex(f, avroVerdict(f, schemas[i], seed[1], validate.Options{})))
	}
	f.Fuzz(func(t *testing.T, pick uint8, payload []byte) {
		schema := schemas[int(pick)%len(schemas)]
		options := validate.Options{Limits: validate.Limits{RecordBytes: 10_000}}
		result, err := schema.Check(payload, options)
		if err != nil {
			return
		}
		if result.Valid() {
			avroRequireStable(t, schema, payload)
		} else if _, err := schema.AppendJSON(nil, payload, options); err == nil {
			t.Fatalf("%x is invalid, yet can be shown", payload)
		}
	})
}

func FuzzAvroCompile(f *testing.F) {
	for _, seed := range avroFuzzSeeds() {
		f.Add(seed[0], []byte(seed[1]))
	}
	f.Add("// note\n"+avroRecord("a.R", `a:"float","default":"NaN"`, `r:["R","null"],"default":null`, `m:`+avroIntMap+`,"default":{"a":1}`), []byte(`{}`))
	f.Fuzz(func(t *testing.T, text string, record []byte) {
		schema, err := validate.Compile(validate.Source{Format: validate.Avro, Text: text})
		if err != nil {
			// These come from a recovered panic and from hamba, and give no place.
			if message := err.Error(); strings.HasPrefix(message, "the schema is malformed") || strings.HasPrefix(message, "avro:") {
				t.Fatal(err)
			}
			return
		}
		options := validate.Options{Limits: validate.Limits{RecordBytes: 10_000, Steps: 100_000}}
		if payload, result, err := encodeBothWays(t, schema, record, options); err == nil && result.Valid() {
			avroRequireStable(t, schema, payload)
		}
	})
}
