package validate_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// A case has either the binary that follows the message index, or faults.
type protoCase struct{ json, hex, faults string }

var protoEncodeCases = []protoCase{
	{json: `{"i32":7}`, hex: "0807"},
	{json: `{"i32":0,"orderId":"","blob":"","flag":false,"color":"RED","numbers":[],"labels":{}}`},
	{json: `{"i32":null,"child":null,"tags":null,"card":null,"voucher":0}`, hex: "f00100"},
	{json: `{"maybe":0}`, hex: "880100"},
	{json: `{"order_id":"a","i32":-1}`, hex: "08ffffffffffffffffff01 720161"},
	{json: `{"alias":"a"}`, hex: "faffffff0f0161"},
	{json: `{"i64":9007199254740993,"u64":"18446744073709551615"}`, hex: "108180808080808010 20ffffffffffffffffff01"},
	{json: `{"i32":1.0,"i64":"1e2","s32":-1}`, hex: "0801 1064 2801"},
	{json: `{"wide":"NaN","real":"-Infinity"}`, hex: "5d000080ff 61000000000000f87f"},
	{json: `{"blob":"-_8"}`, hex: "7a02fbff"},
	{json: `{"blob":"+/8="}`, hex: "7a02fbff"},
	{json: `{"color":9}`, hex: "800109"},
	{json: `{"numbers":[1,-1]}`, hex: "9a01020201"},
	{json: `{"labels":{"":""}}`, hex: "ca0104 0a00 1200"},
	{json: `{"value":null}`, hex: "aa0202 0800"},
	{json: `{"at":"1970-01-01T01:00:01.5+01:00"}`, hex: "8a0208 0801 1080cab5ee01"},
	{json: `{"took":"3s","mask":"aB,c"}`, hex: "9202020803 9a0208 0a03615f62 0a0163"},
	{json: `{"any":{"n":1,"@type":"/t.All.Inner"}}`, hex: "ba0212 0a0c2f742e416c6c2e496e6e6572 12020801"},
	{json: `{"any":{"@type":"/google.type.Date","day":1}}`, hex: "ba0217 0a112f676f6f676c652e747970652e44617465 12021801"},

	{json: `[]`, faults: "type"},
	{json: `{"i32":"x","tag":"x"}`, faults: "type /i32, unknown_field /tag"},
	{json: `{"order_id":"a","orderId":"b"}`, faults: "duplicate_field /orderId"},
	{json: `{"i32":2147483648,"i64":1.5,"u32":-1,"u64":"1e99999999999","real":1e39}`, faults: "range /i32, type /i64, range /u32, range /u64, range /real"},
	{json: `{"i32":"1 2","wide":"0x1p2","flag":"true","orderId":5}`, faults: "type /i32, type /wide, type /flag, type /orderId"},
	{json: `{"blob":"a","color":"green","blobs":[1]}`, faults: "format /blob, enum /color, type /blobs/0"},
	{json: `{"tags":"a","children":[{},null,{"x":1}]}`, faults: "type /tags, type /children/1, unknown_field /children/2/x"},
	{json: `{"byId":{"a/b":{},"4294967296":{},"7":{},"07":{}},"byFlag":{"1":0}}`, faults: "type /byId/a~1b, range /byId/4294967296, duplicate_field /byId/07, type /byFlag/1"},
	{json: `{"card":"a","voucher":1}`, faults: "union /voucher"},
	{json: `{"at":1790000000,"took":"1h","mask":"a_b"}`, faults: "type /at, format /took, format /mask"},
	{json: `{"at":"2026-01-01T00:00:00","took":"315576000001s"}`, faults: "format /at, range /took"},
	{json: `{"at":"0000-12-31T00:00:00Z","took":"0.1.2s"}`, faults: "range /at, format /took"},
	{json: `{"at":"2026-01-01T00:00:00.Z","doc":[],"boxed":{"value":1}}`, faults: "format /at, type /doc, type /boxed"},
	{json: `{"any":{"n":1}}`, faults: "required /any/@type"},
	{json: `{"any":{"@type":"x/t.Missing"}}`, faults: "union /any/@type"},
	{json: `{"any":{"@type":"x/google.protobuf.Duration","valeu":"1s"}}`, faults: "required /any/value, unknown_field /any/valeu"},
}

func protoRunEncodeCases(t *testing.T, text string, cases []protoCase) {
	schema := protoCompile(t, text)
	for _, c := range cases {
		payload, result := protoEncode(t, schema, c.json, validate.Options{})
		if got := protoFaults(result.Violations); got != c.faults {
			t.Errorf("%s: got faults %q, want %q", c.json, got, c.faults)
		} else if want := protoHex(t, "00"+c.hex); got == "" && !bytes.Equal(payload, want) {
			t.Errorf("%s: got %x, want %x", c.json, payload, want)
		}
	}
}

func TestProtobufEncodesProto3(t *testing.T) { protoRunEncodeCases(t, proto3Schema, protoEncodeCases) }

func TestProtobufEncodesProto2(t *testing.T) {
	protoRunEncodeCases(t, proto2Schema, []protoCase{
		{json: `{"id":0,"name":"","blob":""}`, hex: "0800 1200 6a00"},
		{json: `{"id":1,"loose":[1,2],"sizes":["SMALL",2]}`, hex: "0801 2001 2002 2a020102"},
		{json: `{"id":1,"note":{"text":"a"}}`, hex: "0801 33 3a0161 34"},
		{json: `{"id":1,"Note":{"text":"a"}}`, hex: "0801 33 3a0161 34"},
		{json: `{"[t.extra]":"a","id":1}`, hex: "0801 a2060161"},
		{json: `{"size":3,"note":{"text":null}}`, faults: "enum /size, type /note/text, required /id"},
		{json: `{"id":1,"[t.other]":1}`, faults: "unknown_field /[t.other]"},
	})
}

func TestProtobufEncodesEditions(t *testing.T) {
	protoRunEncodeCases(t, protoEditionSchema, []protoCase{
		{json: `{"explicit":0,"implicit":0,"needed":0,"packed":[1],"loose":[1],"delimited":{"needed":1}}`, hex: "0800 1800 220101 2801 33180134"},
		{json: `{"shut":2}`, faults: "enum /shut, required /needed"},
	})
}

func TestProtobufPicksTheMessage(t *testing.T) {
	schema := protoCompile(t, `syntax = "proto3"; package p;
		message A { string s = 1; }
		message B { int32 n = 1; message C { int32 n = 1; } map<string, int32> m = 2; message D { int32 n = 1; } }`)
	if got := strings.Join(schema.RecordNames(), " "); got != "p.A p.B p.B.C p.B.D" {
		t.Errorf("names: %s", got)
	}
	for name, want := range map[string]string{"B": "0202 0807", "p.B": "0202 0807", ".p.B": "0202 0807", "B.C": "040200 0807", "p.B.D": "040202 0807"} {
		payload, _ := protoEncode(t, schema, `{"n":7}`, validate.Options{Record: name})
		if !bytes.Equal(payload, protoHex(t, want)) {
			t.Errorf("%s: got %x, want %s", name, payload, want)
		}
		if text, err := schema.AppendJSON(nil, payload, validate.Options{}); string(text) != `{"n":7}` {
			t.Errorf("%s: read back %s, %v", name, text, err)
		}
		if got := protoFaults(protoCheck(t, schema, payload, validate.Options{Record: "A"}).Violations); got != "schema_id" {
			t.Errorf("%s as A: got %q", name, got)
		}
	}
	_, _, err := schema.Encode(nil, []byte(`{}`), validate.Options{Record: "B.MEntry"})
	if !errors.Is(err, validate.ErrUnknownRecord) || !strings.Contains(err.Error(), "p.A, p.B, p.B.C or p.B.D") {
		t.Errorf("got %v", err)
	}
}

func TestProtobufDropsUnknownFieldsWithAWarning(t *testing.T) {
	schema, drop := protoCompile(t, proto3Schema), validate.Options{DropUnknownFields: true}
	payload, result := protoEncode(t, schema, `{"i32":7,"ordr_id":"a"}`, drop)
	if !bytes.Equal(payload, protoHex(t, "000807")) || protoFaults(result.Warnings) != "unknown_field /ordr_id" {
		t.Fatalf("got %x, %+v", payload, result)
	}
	if hint := result.Warnings[0].Hint; hint != "did you mean order_id?" {
		t.Errorf("hint: %s", hint)
	}
	if _, result := protoEncode(t, schema, `{"color":"PINK"}`, drop); protoFaults(result.Violations) != "enum /color" {
		t.Errorf("an unknown enum name must not be dropped: %+v", result)
	}
}

func TestProtobufKeepsValuesOutOfWhatIsLogged(t *testing.T) {
	record := `{"i32":"secret","i64":987654.5,"blob":"secret!","color":"secret","at":"secret","took":987654,"mask":"secret_","any":{"@type":"secret"}}`
	_, result := protoEncode(t, protoCompile(t, proto3Schema), record, validate.Options{})
	if len(result.Violations) != 8 {
		t.Fatalf("got %s", protoFaults(result.Violations))
	}
	for _, v := range result.Violations {
		if logged := fmt.Sprintf("%+v", v.WithoutValues()); strings.Contains(logged, "secret") || strings.Contains(logged, "987654") || v.Hint == "" {
			t.Errorf("%+v", v)
		}
	}
}

func TestProtobufEncodeKeepsToLimits(t *testing.T) {
	schema := protoCompile(t, proto3Schema)
	many := func(field, item string) string {
		return `{"` + field + `":[` + strings.Repeat(item+",", 999) + item + `]}`
	}

	_, _, err := schema.Encode(nil, []byte(many("loose", "0")), validate.Options{Limits: validate.Limits{RecordBytes: 5000}})
	if !errors.Is(err, validate.ErrTooLarge) {
		t.Errorf("a record that grows when encoded: %v", err)
	}
	if _, result := protoEncode(t, schema, many("loose", "0"), validate.Options{Limits: validate.Limits{Steps: 500}}); protoFaults(result.Violations) != "limit" {
		t.Errorf("steps: %+v", result)
	}
	if _, result := protoEncode(t, schema, many("tags", "0"), validate.Options{}); len(result.Violations) != 50 || !result.Truncated {
		t.Errorf("%d violations, truncated %v", len(result.Violations), result.Truncated)
	}
}

func TestProtobufWritesLongLengthsAfterWhatIsInTheBuffer(t *testing.T) {
	oracle := protoNewOracle(t, proto3Schema)
	for _, length := range []int{125, 126, 16380, 16381, 70000} {
		record := []byte(`{"child":{"child":{"orderId":"` + strings.Repeat("x", length) + `"}},"alias":"z"}`)
		framed, _, err := oracle.schema.Encode([]byte("frame"), record, validate.Options{})
		payload, kept := bytes.CutPrefix(framed, []byte("frame"))
		if err != nil || !kept {
			t.Fatalf("length %d: %v", length, err)
		}
		want, _ := oracle.fromJSON(record)
		oracle.requireSame(t, payload, want, nil)
	}
}

func BenchmarkProtobuf(b *testing.B) {
	oracle, orders := protoNewOracle(b, workload.Protobuf), workload.Orders()
	payloads := make([][]byte, len(orders))
	for i, order := range orders {
		payloads[i], _ = protoEncode(b, oracle.schema, string(order), validate.Options{})
	}
	var buffer []byte
	measure := func(name string, passes func(i int) bool) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if !passes(i % len(orders)) {
					b.Fatal("an order was refused")
				}
			}
		})
	}
	measure("Encode", func(i int) bool {
		buffer, _, _ = oracle.schema.Encode(buffer[:0], orders[i], validate.Options{})
		return len(buffer) > 0
	})
	measure("protojson+Marshal", func(i int) bool {
		message, err := oracle.fromJSON(orders[i])
		buffer, _ = proto.MarshalOptions{}.MarshalAppend(buffer[:0], message)
		return err == nil
	})
	measure("Check", func(i int) bool {
		result, err := oracle.schema.Check(payloads[i], validate.Options{})
		return err == nil && result.Valid()
	})
	measure("Unmarshal", func(i int) bool {
		_, err := oracle.fromBinary(payloads[i][1:])
		return err == nil
	})
}
