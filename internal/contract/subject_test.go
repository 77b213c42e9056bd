package contract_test

import (
	"strings"
	"testing"

	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/validate"
)

func TestEachStrategyNamesASubjectAndReadsItBack(t *testing.T) {
	for _, test := range []struct{ strategy, record, subject, foreign string }{
		{"topic", "", "t-value", "t-key"},
		{"record", "shop.Item", "shop.Item", ""},
		{"topic_record", "shop.Item", "t-shop.Item", "other-shop.Item"},
	} {
		topic, target := &parse(t, "subject_strategy: "+test.strategy).Topics[0], contract.Target{Topic: "t", Record: test.record}
		if subject, err := target.Subject(topic); subject != test.subject || err != nil {
			t.Errorf("%s: the subject is %q, %v", test.strategy, subject, err)
		}
		if back, err := contract.TargetOf(topic, "t", test.subject); back != target || err != nil {
			t.Errorf("%s: the subject reads back as %+v, %v", test.strategy, back, err)
		}
		if _, err := contract.TargetOf(topic, "t", test.foreign); test.foreign != "" && (err == nil || problem.Of(err).Kind != problem.UnknownSchema) {
			t.Errorf("%s: subject %q gave %v", test.strategy, test.foreign, err)
		}
	}
}

func TestARecordNameMustBeOneThatItsSubjectDescribes(t *testing.T) {
	f := newFixture(t, "subject_strategy: record")
	f.register("shop.Item", validate.Avro, itemAvro)
	f.register("shop.Note", validate.Protobuf, itemProto)
	f.register("lax-value", validate.JSONSchema, `{}`)
	for _, test := range []struct{ name, value, want string }{
		{"shop.Item", `{"sku":"a"}`, keyless(framed(1, "\x02a\x02"))},
		{"shop.Note", `{"text":"a"}`, keyless(framed(2, "\x02\x02\x0a\x01a"))},
		{"lax-value", `{}`, "unknown-schema"},
		{"shop.Missing", `{}`, "unknown-schema"},
		{"", `{}`, "bad-request"},
		{"..", `{}`, "bad-request"},
		{strings.Repeat("n", 256), `{}`, "bad-request"},
	} {
		want(t, test.name, f.check(contract.Request{Target: contract.Target{Record: test.name}}, jsonRecord(test.value)), test.want)
	}
}
