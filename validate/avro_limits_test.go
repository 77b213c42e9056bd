package validate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

func TestAvroNestedUnionsTakeLinearSteps(t *testing.T) {
	// Each level fits both records until its last field.
	second := avroRecord("B", `next:["null","A","B"]`, `tag:"string"`)
	schema := avroCompile(t, avroRecord("A", `next:["null","A",`+second+`]`, `tag:"int"`))
	nested := func(innermost string) string {
		return strings.Repeat(`{"next":`, 101) + innermost + strings.Repeat(`,"tag":""}`, 100) + `,"tag":1}`
	}
	options := validate.Options{Limits: validate.Limits{Steps: 10_000}}
	if got, want := avroVerdict(t, schema, nested("null"), options), strings.Repeat("04", 100)+strings.Repeat("00", 101)+"02"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := avroVerdict(t, schema, nested("5"), options), "type@"+strings.Repeat("/next", 101); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := avroVerdict(t, schema, nested("null"), validate.Options{Limits: validate.Limits{Steps: 100}}); got != "limit@" {
		t.Errorf("with 100 steps, got %s", got)
	}
}

func TestAvroChargesForFloatsThatAreSlowToParse(t *testing.T) {
	schema := avroCompile(t, `{"type":"array","items":"double"}`)
	for number, wantValid := range map[string]bool{"0.0": true, "-1.7976931348623157e308": true, "5e-324": false, "1e-330": false} {
		record := "[" + strings.Repeat(number+",", 100) + "0]"
		if got := avroVerdict(t, schema, record, validate.Options{Limits: validate.Limits{Steps: 1000}}); (got != "limit@") != wantValid {
			t.Errorf("%s gives %.20s", number, got)
		}
	}
}

func TestAvroWrapsWhatItCannotAffordToProbe(t *testing.T) {
	schema := avroCompile(t, `["string","bytes"]`)
	long := strings.Repeat("a", 1000)
	payload := avroHex(t, avroVerdict(t, schema, `"`+long+`"`, validate.Options{}))
	shown, err := schema.AppendJSON(nil, payload, validate.Options{Limits: validate.Limits{Steps: 10}})
	if err != nil || string(shown) != `{"string":"`+long+`"}` {
		t.Errorf("got %.30s (%v)", shown, err)
	}
}

func TestAvroOutputIsBounded(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	amplifying := avroCompile(t, `{"type":"array","items":`+avroRecord("R", `a:"string","default":"`+long+`"`)+`}`)
	if _, _, err := amplifying.Encode(nil, []byte("["+strings.Repeat("{},", 100_000)+"{}]"), validate.Options{}); !errors.Is(err, validate.ErrTooLarge) {
		t.Errorf("a gigabyte of defaults gives %v", err)
	}
	padded := avroCompile(t, `{"type":"fixed","name":"F","size":2000000000,"logicalType":"decimal","precision":2}`)
	if _, _, err := padded.Encode(nil, []byte("1"), validate.Options{}); !errors.Is(err, validate.ErrTooLarge) {
		t.Errorf("two gigabytes of padding give %v", err)
	}
	wordy := avroCompile(t, `{"type":"array","items":`+avroRecord("R", long+`:"null"`)+`}`)
	if _, err := wordy.AppendJSON(nil, avroHex(t, "808010 00"), validate.Options{}); !errors.Is(err, validate.ErrTooLarge) {
		t.Errorf("a gigabyte of field names gives %v", err)
	}
}

func TestAvroDefaultsThatDoubleAreRefused(t *testing.T) {
	text := avroRecord("R0", `a:"string","default":"some text"`)
	for i := 1; i < 60; i++ {
		text = avroRecord(fmt.Sprint("R", i), `a:`+text+`,"default":{}`, fmt.Sprintf(`b:"R%d","default":{}`, i-1))
	}
	if _, err := validate.Compile(validate.Source{Format: validate.Avro, Text: text}); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

func TestAvroListsFaultsUpToTheLimit(t *testing.T) {
	schema := avroCompile(t, `{"type":"array","items":"boolean"}`)
	_, fromJSON, err := schema.Encode(nil, []byte("["+strings.Repeat("2,", 999)+"2]"), validate.Options{})
	if err != nil || len(fromJSON.Violations) != 50 || !fromJSON.Truncated {
		t.Errorf("JSON gives %d violations, truncated %v (%v)", len(fromJSON.Violations), fromJSON.Truncated, err)
	}
	fromBinary, err := schema.Check(avroHex(t, "d00f"+strings.Repeat("02", 1000)+"00"), validate.Options{})
	if err != nil || len(fromBinary.Violations) != 50 || !fromBinary.Truncated {
		t.Errorf("binary gives %d violations, truncated %v (%v)", len(fromBinary.Violations), fromBinary.Truncated, err)
	}
}

func BenchmarkAvro(b *testing.B) {
	showcase, record := avroShowcase()
	for name, input := range map[string]struct {
		schema  string
		records [][]byte
	}{"orders": {workload.Avro, workload.Orders()}, "logical types": {showcase, [][]byte{[]byte(record)}}} {
		schema := avroCompile(b, input.schema)
		var payloads [][]byte
		for _, record := range input.records {
			payloads = append(payloads, avroHex(b, avroVerdict(b, schema, string(record), validate.Options{})))
		}
		b.Run(name+"/encode", func(b *testing.B) {
			b.ReportAllocs()
			buffer := make([]byte, 0, 4096)
			for i := 0; b.Loop(); i++ {
				if _, result, err := schema.Encode(buffer, input.records[i%len(payloads)], validate.Options{}); err != nil || !result.Valid() {
					b.Fatal(err, result)
				}
			}
		})
		b.Run(name+"/check", func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if result, err := schema.Check(payloads[i%len(payloads)], validate.Options{}); err != nil || !result.Valid() {
					b.Fatal(err, result)
				}
			}
		})
	}
}
