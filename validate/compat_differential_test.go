package validate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"

	"schemagate/validate"
)

// evolver writes related schemas. Two with one seed for their shape make the
// same choices, except for the few that their own noise changes.
type evolver struct {
	shape, noise *rand.Rand
	names        int
}

func evolvedPair(seed uint64, write func(*evolver, int) string) (before, after string) {
	with := func(noise uint64) string {
		return write(&evolver{shape: rand.New(rand.NewPCG(seed, 0)), noise: rand.New(rand.NewPCG(seed, noise))}, 2)
	}
	return with(1), with(2)
}

func (e *evolver) pick(options ...string) string {
	choice := e.shape.IntN(len(options))
	if e.noise.IntN(10) == 0 {
		choice = e.noise.IntN(len(options))
	}
	return options[choice]
}

func (e *evolver) avro(depth int) string {
	e.names++
	name := fmt.Sprint("T", e.names)
	leaf := e.pick(`"int"`, `"long"`, `"float"`, `"double"`, `"string"`, `"bytes"`, `["null","int"]`, `["null","long","string"]`,
		`{"type":"enum","name":"`+name+`","symbols":`+e.pick(`["A"]`, `["A","B"]`, `["A"],"default":"A"`)+`}`,
		`{"type":"fixed","name":"`+name+`","size":`+e.pick("1", "2")+`}`)
	if depth == 0 {
		return leaf
	}
	inner := e.avro(depth - 1)
	record := `{"type":"record","name":"` + name + `","fields":[{"name":` + e.pick(`"a"`, `"b"`, `"b","aliases":["a"]`) + `,"type":` + inner + `}` +
		e.pick("", `,{"name":"c","type":"int"}`, `,{"name":"c","type":"int","default":1}`) + `]}`
	return e.pick(leaf, record, record, `["null",`+record+`]`, `{"type":"array","items":`+inner+`}`, `{"type":"map","values":`+inner+`}`)
}

func TestCompatibilityOfAvroAgreesWithHamba(t *testing.T) {
	t.Parallel()
	counts := map[bool]int{}
	for seed := range uint64(1500) {
		before, after := evolvedPair(seed, (*evolver).avro)
		writer, writerErr := hamba.ParseWithCache(before, "", &hamba.SchemaCache{})
		reader, readerErr := hamba.ParseWithCache(after, "", &hamba.SchemaCache{})
		if writerErr != nil || readerErr != nil {
			t.Fatal(writerErr, readerErr)
		}
		objection, got := hamba.NewSchemaCompatibility().Compatible(reader, writer), breaches(t, validate.LevelBackward, validate.Avro, before, after)
		if (objection == nil) != (got == nil) {
			t.Fatalf("%s\nafter %s\ngot %q, and hamba %v", after, before, got, objection)
		}
		if before != after {
			counts[got == nil]++
		}
	}
	if counts[true] < 50 || counts[false] < 50 {
		t.Errorf("too few changes of one verdict: %v", counts)
	}
}

// jsonSchema leaves out what Confluent's rules allow though it can refuse a value: defaults, and oneOf.
func (e *evolver) jsonSchema(depth int) string {
	leaf := e.pick(`{}`, `false`, `{"type":"integer"}`, `{"type":"number"}`, `{"type":["string","null"]}`, `{"type":"object"}`, `{"enum":[1,"a"]}`, `{"const":1}`,
		`{"minimum":1}`, `{"exclusiveMinimum":1}`, `{"multipleOf":2}`, `{"maxLength":1}`, `{"pattern":"^a"}`, `{"required":["a"]}`, `{"maxItems":1}`, `{"uniqueItems":true}`)
	if depth == 0 {
		return leaf
	}
	x, y := e.jsonSchema(depth-1), e.jsonSchema(depth-1)
	return e.pick(leaf, `{"properties":{"a":`+x+`}}`, `{"properties":{"a":`+x+`},"additionalProperties":`+y+`}`, `{"patternProperties":{"^b":`+x+`},"additionalProperties":`+y+`}`,
		`{"items":`+x+`}`, `{"items":[`+x+`],"additionalItems":`+y+`}`, `{"contains":`+x+`}`, `{"anyOf":[`+x+`,`+y+`]}`, `{"allOf":[`+x+`,`+y+`]}`, `{"not":`+x+`}`,
		`{"if":`+x+`,"then":`+y+`}`, `{"if":`+x+`,"else":`+y+`}`, `{"dependencies":{"a":`+x+`}}`, `{"propertyNames":`+x+`}`)
}

func TestCompatibleJSONSchemasAcceptTheSameValues(t *testing.T) {
	t.Parallel()
	values := strings.Fields(`null true 0 1 2 1.5 "a" "bb" [] {}`)
	for _, v := range values {
		values = append(values, "["+v+"]", "[1,"+v+"]", `{"a":`+v+`}`, `{"bb":`+v+`}`, `{"a":1,"c":`+v+`}`, `{"a":{"a":`+v+`}}`, "[["+v+"]]")
	}
	compatible := 0
	for seed := range uint64(1000) {
		before, after := evolvedPair(seed, (*evolver).jsonSchema)
		got := breaches(t, validate.LevelBackward, validate.JSONSchema, before, after)
		if before == after && got != nil {
			t.Fatalf("%s is not compatible with itself: %q", before, got)
		}
		if before == after || got != nil {
			continue
		}
		compatible++
		wasValid, isValid := acceptorOf(t, before), acceptorOf(t, after)
		for _, value := range values {
			if wasValid(value) && !isValid(value) {
				t.Fatalf("%s\nis called compatible with %s\nbut refuses %s", after, before, value)
			}
		}
	}
	if compatible < 50 {
		t.Errorf("only %d changes were compatible", compatible)
	}
}

func acceptorOf(t *testing.T, text string) func(string) bool {
	schema, err := validate.Compile(validate.Source{Format: validate.JSONSchema, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return func(value string) bool {
		_, result, err := schema.Encode(nil, []byte(value), validate.Options{})
		return err == nil && len(result.Violations) == 0
	}
}
