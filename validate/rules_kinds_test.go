package validate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"schemagate/validate"
)

var typedSchemas = map[validate.Format]string{
	validate.Avro: `{"type":"record","name":"R","fields":[{"name":"name","type":"string","confluent:tags":["T"]},{"name":"n","type":"int"},
		{"name":"ok","type":"boolean"},{"name":"note","type":["null","string"]},{"name":"either","type":["string","double"],"confluent:tags":["U"]},
		{"name":"tags","type":{"type":"array","items":"string"}},{"name":"bins","type":{"type":"map","values":"int"}},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`,
	validate.JSONSchema: `{"type":"object","properties":{"name":{"type":"string","confluent:tags":["T"]},"n":{"$ref":"#/definitions/N"},
		"ok":{"type":"boolean"},"note":{"type":["null","string"]},"either":{"oneOf":[{"type":"string"},{"type":"number"}],"confluent:tags":["U"]},
		"tags":{"type":"array","items":{"enum":["a","b"]}},"bins":{"type":"object","additionalProperties":{"type":"integer"}}},
		"definitions":{"N":{"type":"integer"}}}`,
}

func TestARuleThatNoRecordCouldPassForATypeMistakeDoesNotCompile(t *testing.T) {
	for format, text := range typedSchemas {
		schema := rulesSchema(t, format, text)
		for expr, want := range map[string]string{
			`message.name > 5`:                                "line 1, column 14: '>' does not apply to (string, int), so no record can pass",
			`message.name == 5`:                               "type string never equals one of type int",
			`message.ok && message.n == '5'`:                  "never equals one of type string",
			`message.name`:                                    "type string, not true or false",
			`!message.name`:                                   "type string for true or false",
			`message.ok && message.note`:                      "type string or null for true or false",
			`message.note > 1 || message.name < 1`:            "(string or null, int)",
			`size(message.n) > 0`:                             "'size' does not apply",
			`message.n.startsWith('a')`:                       "'startsWith' does not apply",
			`message.name + 1 > 0`:                            "'+' does not apply",
			`math.abs(message.name) > 0`:                      "'math.abs' does not apply",
			`message.name in [1, 2]`:                          "never equals",
			`1 in message.tags`:                               "never equals",
			`message.tags.exists(t, t > 1)`:                   "(string, int)",
			`message.ok.all(c, true)`:                         "loops over a value of type bool",
			`message.tags[0] > 1`:                             "(string, int)",
			`message.bins.a == 'x'`:                           "never equals",
			`message.?note.orValue('') == message.n`:          "never equals",
			`message.name < now`:                              "(string, timestamp)",
			`has(message.note) && message.note > 1`:           "does not apply",
			`message.ok ? message.name > 1 : message.n > 'a'`: "does not apply",

			`message.either > 5 || false`:                      "",
			`message.either.startsWith('a')`:                   "",
			`message.name > 5 || message.ok`:                   "",
			`message.name != 5`:                                "",
			`!(message.name > 5 && message.ok)`:                "",
			`message.ok ; message.name > 5`:                    "",
			`message.ok ? message.name > 5 : true`:             "",
			`dyn(message.name) > 5`:                            "",
			`dyn(message).name > 5`:                            "",
			`message.note == null`:                             "",
			`message.tags.all(t, t > 1)`:                       "",
			`message.bins.exists(k, k == 'a')`:                 "",
			`message.bins.filter(k, true)[0] == 'a'`:           "",
			`message.n * 1.5 == 3.0 && message.n in [2.0, 3u]`: "",
			`message.?note.orValue(message.n) > 1`:             "",
			`false`:                                            "",
		} {
			rulesCompile(t, schema, expr, want)
		}
		for rule, refused := range map[validate.Rule]bool{
			registryRule(`message.name > 5`):           true,
			{Expr: `message.name > 5`, WarnOnly: true}: false,
			fieldRule(`value > 5`, "T"):                true,
			fieldRule(`value > 5`):                     true,
			fieldRule(`value`, "T"):                    true,
			fieldRule(`value > 5`, "U"):                false,
			fieldRule(`typeName == 'INT' ; value > 5`): false,
		} {
			if _, err := schema.CompileRules([]validate.Rule{rule}); (err != nil) != refused {
				t.Errorf("%s, %s: %v", format, rule.Expr, err)
			}
		}
	}
	rulesCompile(t, rulesSchema(t, validate.Avro, typedSchemas[validate.Avro]), `message.at > 1700000000000`, "(timestamp, int)")
	rulesCompile(t, rulesSchema(t, validate.JSONSchema, typedSchemas[validate.JSONSchema]), `message.undeclared > 5`, "")
	one := protoCompile(t, `syntax = "proto3"; message M { string name = 1; }`)
	if _, err := one.CompileRules([]validate.Rule{fieldRule(`value > 5`)}); err == nil || !strings.Contains(err.Error(), "M.name") {
		t.Errorf("got %v", err)
	}
}

// randomExpression is well formed, and seldom well typed.
func randomExpression(random *rand.Rand, depth int, variables []string) string {
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	if depth == 0 || random.IntN(5) == 0 {
		return pick(append(variables, strings.Fields(`message.name message.n message.ok message.note message.either message.tags message.bins message.at
			message.tags[0] message.bins.a message.?note has(message.note) 0 1.5 1u 'a' true null now duration('1s') [] ['a'] {'a':1}`)...))
	}
	form := pick(strings.Split(`# == #;# != #;# < #;# >= #;# && #;# || #;!(#);# + #;# - #;# * #;# % #;# in #;# ? # : #;[#];(#)[#];size(#);int(#);string(#);timestamp(#);`+
		`(#).orValue(#);(#).contains(#);math.greatest(#, #);(#).all(x, @);(#).exists(x, @);(#).exists_one(x, @);(#).filter(x, @);(#).map(x, @);(#).optMap(x, @)`, ";"))
	var text strings.Builder
	for _, c := range form {
		switch c {
		case '#':
			fmt.Fprintf(&text, "(%s)", randomExpression(random, depth-1, variables))
		case '@':
			text.WriteString(randomExpression(random, depth-1, []string{"x", "x", "x", "x", "x", "x", "x", "x"}))
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

// A rule that only warns is never refused, which shows what a refused one would have done.
func TestNoRecordPassesARuleThatIsRefusedForItsTypes(t *testing.T) {
	t.Parallel()
	random, refusals := rand.New(rand.NewPCG(1, 2)), 0
	for _, format := range []validate.Format{validate.Avro, validate.JSONSchema} {
		schema := rulesSchema(t, format, typedSchemas[format])
		for range 250 {
			rule := validate.Rule{Expr: randomExpression(random, 1+random.IntN(3), nil), FromRegistry: random.IntN(2) == 0}
			_, refusal := schema.CompileRules([]validate.Rule{rule})
			if refusal == nil {
				continue
			}
			rule.WarnOnly = true
			warning, err := schema.CompileRules([]validate.Rule{rule})
			if err != nil {
				continue
			}
			refusals++
			for _, record := range []string{
				`{"name":"a","n":1,"ok":true,"note":"a","either":"a","tags":["a","b"],"bins":{"a":1},"at":1}`,
				`{"name":"","n":0,"ok":false,"note":null,"either":1.5,"tags":[],"bins":{},"at":0}`,
			} {
				if _, result := protoEncode(t, schema, record, validate.Options{Rules: warning}); len(result.Warnings) == 0 {
					t.Errorf("%s: %s passes %+v, which is refused: %v", format, record, rule, refusal)
				}
			}
		}
	}
	if refusals < 30 {
		t.Errorf("only %d rules were refused", refusals)
	}
}
