package validate_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"schemagate/validate"
)

func TestNumbersThatAreSlowToReadCostSteps(t *testing.T) {
	anything := jsonSchemaCompile(t, `{}`)
	doubles := protoCompile(t, `syntax = "proto3"; message M { repeated double n = 1; }`)
	for name, c := range map[string]struct {
		schema      *validate.Schema
		quote, rule string
	}{
		"Avro":            {schema: avroCompile(t, `{"type":"map","values":{"type":"array","items":"double"}}`)},
		"Protobuf":        {schema: doubles},
		"Protobuf, text":  {schema: doubles, quote: `"`},
		"Struct":          {schema: protoCompile(t, `syntax = "proto3"; import "google/protobuf/struct.proto"; message M { google.protobuf.Value n = 1; }`)},
		"a rule's input":  {schema: anything, rule: "true"},
		"a rule's double": {schema: anything, quote: `"`, rule: "message.n.all(n, double(n) >= 0)"},
	} {
		var options validate.Options
		if c.rule != "" {
			options = rulesOptions(t, c.schema, validate.Rule{Name: "r", Expr: c.rule})
		}
		options.Limits.Steps = 20_000
		for number, valid := range map[string]bool{"5e-324": false, "2.5e-300": true, "0E-8": true} {
			record := `{"n":[` + strings.Repeat(c.quote+number+c.quote+",", 100) + "1]}"
			_, result := protoEncode(t, c.schema, record, options)
			if result.Valid() != valid || !valid && result.Violations[0].Code != validate.CodeLimit {
				t.Errorf("%s, %s: %+v", name, number, result)
			}
		}
	}
}

func TestAByteOrderMarkNeverReachesTheTopic(t *testing.T) {
	schema := jsonSchemaCompile(t, `{}`)
	if payload, result := protoEncode(t, schema, "\uFEFF{}", validate.Options{}); string(payload) != "{}" {
		t.Errorf("Encode gave %q, %+v", payload, result)
	}
	result := protoCheck(t, schema, []byte("\uFEFF{}"), validate.Options{})
	if protoFaults(result.Violations) != "syntax" || !strings.Contains(result.Violations[0].Message, "byte order mark") {
		t.Errorf("Check gave %+v", result)
	}
}

// TestOnlyGotAndHintQuoteValues puts marked values in the place of each of a
// record's own, and marked bytes at each place in its payload.
func TestOnlyGotAndHintQuoteValues(t *testing.T) {
	marked := []string{
		`"zqzq"`, `7391`, `-7391`, `7391.7391`, `"7391"`, `7391e99`, `7391e7391`, `["zqzq"]`, `{"a":"zqzq"}`, `{"string":7391}`, `{"@type":"zqzq"}`,
		`"7391-01-01T00:00:00"`, `"7391-01-01T00:00:00.73917391739Z"`, `"\zqzq"`, `zqzq`, `"zqzq`, `"{\"a\":\"zqzq\"}"`, `"` + strings.Repeat("zq", 200) + `"`,
	}
	value := regexp.MustCompile(`:("[^"]*"|[\w.]+)`)
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		options := rulesOptions(t, schema, validate.Rule{Name: "r", Expr: `message.labels[message.coupon] == '' || int(message.customer.name) > 0`})
		seen := 0
		inspect := func(result validate.Result, err error) {
			text := fmt.Sprint(err)
			for _, v := range append(result.Violations, result.Warnings...) {
				text, seen = fmt.Sprintf("%s %+v", text, v.WithoutValues()), seen+1
			}
			if strings.Contains(text, "zq") || strings.Contains(text, "7391") {
				t.Error(text)
			}
		}
		for _, at := range value.FindAllStringSubmatchIndex(rulesOrder, -1) {
			for _, mark := range marked {
				_, result, err := schema.Encode(nil, []byte(rulesOrder[:at[2]]+mark+rulesOrder[at[3]:]), options)
				inspect(result, err)
			}
		}
		if schema.Format() != validate.JSONSchema { // where the bytes could land in a field's name
			payload, _ := protoEncode(t, schema, strings.Replace(rulesOrder, `"channel":"web"`, "", 1), validate.Options{})
			for at := range payload {
				changed := append([]byte(nil), payload...)
				copy(changed[at:], "zqzq")
				inspect(schema.Check(changed, options))
			}
		}
		if seen < 100 {
			t.Errorf("only %d violations were inspected", seen)
		}
	})
}
