package validate_test

import (
	"strings"
	"testing"

	"schemagate/validate"
)

// One record type, as Kafka Connect and as Pydantic would describe it.
var rulesCarts = map[validate.Format]string{
	validate.Avro: `{"type":"record","name":"Cart","namespace":"shop","fields":[
		{"name":"coupon","type":["null","string"],"default":null},
		{"name":"buyer","type":["null",{"type":"record","name":"Buyer","fields":[{"name":"email","type":["null","string"],"default":null}]}],"default":null},
		{"name":"lines","type":["null",{"type":"array","items":{"type":"record","name":"Line","fields":[{"name":"quantity","type":"int"}]}}],"default":null},
		{"name":"saved","type":{"type":"map","values":["null","Line"]},"default":{}}]}`,
	validate.JSONSchema: `{"type":"object","additionalProperties":false,"properties":{
		"coupon":{"type":["string","null"]},
		"buyer":{"anyOf":[{"$ref":"#/$defs/Buyer"},{"type":"null"}]},
		"lines":{"type":["array","null"],"items":{"$ref":"#/$defs/Line"}},
		"saved":{"type":"object","additionalProperties":{"$ref":"#/$defs/Line"}}},
		"$defs":{"Buyer":{"type":"object","additionalProperties":false,"properties":{"email":{"type":["string","null"]}}},
		"Line":{"type":"object","additionalProperties":false,"properties":{"quantity":{"type":"integer"}}}}}`,
}

// rulesCompile requires an error that holds want or, if that is empty, none.
func rulesCompile(t *testing.T, schema *validate.Schema, expr, want string) {
	t.Helper()
	_, err := schema.CompileRules([]validate.Rule{{Name: "r", Expr: expr}})
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s, %s: got %v, want %q", schema.Format(), expr, err, want)
	}
}

func TestRulesCannotReadAFieldThatNoRecordHas(t *testing.T) {
	for format, text := range rulesCarts {
		schema := rulesSchema(t, format, text)
		for expr, want := range map[string]string{
			`message.cupon != ''`:                                           "line 1, column 8: undefined field 'cupon': did you mean 'coupon'?",
			`has(message.cupon) ; false`:                                    "in its guard",
			`message.?buyer.?emial.hasValue()`:                              "did you mean 'email'?",
			`message['buyer']['mail'] != ''`:                                "'mail'",
			`message.coupon.length < 5`:                                     "'length'",
			`message.lines.quantity > 0`:                                    "'quantity'",
			`message.lines[0].qty > 0`:                                      "'qty'",
			`message.lines.all(l, l.qty > 0)`:                               "'qty'",
			`message.lines.filter(l, true).all(l, l.qty > 0)`:               "'qty'",
			`message.saved.anything.qty > 0`:                                "'qty'",
			`message.saved.anything.quantity > 0`:                           "",
			`message.saved.all(k, message.saved[k].quantity > 0)`:           "",
			`message.lines.map(l, {'n': l.quantity}).all(l, l.n > 0)`:       "",
			`message.lines.all(l, [{'n': 1}].all(l, l.n > 0))`:              "",
			`message.lines.all(message, message.quantity > 0)`:              "",
			`message.?buyer.optMap(b, b.email).hasValue()`:                  "",
			`has(dyn(message).added_later) ; dyn(message).added_later != 0`: "",
		} {
			rulesCompile(t, schema, expr, want)
		}
	}
}

func TestRulesMayReadWhateverAJSONSchemaLeavesOpen(t *testing.T) {
	const hasA, hasB = `{"properties":{"a":{}},"additionalProperties":false}`, `{"properties":{"b":{}},"additionalProperties":false}`
	for keywords, want := range map[string]string{
		`"properties":{"a":{}}`: "",
		`"patternProperties":{"^b":{}},"additionalProperties":false`:                           "",
		`"patternProperties":{"^x-":{}},"additionalProperties":false`:                          "'b'",
		`"oneOf":[` + hasA + `,` + hasB + `]`:                                                  "",
		`"oneOf":[` + hasA + `,{"type":"null"}]`:                                               "'b'",
		`"allOf":[` + hasA + `,` + hasB + `]`:                                                  "'b'",
		`"if":{"required":["a"]},"then":` + hasA:                                               "",
		`"properties":{"b":false}`:                                                             "'b'",
		`"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false`:                      "'b'",
		`"if":{"required":["a"]},"then":{"properties":{"b":{}}},"unevaluatedProperties":false`: "",
		`"allOf":[{"unevaluatedProperties":{"type":"integer"}}],"unevaluatedProperties":false`: "",
		`"dependentSchemas":{"a":{"additionalProperties":true}},"unevaluatedProperties":false`: "",
	} {
		rulesCompile(t, jsonSchemaCompile(t, "{"+jsonSchema2020+","+keywords+"}"), `message.b > 0`, want)
	}
}

func TestRulesTakeNullForAbsent(t *testing.T) {
	for format, text := range rulesCarts {
		schema := rulesSchema(t, format, text)
		for _, expr := range []string{
			`has(message.coupon) ; size(message.coupon) < 5`,
			`!has(message.coupon) || size(message.coupon) < 5`,
			`size(message.?coupon.orValue('')) < 5`,
			`size(message[?'coupon'].orValue('')) < 5`,
			`size(message.?buyer.?email.orValue('')) < 5`,
			`size(message.?buyer.email.orValue('')) < 5`,
			`has(message.buyer.email) ; size(message.buyer.email) < 5`,
			`message.coupon != null ; size(message.coupon) < 5`,
		} {
			for record, want := range map[string]bool{
				`{}`: true, `{"coupon":null,"buyer":null}`: true, `{"buyer":{"email":null}}`: true,
				`{"coupon":"ok","buyer":{"email":"ok"}}`: true, `{"coupon":"too long","buyer":{"email":"too long"}}`: false,
			} {
				if result := rulesRun(t, schema, record, expr); result.Valid() != want {
					t.Errorf("%s, %s on %s: %+v", format, expr, record, result)
				}
			}
		}
		if result := rulesRun(t, schema, `{"coupon":null}`, `size(message.coupon) < 5`); protoFaults(result.Violations) != "rule /coupon" {
			t.Errorf("%s: an unguarded null gave %+v", format, result)
		}
	}
}

func TestRulesPointIntoWhatWasSent(t *testing.T) {
	proto := protoCompile(t, `syntax = "proto3"; import "google/type/money.proto";
		message Cart { google.type.Money grand_total = 1; repeated Line cart_lines = 2; map<string, Line> saved_lines = 3; }
		message Line { int32 unit_count = 1 [json_name = "qty"]; }`)
	avro := rulesSchema(t, validate.Avro, rulesCarts[validate.Avro])
	for _, c := range []struct {
		schema             *validate.Schema
		record, expr, want string
	}{
		{proto, `{"grandTotal":{"currencyCode":"EUR"}}`, `message.grand_total.currency_code == ''`, "/grandTotal/currencyCode"},
		{proto, `{"grand_total":{"currencyCode":"EUR"}}`, `message.grand_total.currency_code == ''`, "/grand_total/currencyCode"},
		{proto, `{"grandTotal":{}}`, `message.grand_total.currency_code != ''`, "/grandTotal/currency_code"},
		{proto, `{"grandTotal":{"units":1}}`, `message.grand_total != google.type.Money{units: 1}`, "/grandTotal"},
		{proto, `{"cartLines":[{},{"qty":1}]}`, `message.cart_lines[1].unit_count > 1`, "/cartLines/1/qty"},
		{proto, `{"savedLines":{"for_later":{"qty":1}}}`, `message.saved_lines.for_later.unit_count > 1`, "/savedLines/for_later/qty"},
		{proto, `{"cartLines":null}`, `message.cart_lines[0].unit_count > 1`, "/cartLines/0/unit_count"},
		{avro, `{"buyer":{"email":"a"}}`, `message.buyer.email == ''`, "/buyer/email"},
		{avro, `{"buyer":{"shop.Buyer":{"email":{"string":"a"}}}}`, `message.buyer.email == ''`, "/buyer/shop.Buyer/email"},
		{avro, `{"lines":{"array":[{"quantity":1}]}}`, `message.lines[0].quantity > 1`, "/lines/array/0/quantity"},
		{avro, `{"saved":{"a":{"Line":{"quantity":1}}}}`, `message.saved.a.quantity > 1`, "/saved/a/Line/quantity"},
		{avro, `{}`, `message.buyer.email == ''`, "/buyer/email"},
	} {
		if got := protoFaults(rulesRun(t, c.schema, c.record, c.expr).Violations); got != "rule "+c.want {
			t.Errorf("%s on %s: got %s, want %s", c.expr, c.record, got, c.want)
		}
	}
}
