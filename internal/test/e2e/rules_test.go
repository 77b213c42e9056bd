package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

// registerContract registers a schema under the topic's value subject, with more members of the request.
func registerContract(t *testing.T, b *gatewaytest.Backend, schema, members string) {
	t.Helper()
	postVersion(t, b, `{"schema":`+strconv.Quote(schema)+`,`+members+`}`)
}

// postVersion sends the registry a request to register a version of the topic's value subject.
func postVersion(t *testing.T, b *gatewaytest.Backend, body string) {
	t.Helper()
	response, err := http.Post(b.Registry.URL()+"/subjects/"+b.Topic+"-value/versions", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	equal(t, "the registry's status", response.StatusCode, 200)
}

func TestARegistryRuleThatFindsANullIsLoggedOnce(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	registerContract(t, b, `{"type":"object","properties":{"note":{"type":["string","null"]},"id":{"type":"string"}}}`,
		`"schemaType":"JSON","ruleSet":{"domainRules":[
		{"name":"noted","kind":"CONDITION","mode":"WRITE","type":"CEL","expr":"has(message.note)"},
		{"name":"named","kind":"CONDITION","mode":"WRITE","type":"CEL","expr":"!has(message.id)"}]}`)
	g := b.Start(`topics: [{name: TOPIC, rules: [{name: own, expr: "!has(message.note)"}]}]`)
	for range 2 {
		g.Want(g.Post(records, `{"note":null}`), 200, "accepted")
	}
	equal(t, "warnings", strings.Count(g.Log(), `level=WARN msg="a registry rule applies has()`), 1)
	equal(t, "the rule is named", strings.Contains(g.Log(), "rule=noted"), true)
}

func TestAFieldRuleDoesNotJudgeWhatASerializerEncryptedAfterIt(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	contract := `"metadata":{"tags":{"**.sku":["PII"]}},"ruleSet":{"domainRules":[
		{"name":"short","kind":"CONDITION","mode":"WRITE","type":"CEL_FIELD","expr":"typeName == 'STRING' ; size(value) < 5"},` + encryptRule + `]}`
	b := newBackend(t)
	registerContract(t, b, itemAvro, contract)
	g := b.Start("topics: [{name: TOPIC}]")
	g.Want(g.Post(records, framed(1, cipherText), binary), 200, "accepted")

	plaintext := b.Start("topics: [{name: TOPIC, on_invalid: reject, skip_rules: [hide]}]")
	plaintext.Want(plaintext.Post(records, good), 200, "accepted")
	equal(t, "the path", plaintext.Post(records, `{"sku":"too long"}`).Reply.Results[0].Violations[0].Path, "/sku")
}

func TestARuleThatReadsCiphertextPassesAndTheOthersRun(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	rule := func(name, expr string) string {
		return `{"name":"` + name + `","kind":"CONDITION","mode":"WRITE","type":"CEL","expr":"` + expr + `"}`
	}
	b := newBackend(t)
	registerContract(t, b, itemAvro, `"metadata":{"tags":{"shop.Item.sku":["PII"]}},"ruleSet":{"domainRules":[`+strings.Join([]string{
		rule("short", "size(message.sku) < 5"), rule("plain", "message['sku'].matches('^[a-z]+$')"), rule("few", "message.qty < 10"),
		encryptRule, rule("ciphered", "message.sku.endsWith('=')"),
	}, ",")+`]}`)
	g := b.Start("topics: [{name: TOPIC}]")
	g.Want(g.Post(records, framed(1, cipherText), binary), 200, "accepted")
	var broken []string
	for _, violation := range g.Post(records, framed(1, "\x0cY2lwaG\x14"), binary).Reply.Results[0].Violations {
		broken = append(broken, violation.Rule)
	}
	equal(t, "the broken rules", strings.Join(broken, " "), "few ciphered")
}
