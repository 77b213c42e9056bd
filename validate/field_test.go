package validate_test

import (
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

func TestEverySpellingOfAFieldReadsAlike(t *testing.T) {
	avro := func(fieldType string) *validate.Schema {
		return avroCompile(t, avroRecord("R", `note:"string","default":""`, "id:"+fieldType))
	}
	protobuf, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: `syntax = "proto3";
		import "google/protobuf/timestamp.proto";
		enum E { option allow_alias = true; NONE = 0; A = 1; B = 1; }
		message R { string note = 1; int64 the_id = 2; bytes raw = 3; E e = 4; google.protobuf.Timestamp at = 5;
			string the_name = 6; R inner = 7; map<string, R> by_name = 8; repeated R all = 9; optional int32 maybe = 10; }`})
	if err != nil {
		t.Fatal(err)
	}
	const id = `"123e4567-e89b-12d3-a456-426614174abc"`
	const upperID = `"123E4567-E89B-12D3-A456-426614174ABC"`
	events := avroCompile(t, avroUnion(avroRecord("A", `id:"string"`), avroRecord("B", `id:"string"`)))
	for _, c := range []struct {
		schema        *validate.Schema
		pointer, want string
		records       []string
	}{
		{avro(avroDecimal), "/id", "5.00", []string{`{"id":"5","note":"x"}`, `{"id":"5","note":"5 items"}`, `{"id":5.0}`}},
		{avro(avroConnectDecimal("1", `"type":"bytes"`)), "/id", "5.0", []string{`{"id":"5","note":"5"}`, `{"id":"\u0035.0"}`, `{"id":5}`}},
		{avro(avroFixedUUID), "/id", id, []string{`{"id":` + upperID + `,"note":` + upperID + `}`, `{"id":` + id + `}`}},
		{avro(avroLogical("string", "uuid")), "/id", upperID, []string{`{"id":` + upperID + `}`}}, // A string is stored as it was sent.
		{avro(`"string"`), "/id", upperID, []string{`{"id":` + upperID + `}`}},
		{avro(avroLogical("long", "timestamp-millis")), "/id", `"1970-01-01T00:00:00Z"`,
			[]string{`{"id":0}`, `{"id":"1970-01-01 01:00+01","note":"1970-01-01 01:00+01"}`, `{"id":"1970-01-01T00:00:00.0001Z"}`}},
		{avro(`["int","long"]`), "/id", "7", []string{`{"id":7}`, `{"id":{"long":7}}`, `{"id":7.0}`}},
		{avro(avroUnion(`"string"`, avroColour)), "/id", `"RED"`, []string{`{"id":"RED"}`, `{"id":{"string":"R\u0045D"}}`}},
		{avro(`["null","string"]`), "/id/string", `"a"`, []string{`{"id":"a"}`, `{"id":{"string":"a"}}`}},
		{avro(`["null","string"]`), "/id", "null", []string{`{"id":null}`}},
		{avro(`["null","string"]`), "/id/x", "", []string{`{"id":null}`, `{"id":"a"}`}},
		{avro(avroIntMap), "/id/a~1b", "2", []string{`{"id":{"x":1,"a/b":2}}`, `{"id":{"a/b":2}}`}},
		{avro(avroInts), "/id/1", "2", []string{`{"id":[1,2,3]}`}},
		{avro(avroInts), "/id/1", "", []string{`{"id":[1]}`}},
		{events, "/id", `"a"`, []string{`{"A":{"id":"a"}}`, `{"B":{"id":"a"}}`}},
		{events, "/B/id", `"a"`, []string{`{"B":{"id":"a"}}`}},
		{protobuf, "/the_id", `"10"`, []string{`{"the_id":10}`, `{"the_id":"1e1","note":"1e1"}`, `{"theId":"10"}`}},
		{protobuf, "/theId", `"0"`, []string{`{"the_id":0}`, `{"theId":"-0"}`, `{}`}},
		{protobuf, "/raw", `"+/8="`, []string{`{"raw":"+/8="}`, `{"raw":"-_8","note":"-_8"}`}},
		{protobuf, "/e", `"A"`, []string{`{"e":1}`, `{"e":"B","note":"B"}`}},
		{protobuf, "/e", `"NONE"`, []string{`{"e":0}`, `{"e":"NONE"}`}},
		{protobuf, "/at", `"1970-01-01T00:00:01Z"`, []string{`{"at":"1970-01-01T01:00:01+01:00","note":"1970-01-01T01:00:01+01:00"}`}},
		{protobuf, "/byName/k/all/0/theName", `"a"`, []string{`{"by_name":{"k":{"all":[{"the_name":"a"}]}}}`, `{"byName":{"k":{"all":[{"theName":"a"}]}}}`}},
		{protobuf, "/inner/the_id", "", []string{`{}`}},
		{protobuf, "/maybe", "", []string{`{}`}},
		{protobuf, "/the_name", "", []string{`{}`}},
	} {
		for _, record := range c.records {
			payload, result, err := c.schema.Encode(nil, []byte(record), validate.Options{})
			if err != nil || !result.Valid() {
				t.Fatalf("%s: %+v (%v)", record, result, err)
			}
			for _, sent := range [][]byte{[]byte(record), nil} {
				if got := c.schema.AppendField([]byte(">"), payload, sent, c.pointer, validate.Options{}); string(got) != ">"+c.want {
					t.Errorf("%s of %s is %s, want %s", c.pointer, record, got[1:], c.want)
				}
			}
		}
	}
}

func BenchmarkAppendField(b *testing.B) {
	schema, record := avroCompile(b, workload.Avro), workload.Orders()[0]
	payload, _, _ := schema.Encode(nil, record, validate.Options{})
	var field []byte
	b.ReportAllocs()
	for b.Loop() {
		field = schema.AppendField(field[:0], payload, record, "/order_id", validate.Options{})
	}
}
