package validate_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsonschema"
)

func TestJSONSchemaFaults(t *testing.T) {
	const (
		box     = `{"properties":{"box":{"oneOf":[{"type":"null"},{"type":"object","required":["w"],"properties":{"h":{"minimum":1}}}]}}}`
		payment = `{"oneOf":[{"$ref":"#/definitions/card"},{"$ref":"#/definitions/bank"}],"definitions":{
			"card":{"type":"object","properties":{"kind":{"const":"card"},"last4":{"type":"string"}},"required":["kind","last4"]},
			"bank":{"type":"object","properties":{"kind":{"const":"bank"},"iban":{"type":"string"}},"required":["kind","iban"]}}}`
		closed = `{` + jsonSchema2020 + `,"allOf":[{"properties":{"name":{"type":"string"},"colour":{}}}],"unevaluatedProperties":false}`
	)
	for _, c := range []struct {
		name, schema, record string
		faults               []string
		says                 string // in the first fault's message and hint
	}{
		{"causes under oneOf", box, `{"box":{"h":0}}`, []string{"range /box/h", "required /box/w"}, "h must be at least 1"},
		{"no branch of that type", box, `{"box":5}`, []string{"union /box"}, "box must be an object or null"},
		{"branch by discriminator", payment, `{"kind":"bank","last4":"1"}`, []string{"required /iban"}, "add iban as a string"},
		{"branch by fields", payment, `{"last4":1}`, []string{"type /last4", "required /kind"}, `send "1" in quotes`},
		{"unknown discriminator", payment, `{"kind":"Card"}`, []string{"enum /kind"}, `"card" or "bank" | did you mean "card"?`},
		{"no evident branch", payment, `{}`, []string{"union "}, `(kind = "card", with last4); or an object (kind = "bank", with iban)`},
		{"two branches", `{"oneOf":[{"type":"integer"},{"minimum":1}]}`, `2`, []string{"union "}, "an integer and a value (at least 1)"},
		{"union of constants", `{"anyOf":[{"const":"a"},{"const":"b"}]}`, `"c"`, []string{"enum "}, `must be "a" or "b"`},
		{"listed, but refused", `{"anyOf":[{"const":"a","minLength":2},{"const":"b"}]}`, `"a"`, []string{"union "}, ""},
		{"decimal multiple", `{"multipleOf":0.01}`, `4.35`, nil, ""},
		{"no decimal multiple", `{"multipleOf":0.01}`, `4.355`, []string{"range "}, "a multiple of 0.01"},
		{"past 2^53", `{"maximum":9007199254740992}`, `9007199254740993`, []string{"range "}, "at most 9007199254740992"},
		{"date-time", `{"format":"date-time"}`, `"2026-02-03T04:05:06Z"`, nil, ""},
		{"no such day", `{"format":"date-time"}`, `"2026-02-30T00:00:00Z"`, []string{"format "}, "write it like"},
		{"format in 2020-12", `{` + jsonSchema2020 + `,"format":"uuid"}`, `"x"`, []string{"format "}, "a valid uuid"},
		{"content", `{"contentEncoding":"base64"}`, `"%"`, []string{"format "}, "a valid base64 text"},
		{"lookahead", `{"pattern":"^(?!tmp)[a-z]+$"}`, `"live"`, nil, ""},
		{"lookahead refuses", `{"pattern":"^(?!tmp)[a-z]+$"}`, `"tmpx"`, []string{"pattern "}, "^(?!tmp)[a-z]+$"},
		{"a field twice", `{"properties":{"n":{"type":"integer"}}}`, `{"n":"x","n":1}`, []string{"duplicate_field /n"}, ""},
		{"trailing text", `{}`, `{"n":1} trailing`, []string{"syntax "}, ""},
		{"misspelling", closed, `{"name":1,"color":2}`, []string{"type /name", "unknown_field /color"}, ""},
		{"nearest absent name", closed, `{"color":2}`, []string{"unknown_field /color"}, "did you mean colour?"},
		{"odd names", `{"additionalProperties":{"type":"null"}}`, `{"":1,"a/b~":1}`, []string{"type /", "type /a~1b~0"}, ""},
		{"field names", `{"propertyNames":{"maxLength":2}}`, `{"abc":1}`, []string{"length /abc"}, "the name abc must have at most 2"},
		{"dependency", `{"dependencies":{"a":["b"]}}`, `{"a":1}`, []string{"required /b"}, "b is required when a is given"},
		{"repeats", `{"uniqueItems":true}`, `[{"a":1,"b":2},3,{"b":2.0,"a":1}]`, []string{"constraint /2"}, "repeats item 0"},
		{"closed tuple", `{"items":[{}],"additionalItems":false}`, `[1,2,3]`, []string{"length "}, "at most 1 item"},
		{"contains", `{"contains":{"const":"x"}}`, `[1]`, []string{"constraint "}, `at least 1 item of this kind: "x"`},
		{"exclusive fields", `{"not":{"required":["a","b"]}}`, `{"a":1,"b":1}`, []string{"constraint "}, "a together with b"},
		{"said once", `{"allOf":[{"required":["a"]},{"required":["a"]}]}`, `{}`, []string{"required /a"}, ""},
		{"forbidden", `{"properties":{"a":false}}`, `{"a":1}`, []string{"constraint /a"}, "a is not allowed"},
		{"if and then", `{"if":{"required":["a"]},"then":{"required":["b"]}}`, `{"a":1}`, []string{"required /b"}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := jsonSchemaJudge(t, jsonSchemaCompile(t, c.schema), c.record, validate.Options{})
			if got := jsonSchemaFaults(result); !slices.Equal(got, c.faults) {
				t.Fatalf("got %q, want %q", got, c.faults)
			}
			if c.says == "" {
				return
			}
			if said := result.Violations[0].Message + " | " + result.Violations[0].Hint; !strings.Contains(said, c.says) {
				t.Errorf("%q does not say %q", said, c.says)
			}
		})
	}
}

func TestJSONSchemaWordingForLogsHasNoValues(t *testing.T) {
	for _, text := range []string{
		`{"type":"integer"}`, `{"enum":["secrets"]}`, `{"pattern":"^x"}`, `{"format":"uri"}`, `{"maxLength":1}`, `false`,
		`{"not":{"const":"secret"}}`, `{"oneOf":[{"const":"secret"},{}]}`, `{"anyOf":[{"maxLength":1},{"minLength":9}]}`,
	} {
		result := jsonSchemaJudge(t, jsonSchemaCompile(t, text), `"secret"`, validate.Options{})
		if result.Valid() {
			t.Fatalf("%s accepts the value", text)
		}
		if logged := fmt.Sprint(result.Violations[0].WithoutValues()); strings.Contains(logged, `secret"`) {
			t.Errorf("%s: %s", text, logged)
		}
	}
}

func TestJSONSchemaListIsCutAtItsLimit(t *testing.T) {
	schema := jsonSchemaCompile(t, `{"items":{"type":"string"}}`)
	for count, truncated := range map[int]bool{50: false, 51: true, 100_000: true} {
		result := jsonSchemaJudge(t, schema, "["+strings.Repeat("1,", count-1)+"1]", validate.Options{})
		if len(result.Violations) != 50 || result.Truncated != truncated || result.Violations[49].Path != "/49" {
			t.Errorf("%d faults: listed %d, truncated %t", count, len(result.Violations), result.Truncated)
		}
	}
}

func TestJSONSchemaPayloads(t *testing.T) {
	schema := jsonSchemaCompile(t, `{"title":"Visit","properties":{"on":{"format":"date"}}}`)
	if names := schema.RecordNames(); !slices.Equal(names, []string{"Visit"}) {
		t.Errorf("names are %q", names)
	}
	const spaced, compact = "{\r\n \"a\": [1.0, \"x y\"]\r\n}", `{"a":[1.0,"x y"]}`
	if payload, _, err := schema.Encode([]byte("kept"), []byte(spaced), validate.Options{}); err != nil || string(payload) != "kept"+compact {
		t.Errorf("encoded %q, %v", payload, err)
	}
	if shown, err := schema.AppendJSON(nil, []byte(spaced), validate.Options{}); err != nil || string(shown) != compact {
		t.Errorf("showed %q, %v", shown, err)
	}
	for payload, valid := range map[string]bool{spaced: true, `{"on":"x"}`: false, `{"on"`: false, "": false} {
		if result, err := schema.Check([]byte(payload), validate.Options{}); err != nil || result.Valid() != valid {
			t.Errorf("%q: %v, %v", payload, result, err)
		}
	}
	if !jsonSchemaJudge(t, schema, `{"on":"x"}`, validate.Options{IgnoreFormats: true}).Valid() {
		t.Error("a format was asserted although formats are ignored")
	}
}

func TestJSONSchemaAcceptsTheWorkloadUnchanged(t *testing.T) {
	schema := jsonSchemaCompile(t, workload.JSONSchema)
	for _, order := range workload.Orders() {
		if payload, result, err := schema.Encode(nil, order, validate.Options{}); err != nil || !slices.Equal(payload, order) {
			t.Fatalf("%s: %v, %v", order, result, err)
		}
	}
}

func TestJSONSchemaRuleInput(t *testing.T) {
	compiled, err := jsonschema.Compile(`{}`, nil)
	if err != nil {
		t.Fatal(err)
	}
	var run codec.Run
	run.Reset(validate.DefaultLimits())
	got, err := compiled.RuleInput([]byte(`{"a":[9007199254740993,1.0,9223372036854775808,"\u00e9",true,null]}`), &run)
	want := map[string]any{"a": []any{int64(9007199254740993), 1.0, 9223372036854775808.0, "é", true, nil}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}
