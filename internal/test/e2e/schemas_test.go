package e2e

import (
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestWireFormatIsCheckedInFull(t *testing.T) {
	b := newBackend(t)
	old := b.Register(b.Topic+"-value", validate.Avro, `{"type":"record","name":"Item","namespace":"shop","fields":[{"name":"sku","type":"string"}]}`)
	id := b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	foreign := b.Register("elsewhere-value", validate.Avro, `"string"`)
	g := b.Start("topics: [{name: TOPIC}]")

	for body, code := range map[string]validate.Code{
		framed(id, "\x02a"):         validate.CodeSyntax,
		framed(id, "\x02a\x02\x00"): validate.CodeSyntax,
		framed(id, "\x02\xff\x02"):  validate.CodeSyntax,
		framed(foreign, "\x02a"):    validate.CodeSchemaID,
		framed(9999, "\x02a\x02"):   validate.CodeSchemaID,
		good:                        validate.CodeSchemaID,
	} {
		equal(t, "code for "+body, g.Want(g.Post(records, body, binary), 422, "rejected").Reply.Results[0].Violations[0].Code, code)
	}
	for want, body := range map[int]string{id: framed(id, "\x02a\x02"), old: framed(old, "\x02a")} {
		result := g.Want(g.Post(records, body, binary), 200, "accepted").Reply.Results[0]
		equal(t, "schema id", result.SchemaID, want)
		equal(t, "stored value", string(storedAt(t, g.Stored(g.Topic), result).Value), body)
	}
	equal(t, "records stored", len(g.Stored(g.Topic)), 2)
}

func TestNewVersionIsLookedForBeforeARefusal(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startItems(t, "on_invalid: dead_letter")
	first := g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID
	second := g.Register(g.Topic+"-value", validate.JSONSchema, `{"required":["name"]}`)
	testenv.Eventually(t, "the new version is found, long before a refresh is due", func() bool {
		return g.Post(records+"?dry_run=true", `{"name":"n"}`).Status == 200
	})
	equal(t, "active id", g.Want(g.Post(records, `{"name":"n"}`), 200, "accepted").Reply.Results[0].SchemaID, second)
	equal(t, "id of version 1", g.Want(g.Post(records+"?version=1", good), 200, "accepted").Reply.Results[0].SchemaID, first)
}

func TestSubjectStrategies(t *testing.T) {
	b := newBackend(t)
	byRecord := b.Register("shop.Item", validate.Avro, itemAvro)
	byBoth := b.Register(b.Topic+"-shop.Note", validate.Protobuf, itemProto)
	b.Register("anything-value", validate.JSONSchema, `{}`)

	g := b.Start("topics: [{name: TOPIC, subject_strategy: record}]")
	equal(t, "id", g.Want(g.Post(records+"?record=shop.Item", good), 200, "accepted").Reply.Results[0].SchemaID, byRecord)
	wantProblem(t, g.Post(records, good), 400, "bad-request", "?record=")
	wantProblem(t, g.Post(records+"?record=shop.Absent", good), 400, "unknown-schema", "shop.Absent")
	wantProblem(t, g.Post(records+"?record=anything-value", bad), 400, "unknown-schema", "does not describe")

	g = b.Start("topics: [{name: TOPIC, subject_strategy: topic_record}]")
	result := g.Want(g.Post(records+"?record=shop.Note", `{"text":"a"}`), 200, "accepted").Reply.Results[0]
	equal(t, "value", string(storedAt(t, g.Stored(g.Topic), result).Value), framed(byBoth, "\x02\x02\x0a\x01a"))
	wantProblem(t, g.Post(records+"?record=shop.Item", good), 400, "unknown-schema", "shop.Item")
}

func TestReferencesResolveThroughTheRegistry(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	for _, test := range []struct {
		format            validate.Format
		name, used, users string
	}{
		{validate.Avro, "shop.Item", itemAvro, `{"type":"record","name":"Cart","fields":[{"name":"item","type":"shop.Item"}]}`},
		{validate.JSONSchema, "item.json", itemJSON, `{"properties":{"item":{"$ref":"item.json"}}}`},
		{validate.Protobuf, "shop/item.proto", itemProto, `syntax = "proto3"; import "shop/item.proto"; message Cart { shop.Item item = 1; }`},
	} {
		t.Run(string(test.format), func(t *testing.T) {
			b := newBackend(t)
			b.Register("item", test.format, test.used)
			b.Register(b.Topic+"-value", test.format, test.users, devregistry.Reference{Name: test.name, Subject: "item", Version: 1})
			g := b.Start("topics: [{name: TOPIC}]")
			response := g.Want(g.Post(records+"?partial=true", lines(`{"item":`+good+`}`, `{"item":`+bad+`}`), ndjson), 207, "accepted rejected")
			equal(t, "path", response.Reply.Results[1].Violations[0].Path, "/item/sku")
		})
	}
}

func TestFramingNoneWritesPlainJSON(t *testing.T) {
	g := startItems(t, "framing: none")
	id := g.Want(g.Post(records, `{ "sku": "a" }`), 200, "accepted").Reply.Results[0].SchemaID
	g.Want(g.Post(records, framed(id, good), binary), 200, "accepted")
	for _, record := range g.Stored(g.Topic) {
		equal(t, "value", string(record.Value), good)
	}
}

func TestLenientSettings(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, itemAvro, "unknown_fields: drop")
	result := g.Want(g.Post(records, `{"sku":"a","extra":1}`, "Prefer: return=minimal"), 200, "accepted").Reply.Results[0]
	equal(t, "warning", result.Warnings[0].Path, "/extra")
	wantPayloads(t, g, "\x02a\x02")

	g = gatewaytest.Start(t, validate.JSONSchema, `{"format":"date"}`, "formats: ignore")
	g.Want(g.Post(records, `"someday"`), 200, "accepted")
}

// registerWithRules goes through HTTP, as a team's tooling would.
func registerWithRules(t *testing.T, b *gatewaytest.Backend, rules string) {
	t.Helper()
	registerContract(t, b, itemAvro, `"ruleSet":{"domainRules":[`+rules+`]}`)
}

func TestRulesFromTheConfigAndTheRegistry(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	registerWithRules(t, b, `{"name":"few","kind":"CONDITION","mode":"WRITE","type":"CEL","expr":"message.qty < 10"},
		{"name":"secret","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT","tags":["PII"]}`)
	g := b.Start(`topics: [{name: TOPIC, skip_rules: [secret], rules: [{name: named, expr: "message.sku != ''", message: sku must not be empty}]}]`)

	id := g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID
	for _, response := range []gatewaytest.Response{g.Post(records, `{"sku":"","qty":10}`), g.Post(records, framed(id, "\x00\x14"), binary)} {
		violations := g.Want(response, 422, "rejected").Reply.Results[0].Violations
		if len(violations) != 2 || violations[0].Rule != "few" || violations[1].Message != "sku must not be empty" || violations[1].Stage != validate.StageRule {
			t.Errorf("want both rules to fail, got %+v", violations)
		}
	}
}

func TestUnusableSchemaIs503AndNeverADeadLetter(t *testing.T) {
	for cause, test := range map[string]struct{ registryRule, settings string }{
		"not registered": {"-", ""},
		"framing: none":  {"", "framing: none"},
		"typo":           {"", `rules: [{name: typo, expr: "message.qyt > 0"}]`},
		"secret":         {`{"name":"secret","kind":"TRANSFORM","mode":"WRITE","type":"ENCRYPT"}`, ""},
	} {
		t.Run(cause, func(t *testing.T) {
			b := newBackend(t)
			if test.registryRule != "-" {
				registerWithRules(t, b, test.registryRule)
			}
			g := b.Start("topics: [{name: TOPIC, on_invalid: dead_letter, " + test.settings + "}]")
			response := g.Post(records, lines(good, bad), ndjson)
			wantProblem(t, response, 503, "schema-unusable", cause)
			wantProblem(t, response, 503, "schema-unusable", g.Topic+"-value")
			wantPayloads(t, g)
			equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
		})
	}
}
