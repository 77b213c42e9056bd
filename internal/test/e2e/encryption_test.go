package e2e

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	encryptRule = `{"name":"hide","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT","tags":["PII"]}`
	// cipherText is an itemAvro whose sku a serializer has encrypted.
	cipherText = "\x18Y2lwaGVyZWQ=\x02"
)

func (r *laxRegistry) putWithRule(number, id int, schema, rule string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions[number] = laxVersion{r.subject, number, id, schema, []byte(`{"domainRules":[` + rule + `]}`)}
}

func awaitRefusalOfJSON(t *testing.T, g *gatewaytest.Gateway, saying string) {
	t.Helper()
	testenv.Eventually(t, "JSON is refused, saying "+saying, func() bool {
		return strings.Contains(g.Post(records+"?dry_run=true", good).Reply.Detail, saying)
	})
	wantProblem(t, g.Post(records, good), 503, "schema-unusable", `rule "hide"`)
}

func TestAVersionThatEncryptsTakesOnlyWireFormat(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"reject", "dead_letter", "drop", "halt", "observe"} {
		t.Run(policy, func(t *testing.T) {
			b := newBackend(t)
			b.CreateTopic(b.Topic+".dlq", 1, nil)
			registerWithRules(t, b, encryptRule)
			g := b.Start("topics: [{name: TOPIC, on_invalid: " + policy + "}]")

			for _, response := range []gatewaytest.Response{
				g.Post(records, good), g.Post(records, bad), g.Post(records, "{"), g.Post(records, good, binary),
				g.Post(records+"?partial=true", lines(good, bad), ndjson),
			} {
				wantProblem(t, response, 503, "schema-unusable", `takes no JSON, because its rule "hide" encrypts fields`)
			}
			mixed := fmt.Sprintf(`{"records":[{"value":%q},{"value":%q}]}`, base64Of(framed(1, cipherText)), base64Of(good))
			equal(t, "a request with both", g.Post("/topics/TOPIC", mixed, "Content-Type: application/vnd.kafka.binary.v2+json").Status, 503)

			g.Want(g.Post(records, framed(1, cipherText), binary), 200, "accepted")
			wantPayloads(t, g, cipherText)
			equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
			equal(t, "the code of a record that ends early", g.Post(records+"?dry_run=true", framed(1, cipherText[:5]), binary).Reply.Results[0].Violations[0].Code, validate.CodeSyntax)
		})
	}
}

func TestAKeyVersionThatEncryptsTakesOnlyWireFormat(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	withLaxRegistry(t, b, "-key").putWithRule(1, 101, itemAvro, encryptRule)
	g := b.Start(deadLettering)
	wantProblem(t, g.Post(batch, `{"records":[{"key":`+good+`,"value":`+bad+`}]}`), 503, "schema-unusable", "Send each key in")
	equal(t, "an encrypted key", postSerialized(t, g, framed(101, cipherText), good).Code, 200)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}

func TestNoPlainVersionStandsInForABrokenOneThatEncrypts(t *testing.T) {
	b := newBackend(t)
	r, settings := withLaxRegistry(t, b, "-value"), quickRefresh("")
	r.put(1, 101, itemAvro)
	running := b.Start(settings)
	awaitSchemaID(t, 101, running)

	r.putWithRule(2, 102, nonsense, encryptRule)
	awaitRefusalOfJSON(t, running, "no older version stands in")
	awaitRefusalOfJSON(t, b.Start(settings), "no older version stands in")
	r.put(3, 103, nonsense)
	wantProblem(t, b.Start(settings).Post(records, good), 503, "schema-unusable", `rule "hide"`)
	awaitSchemaID(t, 101, b.Start(quickRefresh("skip_rules: [hide]")))

	// An older version that encrypts too writes nothing in the clear, so its producers go on.
	r.putWithRule(4, 104, itemAvro, encryptRule)
	r.putWithRule(5, 105, nonsense, encryptRule)
	started := b.Start(settings)
	started.Want(started.Post(records, framed(104, cipherText), binary), 200, "accepted")
	awaitRefusalOfJSON(t, started, "takes no JSON")
}

func TestAStoredVersionStandsInForABrokenOneThatEncryptsOnlyIfStaged(t *testing.T) {
	b := newBackend(t)
	r := withLaxRegistry(t, b, "-value")
	r.put(1, 101, itemAvro)
	staged := b.Start(quickRefresh("rollout: staged"))
	awaitSchemaID(t, 101, staged)
	r.putWithRule(2, 102, nonsense, encryptRule)
	awaitProblem(t, staged, "version 2")
	staged.Want(staged.Post(records, good), 200, "accepted")
	wantProblem(t, b.Start(quickRefresh("rollout: auto")).Post(records, good), 503, "schema-unusable", `rule "hide"`)
}

func TestACandidateThatEncryptsFailsJSONProducers(t *testing.T) {
	b := newBackend(t)
	r := withLaxRegistry(t, b, "-value")
	r.put(1, 101, itemAvro)
	g := b.Start(quickRefresh("rollout: staged"))
	awaitSchemaID(t, 101, g)
	r.putWithRule(2, 102, itemAvro, encryptRule)
	testenv.Eventually(t, "a shadow check names the rule", func() bool {
		g.Want(g.Post(records, good), 200, "accepted")
		return strings.Contains(g.Get(schemaRoute).Body, "encrypts fields")
	})
	equal(t, "the promotion", g.Post(schemaRoute+"/promote", "").Status, 409)
}

func TestSkippingAnEncryptionRuleIsLogged(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	registerWithRules(t, b, encryptRule)
	g := b.Start("topics: [{name: TOPIC, skip_rules: [hide]}]")
	g.Want(g.Post(records, lines(good, good), ndjson), 200, "accepted accepted")
	equal(t, "warnings", strings.Count(g.Log(), `level=WARN msg="skip_rules names a rule that encrypts fields`), 1)
}
