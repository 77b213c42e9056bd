package validate_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"schemagate/validate"
)

func avroCompile(t testing.TB, text string, references ...validate.Reference) *validate.Schema {
	t.Helper()
	schema, err := validate.Compile(validate.Source{Format: validate.Avro, Text: text, References: references})
	if err != nil {
		t.Fatalf("compiling %.300s: %v", text, err)
	}
	return schema
}

// avroRecord spells a record from "name:type" pairs; a default may follow the type.
func avroRecord(name string, fields ...string) string {
	spelled := make([]string, len(fields))
	for i, field := range fields {
		fieldName, rest, _ := strings.Cut(field, ":")
		spelled[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, fieldName, rest)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(spelled, ","))
}

func avroLogical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func avroUnion(branches ...string) string { return "[" + strings.Join(branches, ",") + "]" }

// avroFaults spells violations as sorted "code@path".
func avroFaults(violations []validate.Violation) string {
	var faults []string
	for _, v := range violations {
		faults = append(faults, string(v.Code)+"@"+v.Path)
	}
	slices.Sort(faults)
	return strings.Join(faults, " ")
}

// avroVerdict encodes a record, and spells its payload in hex or else its faults.
func avroVerdict(t testing.TB, schema *validate.Schema, record string, options validate.Options) string {
	t.Helper()
	payload, result, err := encodeBothWays(t, schema, []byte(record), options)
	if err != nil {
		t.Fatalf("encoding %.300s: %v", record, err)
	}
	if !result.Valid() {
		return avroFaults(result.Violations)
	}
	if again := avroRewrite(t, schema, payload); !bytes.Equal(again, payload) {
		t.Fatalf("%.300s is %.100x, but %.100x after a trip through JSON", record, payload, again)
	}
	return hex.EncodeToString(payload)
}

// avroRewrite takes a payload that must be valid through AppendJSON and Encode.
func avroRewrite(t testing.TB, schema *validate.Schema, payload []byte) []byte {
	t.Helper()
	if result, err := schema.Check(payload, validate.Options{}); err != nil || !result.Valid() {
		t.Fatalf("checking %.100x: %v %+v", payload, err, result.Violations)
	}
	text, err := schema.AppendJSON(nil, payload, validate.Options{})
	if err != nil {
		t.Fatalf("showing %.100x: %v", payload, err)
	}
	// Wrappers add levels that the payload does not have.
	again, result, err := schema.Encode(nil, text, validate.Options{Limits: validate.Limits{Nesting: 512}})
	if err != nil || !result.Valid() {
		t.Fatalf("encoding %.300s, shown from %.100x: %v %+v", text, payload, err, result.Violations)
	}
	return again
}

func avroHex(t testing.TB, text string) []byte {
	t.Helper()
	payload, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

const (
	avroDecimal      = `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`
	avroFixedDecimal = `{"type":"fixed","name":"Money","size":4,"logicalType":"decimal","precision":9,"scale":2}`
	avroFixedUUID    = `{"type":"fixed","name":"Id","size":16,"logicalType":"uuid"}`
	avroPair         = `{"type":"fixed","name":"Pair","size":2}`
	avroColour       = `{"type":"enum","name":"Colour","symbols":["RED","GREEN"]}`
	avroNulls        = `{"type":"array","items":"null"}`
	avroInts         = `{"type":"array","items":"int"}`
	avroIntMap       = `{"type":"map","values":"int"}`
)
