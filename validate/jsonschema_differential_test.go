package validate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/validate"
)

// jsonSchemaGenerator draws schemas and values from small pools, so that they often meet.
type jsonSchemaGenerator struct {
	*rand.Rand
	version int
}

var (
	jsonSchemaNames   = []string{`"a"`, `"b"`, `"c"`, `"ab"`, `"a/b"`, `"é"`}
	jsonSchemaNumbers = strings.Fields(`0 -0 0.0 1 1.0 10e-1 2 3 -1 -1.5 0.1 0.3 1.5 4.35 100 1E+2 1e-7 0.010 ` +
		`9007199254740992 9007199254740993 1e30 123456789012345678901234567890 -1e400`)
	jsonSchemaStrings = strings.Fields(`"" "a" "\u0061" "ab" "abc" "é" "😀😀" "1" "a\nb" "2024-02-29" "2023-02-29" "a@b.co" "a..b@c" ` +
		`"2024-01-01T23:59:60Z" "2024-01-01T10:00:00+01:00" "10.0.0.1" "http://a.b/c" "123e4567-e89b-42d3-a456-426614174000"`)
	jsonSchemaTypes = strings.Fields(`"object" "array" "string" "number" "integer" "boolean" "null"`)
)

func (g jsonSchemaGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g jsonSchemaGenerator) list(least int, item func() string) string {
	items := make([]string, least+g.IntN(3))
	for i := range items {
		items[i] = item()
	}
	return "[" + strings.Join(items, ",") + "]"
}

// some returns up to three different choices, each followed by suffix().
func (g jsonSchemaGenerator) some(least int, choices []string, suffix func() string) string {
	var items []string
	for _, i := range g.Perm(len(choices))[:least+g.IntN(4-least)] {
		items = append(items, choices[i]+suffix())
	}
	return strings.Join(items, ",")
}

func (g jsonSchemaGenerator) object(names []string, value func() string) string {
	return "{" + g.some(0, names, func() string { return ":" + value() }) + "}"
}

func (g jsonSchemaGenerator) value(depth int) string {
	child := func() string { return g.value(depth - 1) }
	switch kind := g.IntN(7); {
	case kind < 2 && depth > 0:
		return g.object(jsonSchemaNames, child)
	case kind < 4 && depth > 0:
		return g.list(g.IntN(2), child)
	}
	return g.pick(g.pick(jsonSchemaNumbers...), g.pick(jsonSchemaStrings...), g.pick("null", "true", "false", "1", `"a"`))
}

func (g jsonSchemaGenerator) schema(depth int) string {
	if g.version > 4 && g.IntN(12) == 0 {
		return g.pick("true", "false")
	}
	var keywords []string
	seen := map[string]bool{}
	for range 1 + g.IntN(depth+1) {
		name, value := g.assertion()
		if depth > 0 && g.IntN(4) > 0 {
			name, value = g.applicator(depth)
		}
		if !seen[name] {
			keywords, seen[name] = append(keywords, fmt.Sprintf("%q:%s", name, value)), true
		}
	}
	return "{" + strings.Join(keywords, ",") + "}"
}

func (g jsonSchemaGenerator) set(choices []string) string {
	return "[" + g.some(1, choices, func() string { return "" }) + "]"
}

func (g jsonSchemaGenerator) assertion() (name, value string) {
	switch g.IntN(11) {
	case 0, 1:
		return "type", g.set(jsonSchemaTypes)
	case 2:
		return "const", g.value(1)
	case 3:
		return "enum", g.list(1, func() string { return g.value(1) })
	case 4:
		return g.pick("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), g.pick(jsonSchemaNumbers...)
	case 5:
		return "multipleOf", g.pick("1", "2", "0.1", "0.01", "1.5", "1e-8", "20", "1234567890123456789012345678.9")
	case 6:
		return g.pick("min", "max") + g.pick("Length", "Items", "Properties", "Contains"), g.pick("0", "1", "2", "3")
	case 7:
		return "required", g.set(jsonSchemaNames)
	case 8:
		return "pattern", g.pick(`"^a"`, `"b$"`, `"^.$"`, `"\\d"`, `"^[a-c]{2,}$"`, `"^[a-z]*$"`, `"^[0-9]+$"`)
	case 9:
		return "format", g.pick(`"date"`, `"date-time"`, `"email"`, `"uuid"`, `"ipv4"`, `"uri"`, `"hostname"`, `"unknown"`)
	}
	return "uniqueItems", "true"
}

func (g jsonSchemaGenerator) applicator(depth int) (name, value string) {
	child := func() string { return g.schema(depth - 1) }
	switch g.IntN(12) {
	case 0, 1:
		return g.pick("allOf", "anyOf", "oneOf"), g.list(1, child)
	case 2, 3:
		return g.pick("properties", "properties", "dependentSchemas", "dependencies"), g.object(jsonSchemaNames, child)
	case 4:
		return "patternProperties", g.object([]string{`"^a"`, `"b$"`, `"^.$"`}, child)
	case 5:
		return g.pick("dependencies", "dependentRequired"), g.object(jsonSchemaNames, func() string { return g.set(jsonSchemaNames) })
	case 6:
		if g.version == 2020 {
			return "prefixItems", g.list(1, child)
		}
		return "items", g.list(1, child)
	case 7:
		return g.pick("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"), g.pick("false", child())
	case 8:
		return "if", child() + `,"then":` + child() + `,"else":` + child()
	case 9:
		return "$ref", g.pick(`"#/definitions/shared"`, `"#/definitions/tree"`)
	}
	return g.pick("not", "items", "contains", "propertyNames"), child()
}

func (g jsonSchemaGenerator) document() string {
	address := map[int]string{4: "draft-04", 6: "draft-06", 7: "draft-07", 2019: "draft/2019-09", 2020: "draft/2020-12"}[g.version]
	return fmt.Sprintf(`{"$schema":"https://json-schema.org/%s/schema","allOf":[%s],"definitions":{"shared":%s,`+
		`"tree":{"properties":{"a":{"$ref":"#"}}}}}`, address, g.schema(3), g.schema(0))
}

func jsonSchemaGenerate(seed uint64) jsonSchemaGenerator {
	random := rand.New(rand.NewPCG(seed, 0))
	return jsonSchemaGenerator{random, []int{4, 6, 7, 2019, 2020, 2020}[random.IntN(6)]}
}

// jsonSchemaPair is one schema as we and v5 compile it.
type jsonSchemaPair struct {
	text   string
	ours   *validate.Schema
	theirs *v5.Schema
}

// jsonSchemaCompilePair returns false if v5 finds the schema invalid for its draft.
func jsonSchemaCompilePair(t *testing.T, text string) (jsonSchemaPair, bool) {
	compiler := v5.NewCompiler()
	compiler.AssertFormat = true
	if err := compiler.AddResource("mem://test/schema.json", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	theirs, err := compiler.Compile("mem://test/schema.json")
	if err != nil {
		return jsonSchemaPair{}, false
	}
	return jsonSchemaPair{text, jsonSchemaCompile(t, text), theirs}, true
}

// mustExplain returns our verdict, and requires that a refusal names its fault.
func (p jsonSchemaPair) mustExplain(t *testing.T, record string) validate.Result {
	ours := jsonSchemaJudge(t, p.ours, record, validate.Options{})
	for _, v := range ours.Violations {
		if v.Message == "the record does not fit the schema" {
			t.Errorf("no fault was found for the refusal of %s by %s", record, p.text)
		}
	}
	return ours
}

func (p jsonSchemaPair) verdicts(t *testing.T, record string) (ours validate.Result, theirs error) {
	ours = p.mustExplain(t, record)
	for _, v := range ours.Violations {
		if v.Stage == validate.StageParse || v.Code == validate.CodeLimit {
			return ours, errors.New("not given to v5, which has no limits")
		}
	}
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(record, "\uFEFF")))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatalf("%q was read as JSON: %v", record, err)
	}
	return ours, p.theirs.Validate(decoded)
}

func (p jsonSchemaPair) mustAgree(t *testing.T, record string) (valid bool) {
	ours, theirs := p.verdicts(t, record)
	if ours.Valid() != (theirs == nil) {
		t.Fatalf("schema %s\nrecord %s\nours: %v\nv5: %v", p.text, record, ours.Violations, theirs)
	}
	return ours.Valid()
}

func TestJSONSchemaAgreesWithV5(t *testing.T) {
	t.Parallel()
	verdicts := map[bool]int{}
	for seed := range uint64(1000) {
		g := jsonSchemaGenerate(seed)
		if pair, ok := jsonSchemaCompilePair(t, g.document()); ok {
			for range 40 {
				verdicts[pair.mustAgree(t, g.value(3))]++
			}
		}
	}
	if verdicts[true] < 5000 || verdicts[false] < 5000 {
		t.Errorf("too few of one verdict to tell: %v", verdicts)
	}
}

func FuzzJSONSchemaAgreesWithV5(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed, jsonSchemaGenerate(seed).value(3))
	}
	f.Fuzz(func(t *testing.T, seed uint64, record string) {
		g := jsonSchemaGenerate(seed)
		pair, ok := jsonSchemaCompilePair(t, g.document())
		if !ok {
			return
		}
		for range 10 {
			pair.mustAgree(t, g.value(3))
		}
		// On arbitrary text, formats and "." are meant to differ from v5's.
		if strings.Contains(pair.text, `"format"`) || strings.Contains(pair.text, `"^.$"`) {
			pair.mustExplain(t, record)
		} else {
			pair.mustAgree(t, record)
		}
	})
}

// FuzzJSONSchemaPatterns holds the two engines together: an empty lookahead
// changes no meaning, but moves a pattern to the backtracking one.
func FuzzJSONSchemaPatterns(f *testing.F) {
	texts := []string{"a b", "\u00a0\r", "😀-", "aa", "é", "", "\n", "A1.", "[\b", "\u2028", "\u0085"}
	for seed := range 1000 {
		f.Add(uint64(seed), texts[seed%len(texts)])
	}
	atoms := strings.Fields(`a - . \s \S \d \w \W \. [\s] [^\s] [\S] [^\Sa] [a-c] [[] [\]a] [\b] \u0061 \ud83d\ude00 \u{e9} \p{L} (a|\s) \/ \x41`)
	f.Fuzz(func(t *testing.T, seed uint64, text string) {
		g := jsonSchemaGenerate(seed)
		source := g.pick("", "^")
		for range 1 + g.IntN(3) {
			source += g.pick(atoms...) + g.pick("", "", "*", "+", "?", "{2}")
		}
		source += g.pick("", "$", `\b`)
		record, _ := json.Marshal(text[:min(len(text), 30)])
		verdict := func(source string) bool {
			return jsonSchemaJudge(t, jsonSchemaCompile(t, fmt.Sprintf(`{"pattern":%q}`, source)), string(record), validate.Options{}).Valid()
		}
		if linear := verdict(source); linear != verdict("(?=)"+source) {
			t.Fatalf("%s on %s: Go's engine says %t, the other does not", source, record, linear)
		}
	})
}
