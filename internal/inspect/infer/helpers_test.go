package infer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"
	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/validate"
)

var bothFormats = []validate.Format{validate.JSONSchema, validate.Avro}

// addAll calls the samples s:1, s:2 and so on. None may be left out.
func addAll(t *testing.T, format validate.Format, samples []string) *Inference {
	t.Helper()
	inference, err := New(format, "Event")
	if err != nil {
		t.Fatal(err)
	}
	for i, sample := range samples {
		if leftOut, err := inference.Add([]byte(sample), fmt.Sprint("s:", i+1)); leftOut != nil || err != nil {
			t.Fatalf("%.200s: %v, %v", sample, leftOut, err)
		}
	}
	return inference
}

// inferChecked returns the compact schema and a line for each note. It fails the test unless
// another library takes the schema, and every sample passes it without a warning.
func inferChecked(t *testing.T, format validate.Format, samples ...string) (schema, notes string) {
	t.Helper()
	text, noted, err := addAll(t, format, samples).Schema()
	if err != nil {
		t.Fatalf("%v, from %.2000s", err, strings.Join(samples, "\n"))
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		t.Fatal(err)
	}
	schema = compact.String()
	if format == validate.Avro {
		_, err = hamba.ParseWithCache(schema, "", &hamba.SchemaCache{})
	} else {
		_, err = v5.CompileString("inferred.json", schema)
	}
	if err != nil {
		t.Fatalf("%v, in %.2000s", err, schema)
	}
	compiled := compileOnce(format, schema)()
	for _, sample := range samples {
		if _, result, err := compiled.Encode(nil, []byte(sample), validate.Options{}); err != nil || !result.Valid() || len(result.Warnings) > 0 {
			t.Fatalf("%.2000s\nfails %.2000s\n%+v, %v", sample, schema, result, err)
		}
	}
	for _, note := range noted {
		notes += note.String() + "\n"
	}
	return schema, notes
}

// numbered returns count samples, with each # replaced by the sample's index.
func numbered(count int, pattern string) (samples []string) {
	for i := range count {
		samples = append(samples, strings.ReplaceAll(pattern, "#", fmt.Sprint(i)))
	}
	return samples
}

// withOdd returns 1,000 samples, of which the 17th and the last are odd.
func withOdd(usual, odd string) []string {
	samples := slices.Repeat([]string{usual}, 1000)
	samples[16], samples[999] = odd, odd
	return samples
}
