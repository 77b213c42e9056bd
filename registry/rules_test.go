package registry_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

func rule(name, kind, ruleType, mode string, more object) object {
	r := object{"name": name, "kind": kind, "type": ruleType, "mode": mode, "expr": "message.n > 0"}
	for field, value := range more {
		r[field] = value
	}
	return r
}

func withRuleSet(t *testing.T, ruleSet object) *registry.Version {
	r := newRig(t)
	r.send(http.MethodPost, "/subjects/v/versions", object{"schema": record("One"), "ruleSet": ruleSet})
	version := must(r.cache(never, ample).Latest(t.Context(), "v"))
	if n := r.count(""); n != 1 {
		t.Errorf("%d requests for a schema and its rules, want 1", n)
	}
	return version
}

// wantRefused checks that exactly the named rules make the schema unusable.
func wantRefused(t *testing.T, version *registry.Version, names ...string) []validate.Rule {
	t.Helper()
	for i, name := range names {
		if _, err := version.Rules(slices.Delete(slices.Clone(names), i, i+1)); err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("got %v, want an error that names %q", err, name)
		}
	}
	return must(version.Rules(names))
}

func TestRulesThatApplyOnWrite(t *testing.T) {
	t.Parallel()
	version := withRuleSet(t, object{
		"domainRules": []object{
			rule("strict", "CONDITION", "CEL", "WRITE", object{"doc": "n must be positive", "onFailure": "DLQ"}),
			rule("lenient", "CONDITION", "CEL", "WRITEREAD", object{"onFailure": "NONE,ERROR"}),
			rule("lenientOnRead", "CONDITION", "CEL", "WRITEREAD", object{"onFailure": "ERROR,NONE"}),
			rule("reader", "TRANSFORM", "CEL", "READ", nil),
			rule("off", "TRANSFORM", "ENCRYPT", "WRITE", object{"disabled": true}),
			rule("encrypt", "TRANSFORM", "ENCRYPT", "WRITEREAD", nil),
			rule("rewrite", "TRANSFORM", "CEL", "WRITE", nil),
			rule("fields", "TRANSFORM", "CEL_FIELD", "WRITE", nil),
		},
		"encodingRules":  []object{rule("payload", "TRANSFORM", "ENCRYPT_PAYLOAD", "WRITEREAD", nil)},
		"migrationRules": []object{rule("upgrade", "TRANSFORM", "JSONATA", "UPGRADE", nil)},
	})
	unsupported := []string{"encrypt", "rewrite", "fields", "payload"}
	want := []validate.Rule{
		{Name: "strict", Expr: "message.n > 0", Message: "n must be positive", FromRegistry: true},
		{Name: "lenient", Expr: "message.n > 0", WarnOnly: true, FromRegistry: true},
		{Name: "lenientOnRead", Expr: "message.n > 0", FromRegistry: true},
	}
	if got := wantRefused(t, version, unsupported...); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := must(version.Rules(append(unsupported, "strict"))); !slices.Equal(got, want[1:]) {
		t.Errorf("with one skipped, got %+v", got)
	}
}

// taggedRig registers a field rule whose one field is tagged by the version's metadata.
func taggedRig(t *testing.T) *rig {
	r := newRig(t)
	r.send(http.MethodPost, "/subjects/v/versions", object{
		"schema":   `{"type":"record","name":"R","fields":[{"name":"n","type":"int"},{"name":"other","type":"int"}]}`,
		"metadata": object{"tags": object{"**.n": []string{"COUNT"}}},
		"ruleSet":  object{"domainRules": []object{rule("counts", "CONDITION", "CEL_FIELD", "WRITE", object{"tags": []string{"COUNT"}, "expr": "value > 0"})}},
	})
	return r
}

func wantOnlyTheTaggedFieldToFail(t *testing.T, version *registry.Schema) {
	t.Helper()
	options := validate.Options{Rules: must(version.Compiled.CompileRules(must(version.Rules(nil))))}
	_, result, err := version.Compiled.Encode(nil, []byte(`{"n":0,"other":0}`), options)
	if err != nil || len(result.Violations) != 1 || result.Violations[0].Path != "/n" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestFieldRulesTakeTagsFromMetadataAlsoInAnOutage(t *testing.T) {
	t.Parallel()
	r, backup := taggedRig(t), new(memoryBackup)
	latest := must(r.cacheOn(backup, never).Latest(t.Context(), "v"))
	wantOnlyTheTaggedFieldToFail(t, latest.Schema)
	wantOnlyTheTaggedFieldToFail(t, must(r.cache(never, ample).ByID(t.Context(), latest.ID)))
	r.inject(dropping)
	wantOnlyTheTaggedFieldToFail(t, must(r.cacheOn(backup, never).Latest(t.Context(), "v")).Schema)
}

func TestAFieldRuleDoesNotRunFromABackupWithoutTags(t *testing.T) {
	t.Parallel()
	r, backup := taggedRig(t), new(memoryBackup)
	backup.Save(registry.Fact{Name: "v1/v/latest", Value: []byte(`{"version":1,"id":1}`)})
	backup.Save(registry.Fact{Name: "v1/v/1/1", Value: []byte(`{"format":"AVRO",
		"schema":"{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"n\",\"type\":\"int\"},{\"name\":\"other\",\"type\":\"int\"}]}",
		"rule_set":{"domainRules":[{"name":"counts","doc":"","kind":"CONDITION","mode":"WRITE","type":"CEL_FIELD","expr":"value > 0","onFailure":"","disabled":false}],
		"encodingRules":null,"enableAt":""}}`)})
	r.inject(dropping)
	cache := r.cacheOn(backup, 10*time.Millisecond)
	wantRefused(t, must(cache.Latest(t.Context(), "v")), "counts")

	r.heal()
	testenv.Eventually(t, "the registry's tags arrive", func() bool {
		return errorOf(must(cache.Latest(t.Context(), "v")).Rules(nil)) == nil
	})
	wantOnlyTheTaggedFieldToFail(t, must(cache.Latest(t.Context(), "v")).Schema)
}

func TestEnableAt(t *testing.T) {
	t.Parallel()
	for place, want := range map[string]int{"ALL": 1, "GATEWAY": 1, "CLIENT": 1, "SERVER": 0, "NONE": 0} {
		version := withRuleSet(t, object{"enableAt": place, "domainRules": []object{rule("r", "CONDITION", "CEL", "WRITE", nil)}})
		if got := len(must(version.Rules(nil))); got != want {
			t.Errorf("%s: %d rules, want %d", place, got, want)
		}
	}
}

func TestInlineRulesAreRefused(t *testing.T) {
	t.Parallel()
	const header = `syntax = "proto3"; import "confluent/meta.proto"; `
	for format, c := range map[validate.Format]struct{ partName, part, whole string }{
		validate.Avro: {
			"Part", `{"type":"record","name":"Part","fields":[{"name":"n","type":"int","confluent:rules":[{"name":"inner","expr":"this > 0"}]}]}`,
			`{"type":"record","name":"Whole","doc":"confluent:rules","confluent:rules":[{"name":"outer"}],"fields":[{"name":"p","type":"Part"}]}`,
		},
		validate.JSONSchema: {
			"part.json", `{"type":"integer","confluent:rules":[{"name":"inner","expr":"this > 0"}]}`,
			`{"properties":{"p":{"$ref":"part.json"}},"confluent:rules":[{"name":"outer"}]}`,
		},
		validate.Protobuf: {
			"part.proto", header + `message Part { int32 n = 1 [(confluent.field_meta) = {doc: "d", rules: [{name: "inner", expr: "this > 0"}]}]; }`,
			header + `import "part.proto"; message Whole { option (confluent.message_meta) = {rules: [{name: "outer"}]}; Part rules = 1 [(confluent.field_meta).tags = "PII"]; }`,
		},
	} {
		t.Run(string(format), func(t *testing.T) {
			r := newRig(t)
			r.registerAs(format, "part", c.part)
			r.registerAs(format, "whole", c.whole, devregistry.Reference{Name: c.partName, Subject: "part", Version: 1})
			wantRefused(t, must(r.cache(never, ample).Latest(t.Context(), "whole")), "inner", "outer")
		})
	}
}
