package validate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"schemagate/validate"
)

func jsonSchemaArray(count int, element func(i int) string) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = element(i)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func jsonSchemaNested(depth int, open, middle, end string) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

// jsonSchemaDoubling applies leaf to the record 2^40 times.
func jsonSchemaDoubling(leaf string) string {
	levels := jsonSchemaArray(40, func(i int) string { return fmt.Sprintf(`{"allOf":[{"$ref":"#/x/%d"},{"$ref":"#/x/%[1]d"}]}`, i+1) })
	return `{"$ref":"#/x/0","x":` + strings.TrimSuffix(levels, "]") + "," + leaf + "]}"
}

var jsonSchemaCostly = map[string]struct{ schema, record string }{
	"recursive anyOf": {
		`{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","items":{"$ref":"#"},"maxItems":9}]}`,
		jsonSchemaNested(60, "[", "1", "]"),
	},
	"under not": {`{"not":{"$ref":"#/x"},"x":{"type":"array","anyOf":[{"items":{"$ref":"#/x"}},{"items":{"$ref":"#/x"}}]}}`,
		jsonSchemaNested(60, "[", "1", "]")},
	"uniqueItems": {jsonSchemaDoubling(`{"uniqueItems":true}`), jsonSchemaArray(100_000, func(i int) string { return fmt.Sprint(i * 7919 % 100_003) })},
	"format":      {jsonSchemaDoubling(`{"format":"uri-template"}`), `"` + strings.Repeat("{a}", 300_000) + `"`},
	"regex":       {jsonSchemaDoubling(`{"format":"regex"}`), `"` + strings.Repeat(`[^a]|\\p{L}`, 1000) + `"`},
	"multipleOf":  {jsonSchemaDoubling(`{"multipleOf":1e-9}`), strings.Repeat("7", 390) + "e400"},
}

func TestJSONSchemaCostlyRecordsMeetTheLimit(t *testing.T) {
	for name, c := range jsonSchemaCostly {
		t.Run(name, func(t *testing.T) {
			// The benchmark below spends the whole default budget.
			result := jsonSchemaJudge(t, jsonSchemaCompile(t, c.schema), c.record, validate.Options{Limits: validate.Limits{Steps: 500_000}})
			if got := jsonSchemaFaults(result); !slices.Equal(got, []string{"limit "}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func BenchmarkJSONSchemaRefusingCostlyRecords(b *testing.B) {
	for name, c := range jsonSchemaCostly {
		schema := jsonSchemaCompile(b, c.schema)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				jsonSchemaJudge(b, schema, c.record, validate.Options{})
			}
		})
	}
}

func TestJSONSchemaBigOrdinaryRecordsGetTheirVerdict(t *testing.T) {
	const rows = `{` + jsonSchema2020 + `,"uniqueItems":true,"items":{"unevaluatedProperties":false,"allOf":[{"required":["id"],
		"properties":{"id":{"type":"integer","minimum":0},"tag":{"oneOf":[{"type":"null"},{"type":"string","pattern":"^[a-z]+$"}]}}}]}}`
	row := func(i int) string { return fmt.Sprintf(`{"id":%d,"tag":"abc"}`, i) }
	operation := func(name string) string {
		return `{"type":"object","properties":{"op":{"const":"` + name + `"},"of":{"$ref":"#"}}}`
	}
	tree := `{"oneOf":[{"type":"number"},` + operation("neg") + `,` + operation("abs") + `]}`
	for name, c := range map[string]struct {
		schema, record string
		faults         []string
	}{
		"rows":          {rows, jsonSchemaArray(40_000, row), nil},
		"one bad row":   {rows, jsonSchemaArray(40_000, func(i int) string { return row(39_998 - i) }), []string{"range /39999/id"}},
		"samples":       {`{"items":{"anyOf":[{"type":"null"},{"type":"integer","maximum":9}]}}`, jsonSchemaArray(499_000, func(int) string { return "1" }), nil},
		"tag last":      {tree, jsonSchemaNested(100, `{"of":`, "1", `,"op":"abs"}`), nil},
		"bad deep leaf": {tree, jsonSchemaNested(100, `{"of":`, "true", `,"op":"abs"}`), []string{"union " + strings.Repeat("/of", 100)}},
	} {
		t.Run(name, func(t *testing.T) {
			result := jsonSchemaJudge(t, jsonSchemaCompile(t, c.schema), c.record, validate.Options{})
			if got := jsonSchemaFaults(result); !slices.Equal(got, c.faults) {
				t.Errorf("got %q, want %q", got, c.faults)
			}
		})
	}
}

func TestJSONSchemaSlowPatternIsNoVerdict(t *testing.T) {
	for _, c := range []struct{ schema, text string }{
		{`{"pattern":"^(?=a)(a|aa)+\\1$"}`, strings.Repeat("a", 90) + "!"},
		{`{"not":{"pattern":"^(?=a)(a|aa)+\\1$"}}`, strings.Repeat("a", 90) + "!"},
		{`{"pattern":"[a-z]{1,1000}[a-y]{1,1000}[a-x]{1,1000}!"}`, strings.Repeat("a", 900_000)},
	} {
		_, result, err := jsonSchemaCompile(t, c.schema).Encode(nil, []byte(`"`+c.text+`"`), validate.Options{})
		if !errors.Is(err, validate.ErrTimeout) || strings.Contains(err.Error(), "aaa") {
			t.Errorf("%s: got %v, %v", c.schema, result, err)
		}
	}
}

func TestJSONSchemaDynamicLoopIsNotTheRecordsFault(t *testing.T) {
	schema := jsonSchemaCompile(t, `{`+jsonSchema2020+`,"$dynamicAnchor":"a","$ref":"inner",
		"$defs":{"inner":{"$id":"inner","$dynamicRef":"#a","$defs":{"a":{"$dynamicAnchor":"a"}}}}}`)
	if _, result, err := schema.Encode(nil, []byte("1"), validate.Options{}); err == nil {
		t.Errorf("got the verdict %v", result)
	}
}
