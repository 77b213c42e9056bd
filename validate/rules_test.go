package validate_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

const rulesOrder = `{"order_id":"6f03675a-1600-435a-8999-50d836f675cc","created_at":1790000000000,"status":"PAID","currency":"EUR",
	"total":12,"gift":false,"coupon":"A;B","customer":{"id":1,"name":"Ada","email":"ada@example.com","country":"DE"},
	"items":[{"sku":"SKU-000001","quantity":3,"price":2.5},{"sku":"SKU-000002","quantity":1,"price":4.5}],"labels":{"channel":"web"}}`

var rulesOrderSchemas = map[validate.Format]string{
	validate.Avro: workload.Avro, validate.JSONSchema: workload.JSONSchema, validate.Protobuf: workload.Protobuf,
}

func rulesSchema(t testing.TB, format validate.Format, text string) *validate.Schema {
	t.Helper()
	schema, err := validate.Compile(validate.Source{Format: format, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func rulesInEachFormat(t *testing.T, test func(*testing.T, *validate.Schema)) {
	for format, text := range rulesOrderSchemas {
		t.Run(string(format), func(t *testing.T) { test(t, rulesSchema(t, format, text)) })
	}
}

func rulesOptions(t testing.TB, schema *validate.Schema, rules ...validate.Rule) validate.Options {
	t.Helper()
	compiled, err := schema.CompileRules(rules)
	if err != nil {
		t.Fatal(err)
	}
	return validate.Options{Rules: compiled}
}

func rulesRun(t testing.TB, schema *validate.Schema, record, expr string) validate.Result {
	t.Helper()
	_, result := protoEncode(t, schema, record, rulesOptions(t, schema, validate.Rule{Name: "r", Expr: expr}))
	return result
}

func TestRulesThatHoldPass(t *testing.T) {
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		for _, expr := range []string{
			`message.total > 0.0 && message.total > 0 && message.total == 12 && message.total != 12.5 && message.total in [12, 13]`,
			`message.total * 1.5 == 18.0 && message.items[0].price * message.items[0].quantity == 7.5`,
			`message.items.all(i, i.quantity > 0 && i.sku.matches('^SKU-[0-9]+$')) && message.items.map(i, i.sku).join(',').size() == 21`,
			`message.customer.email.isEmail() && isUuid(message.order_id) && has(message.customer) && !message.gift`,
			`message.currency.lowerAscii().replace('e', 'a') == 'aur' && math.greatest(message.total, 20) == 20 && message.currency.indexOf('U') == 1`,
			`'channel' in message.labels && message.labels.?region.orValue('eu') == 'eu' && '%s!'.format([message.currency]) == 'EUR!'`,
			`now > timestamp('2020-01-01T00:00:00Z') && message.customer == message.customer && message.items != []`,
			`message.coupon == 'A;B'`,
			`message.coupon == "A;B" ; message.coupon.contains(r''';''') // so; there`,
			"message.gift // not; this\n ; false",
			`message.labels['absent'] == 'x' ; false`,
			` ; true`,
		} {
			if result := rulesRun(t, schema, rulesOrder, expr); !result.Valid() {
				t.Errorf("%s: %+v", expr, result.Violations)
			}
		}
	})
}

func TestRulesPointAtTheOneFieldThatTheyRead(t *testing.T) {
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		for expr, want := range map[string]string{
			`message.total > 100 || message.total < 0`:              "/total 12",
			`message.coupon == 'A;B' ; message.currency == 'USD'`:   `/currency "EUR"`,
			`has(message.customer) && message.customer.name == 'x'`: `/customer/name "Ada"`,
			`message.items[1].quantity > 1`:                         "/items/1/quantity 1",
			`message.items.all(i, i.quantity > 1)`:                  "/items ",
			`message.total < size(message.items)`:                   " ",
		} {
			violations := rulesRun(t, schema, rulesOrder, expr).Violations
			if len(violations) != 1 || violations[0].Path+" "+violations[0].Got != want {
				t.Errorf("%s: got %+v, want %s", expr, violations, want)
			}
		}
	})
}

func TestRulesListEveryFailureOfJSONAndBinaryAlike(t *testing.T) {
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		options := rulesOptions(t, schema,
			validate.Rule{Name: "big", Expr: "message.total > 100", Message: "total must be over 100"},
			validate.Rule{Name: "wrapped", Expr: "message.gift", WarnOnly: true},
			validate.Rule{Name: "fine", Expr: "true"},
			validate.Rule{Name: "dollars", Expr: "message.currency == 'USD'"})
		payload, _ := protoEncode(t, schema, rulesOrder, validate.Options{})
		written, fromJSON := protoEncode(t, schema, rulesOrder, options)
		for _, result := range []validate.Result{fromJSON, protoCheck(t, schema, payload, options)} {
			var got []string
			for _, v := range append(result.Violations, result.Warnings...) {
				got = append(got, fmt.Sprintf("%s %s %s: %s", v.Stage, v.Code, v.Rule, v.Message))
			}
			want := "rule rule big: total must be over 100|rule rule dollars: currency breaks the rule dollars|rule rule wrapped: gift breaks the rule wrapped"
			if strings.Join(got, "|") != want || len(result.Warnings) != 1 || len(written) > 0 {
				t.Errorf("got %q", got)
			}
		}
		if _, result := protoEncode(t, schema, strings.Replace(rulesOrder, `"total":12`, `"total":true`, 1), options); protoFaults(result.Violations) != "type /total" {
			t.Errorf("rules ran on a record that does not fit its schema: %+v", result)
		}
	})
}

func TestRulesKeepValuesInTheHintOfAFailedEvaluation(t *testing.T) {
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		violations := rulesRun(t, schema, rulesOrder, `message.labels[message.customer.name] == 'x'`).Violations
		if len(violations) != 1 || violations[0].Code != validate.CodeRule || !strings.Contains(violations[0].Hint, "Ada") {
			t.Fatalf("%+v", violations)
		}
		if logged := fmt.Sprintf("%+v", violations[0].WithoutValues()); strings.Contains(logged, "Ada") {
			t.Error(logged)
		}
	})
}

func TestRulesSeeWhatConsumersWill(t *testing.T) {
	avro := rulesSchema(t, validate.Avro, `{"type":"record","name":"R","fields":[{"name":"n","type":"int","default":5},
		{"name":"note","type":["null","string"],"default":null},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`)
	if result := rulesRun(t, avro, `{"at":1000}`, `message.n == 5 && message.note == null && message.at < now`); !result.Valid() {
		t.Errorf("%+v", result)
	}
	if result := rulesRun(t, protoCompile(t, proto2Schema), `{"id":1}`, `message.name == 'nobody' && !has(message.name)`); !result.Valid() {
		t.Errorf("%+v", result)
	}
	record := `{"color":"GREEN","u64":"5","at":"2020-01-01T00:00:00Z","took":"90s","doc":{"a":[1]},"boxed":"7"}`
	expr := `message.color == Color.GREEN && message.color == t.Color.GREEN && message.u64 + 1 == 6 && message.at < now &&
		message.took > duration('1m') && message.doc.a[0] == 1 && message.boxed == 7 && message.child.i32 == 0 && !has(message.child)`
	if result := rulesRun(t, protoCompile(t, proto3Schema), record, expr); !result.Valid() {
		t.Errorf("%+v", result)
	}
}

func TestRulesReadInsideProtobufAnyAndStruct(t *testing.T) {
	list := "[" + strings.Repeat("1,", 8_000) + "1]"
	record := `{"numbers":` + list + `,"doc":{"a":1,"b":` + list + `},"any":{"@type":"/t.All.Inner","n":1},"value":null,"boxes":[1.5],
		"byId":{"7":{"any":{"@type":"/google.protobuf.Duration","value":"1s"}}},"children":[{"i32":1}],"child":{"i32":1}}`
	for _, expr := range []string{
		`message.numbers.all(n, message.doc.a == n)`, // times out if each read copies the Struct
		`message.any.n == 1 && type(message.any) == t.All.Inner && message.by_id[7].any == duration('1s')`,
		`message.value == null && message.boxed == null && message.boxes == [1.5] && message.?child.i32.orValue(0) == 1`,
		`message.child in message.children && message.child == t.All{i32: 1} && t.All{i32: 1} == message.child && message.child != null`,
	} {
		if result := rulesRun(t, protoCompile(t, proto3Schema), record, expr); !result.Valid() {
			t.Errorf("%s: %+v", expr, result.Violations)
		}
	}
}

func TestRulesCheckFormats(t *testing.T) {
	schema := rulesSchema(t, validate.JSONSchema, `{}`)
	for function, c := range map[string]struct{ good, bad []string }{
		"isEmail":    {[]string{"a.b+c@example.com"}, []string{"", "a", "a@", "Ada <a@example.com>", "a@-x.com"}},
		"isHostname": {[]string{"a", "a-1.example.com."}, []string{"", "a..b", "-a", "1.2.3.4", strings.Repeat("a", 64)}},
		"isIpv4":     {[]string{"192.0.2.1"}, []string{"", "256.0.0.1", "::1"}},
		"isIpv6":     {[]string{"2001:db8::1"}, []string{"", "192.0.2.1", ":::"}},
		"isUri":      {[]string{"https://example.com", "urn:a:b"}, []string{"", "/path", "https://example.com/a b"}},
		"isUriRef":   {[]string{"../a?b#c", "https://example.com"}, []string{"%zz", "a b"}},
		"isUuid":     {[]string{"6F03675A-1600-435a-8999-50d836f675cc"}, []string{"", "6f03675a1600435a899950d836f675cc"}},
	} {
		for i, text := range append(c.good, c.bad...) {
			if got := rulesRun(t, schema, `"`+text+`"`, "message."+function+"()").Valid(); got != (i < len(c.good)) {
				t.Errorf("%s(%q) is %v", function, text, got)
			}
		}
	}
}

func TestRulesThatCannotRunAreRefusedByName(t *testing.T) {
	refused := func(t *testing.T, schema *validate.Schema, cases map[string]string) {
		for expr, want := range cases {
			_, err := schema.CompileRules([]validate.Rule{{Name: "fine", Expr: "true"}, {Name: "broken", Expr: expr}})
			if err == nil || !strings.Contains(err.Error(), `rule "broken"`) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", expr, err, want)
			}
		}
	}
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		refused(t, schema, map[string]string{
			``: "no condition", `true ;`: "no condition", `message.total >`: "line 1, column 16", `true ; total > 0`: "column 8: undeclared reference to 'total'",
			`size(message.items)`: "type int", `1 ; true`: "guard", `message.currency.matches('(')`: "missing closing )",
		})
	})
	refused(t, protoCompile(t, workload.Protobuf), map[string]string{
		`message.totl > 0`: "undefined field 'totl'", `message.items.all(i, i.qty > 0)`: "'qty'", `message.total`: "type double", `message.status == 'PAID'`: "(int, string)",
	})
}

func TestRulesGivingNoBooleanFailTheRecord(t *testing.T) {
	violations := rulesRun(t, rulesSchema(t, validate.JSONSchema, `{}`), `{"ok":"yes"}`, `message.ok`).Violations
	if len(violations) != 1 || !strings.Contains(violations[0].Hint, "not true or false") {
		t.Errorf("%+v", violations)
	}
}

var (
	rulesLargeRecord = `{"text":"` + strings.Repeat("a", 400_000) + `","list":[` + strings.Repeat("1,", 50_000) + `2],"pattern":"` + strings.Repeat("a{1000}", 30) + `"}`

	rulesCostly = map[string]string{
		"loops":    `message.list.all(a, message.list.all(b, a + b > 0))`,
		"in":       `message.list.all(a, 2 in message.list)`,
		"equality": `message.list.all(a, message == message)`,
		"size":     `message.list.all(a, size(message.text) > 0)`,
		"replace":  `message.text.replace('a', message.text) != '' || true`,
		"join":     `message.text.substring(390000).split('').join(message.text) != ''`,
		"search":   `message.text.indexOf(message.text.substring(200000) + 'b') < 0`,
		"split":    `message.list.all(a, message.text.split('').size() > 0)`,
		"pattern":  `!message.text.matches('a{1000}b')`,
		"patterns": `message.list.all(a, !'b'.matches(message.pattern))`,
		"matches":  `message.list.all(a, !message.text.matches('(a|aa){4}b'))`,
		"doubling": `[1]` + strings.Repeat(`.map(x, dyn([x, x]))`, 40) + `.all(x, x == x)`,
		"guard":    `message.list.all(a, 2 in message.list) ; true`,
	}
)

func TestRulesStopAtTheCostLimit(t *testing.T) {
	schema := rulesSchema(t, validate.JSONSchema, `{}`)
	for name, expr := range rulesCostly {
		options := rulesOptions(t, schema, validate.Rule{Name: name, Expr: expr})
		options.Limits.Steps = 500_000
		_, result := protoEncode(t, schema, rulesLargeRecord, options)
		if v := result.Violations; len(v) != 1 || v[0].Code != validate.CodeLimit || v[0].Stage != validate.StageRule || v[0].Rule != name {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestRulesShareABudgetThatWarningsCannotUseUp(t *testing.T) {
	schema, record := rulesSchema(t, validate.JSONSchema, `{}`), "["+strings.Repeat("1,", 999)+"1]"
	scan := validate.Rule{Name: "scan", Expr: `message.all(n, n > 0)`}
	run := func(steps int, rules ...validate.Rule) string {
		options := rulesOptions(t, schema, rules...)
		protoEncode(t, schema, record, options) // the limit may change between records
		options.Limits.Steps = steps
		_, result := protoEncode(t, schema, record, options)
		return protoFaults(result.Violations) + "|" + protoFaults(result.Warnings)
	}
	warning := scan
	warning.WarnOnly = true
	got := []string{run(40_000, scan), run(40_000, scan, scan), run(40_000, warning, scan), run(80_000, scan, scan)}
	if strings.Join(got, " ") != "| limit| |limit |" {
		t.Errorf("got %q", got)
	}
}

func TestRulesServeManyRecordsAtOnce(t *testing.T) {
	rulesInEachFormat(t, func(t *testing.T, schema *validate.Schema) {
		options := rulesOptions(t, schema, validate.Rule{Name: "euros", Expr: `message.currency.matches('^EUR$') && size(message.items) > 0`})
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for _, order := range workload.Orders()[:100] {
					if _, result, err := schema.Encode(nil, order, options); err != nil || result.Valid() != strings.Contains(string(order), `"EUR"`) {
						t.Errorf("%s: %+v, %v", order, result, err)
					}
				}
			})
		}
		workers.Wait()
	})
}

func BenchmarkRules(b *testing.B) {
	measure := func(name string, schema *validate.Schema, record []byte, options validate.Options) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := schema.Encode(nil, record, options); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for format, text := range rulesOrderSchemas {
		schema, order := rulesSchema(b, format, text), workload.Orders()[0]
		measure(string(format)+"/none", schema, order, validate.Options{})
		measure(string(format)+"/one", schema, order, rulesOptions(b, schema, validate.Rule{Expr: "message.total > 0.0"}))
	}
	anything := rulesSchema(b, validate.JSONSchema, `{}`)
	for name, expr := range rulesCostly {
		measure("costly/"+name, anything, []byte(rulesLargeRecord), rulesOptions(b, anything, validate.Rule{Expr: expr}))
	}
}
