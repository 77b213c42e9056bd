package validate_test

import (
	"bytes"
	"testing"

	"schemagate/validate"
)

func TestDecodingProtobufForRulesCostsSteps(t *testing.T) {
	schema, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: `syntax = "proto3"; message Whole { repeated Whole parts = 1; }`})
	if err != nil {
		t.Fatal(err)
	}
	rules, err := schema.CompileRules([]validate.Rule{{Name: "some", Expr: "size(message.parts) > 0"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		parts int
		rules *validate.Rules
		valid bool
	}{{100, rules, true}, {1000, rules, false}, {1000, nil, true}} {
		payload := append([]byte{0}, bytes.Repeat([]byte{0x0a, 0}, test.parts)...)
		got, err := schema.Check(payload, validate.Options{Rules: test.rules, Limits: validate.Limits{Steps: 10_000}})
		if err != nil || got.Valid() != test.valid || !test.valid && got.Violations[0].Code != validate.CodeLimit {
			t.Errorf("%d parts: got %+v, %v", test.parts, got, err)
		}
	}
}
