package contract_test

import (
	"strings"
	"testing"

	"schemagate/internal/contract"
	"schemagate/validate"
)

// fitsAll is valid under each version in these tests, so its prefix shows which one was used.
const fitsAll = `{"a":1,"b":1,"c":1,"d":1}`

func choosing(choice contract.SchemaChoice) contract.Request {
	return contract.Request{ValueSchema: choice}
}

func TestOnlyVersionsFromMinVersionToTheActiveOneMayBeNamed(t *testing.T) {
	f := newFixture(t, "rollout: staged, min_version: 2")
	texts := []string{requiring("a"), requiring("b"), requiring("c"), requiring("d"), requiring("e")}
	f.register("t-value", validate.JSONSchema, texts[:4]...)
	f.register("other-value", validate.JSONSchema, texts[4])
	f.active = 3
	want(t, "no choice", f.check(contract.Request{}, jsonRecord(fitsAll)), keyless(framed(3, fitsAll)))

	// There is one row for each id. The last id is not a version of the topic's subject.
	for i, test := range []struct{ named, dryRun, prefix string }{
		{"version-retired", "version-retired", "version-retired"},
		{keyless(framed(2, fitsAll)), keyless(framed(2, fitsAll)), keyless(framed(2, fitsAll))},
		{keyless(framed(3, fitsAll)), keyless(framed(3, fitsAll)), keyless(framed(3, fitsAll))},
		{"version-not-active", keyless(framed(4, fitsAll)), "version-not-active"},
		{"unknown-schema", "unknown-schema", "schema_id"},
	} {
		for way, choice := range map[string]contract.SchemaChoice{"number": {Version: i + 1}, "id": {ID: i + 1}, "text": {Text: texts[i], Format: validate.JSONSchema}} {
			what, request := texts[i]+" by "+way, choosing(choice)
			want(t, what, f.check(request, jsonRecord(fitsAll)), test.named)
			request.DryRun = true
			want(t, what+" in a dry run", f.check(request, jsonRecord(fitsAll)), test.dryRun)
			request.Replay = true
			want(t, what+" in a replay's dry run", f.check(request, jsonRecord(fitsAll)), test.named)
		}
		want(t, texts[i]+" by prefix", f.check(contract.Request{}, serialized(framed(byte(i+1), fitsAll))), test.prefix)
	}
}

func TestARecordThatFitsOnlyTheCandidateGetsAHint(t *testing.T) {
	f := newFixture(t, "rollout: staged")
	f.register("t-value", validate.JSONSchema, requiring("a"), requiring("b"))
	f.active = 1
	for value, hinted := range map[string]bool{`{"b":1}`: true, `{}`: false} {
		got := f.check(contract.Request{}, jsonRecord(value))
		if !got.Invalid() || strings.Contains(got.Violations[0].Hint, "fits version 2") != hinted {
			t.Errorf("%s: got %+v", value, got.Violations)
		}
	}
}

// The cache would notice these by itself only after registry.refresh, which is 30 seconds.
func TestAVersionThatWasJustRegisteredIsFound(t *testing.T) {
	const value = `{"b":1}`
	for name, test := range map[string]struct {
		request contract.Request
		record  contract.Record
	}{
		"by a record that the cached one refuses": {record: jsonRecord(value)},
		"by its number":         {choosing(contract.SchemaChoice{Version: 2}), jsonRecord(value)},
		"by its id in a prefix": {record: serialized(framed(2, value))},
	} {
		f := newFixture(t, "")
		f.register("t-value", validate.JSONSchema, requiring("a"))
		must(t, f.judge.Warm(t.Context(), f.settings, "t"))
		f.register("t-value", validate.JSONSchema, requiring("b"))
		want(t, name, f.check(test.request, test.record), keyless(framed(2, value)))
	}
}

func TestAnUnusableVersionFallsBackButNotBelowMinVersion(t *testing.T) {
	const rule = `rules: [{name: few, expr: "message.qty < 5"}]`
	for _, test := range []struct {
		settings, value, want string
		unusable              bool
	}{
		{"", `{"sku":"a"}`, keyless(framed(2, "\x02a")), false},
		{rule, `{"sku":"a"}`, keyless(framed(1, "\x02a\x02")), true},
		{rule, `{"sku":"a","qty":5}`, "rule /qty", true},
		{rule + ", min_version: 2", `{"sku":"a"}`, "schema-unusable", true},
	} {
		f := newFixture(t, test.settings)
		f.register("t-value", validate.Avro, itemAvro, skuOnlyAvro)
		want(t, test.settings, f.check(contract.Request{}, jsonRecord(test.value)), test.want)
		if got := f.finder.LatestIsUnusable(t.Context(), f.settings, "t"); got != test.unusable {
			t.Errorf("%s: LatestIsUnusable is %v", test.settings, got)
		}
	}
}

func TestAMissingSchemaIsNeverTheRecordsViolation(t *testing.T) {
	want(t, "no subject", newFixture(t, "").check(contract.Request{}, jsonRecord(`{}`)), "schema-unusable")

	f := newFixture(t, "")
	f.register("t-value", validate.JSONSchema, requiring("a"))
	must(t, f.judge.Warm(t.Context(), f.settings, "t"))
	f.server.Close()
	want(t, "a cached schema", f.check(contract.Request{}, jsonRecord(fitsAll)), keyless(framed(1, fitsAll)))
	want(t, "an id that is not cached", f.check(contract.Request{}, serialized(framed(2, fitsAll))), "registry-unavailable")
}
