package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/contract"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

// guidHeader returns how a serializer names a version by its GUID.
func guidHeader(t *testing.T, b *gatewaytest.Backend, subject string, number int) string {
	t.Helper()
	response, err := http.Get(fmt.Sprintf("%s/subjects/%s/versions/%d", b.Registry.URL(), subject, number))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var version struct{ GUID string }
	if err := json.NewDecoder(response.Body).Decode(&version); err != nil {
		t.Fatal(err)
	}
	guid, err := hex.DecodeString(strings.ReplaceAll(version.GUID, "-", ""))
	if err != nil {
		t.Fatal(err)
	}
	return "\x01" + string(guid)
}

// proxyAnswer is what REST Proxy's v3 route says of one record.
type proxyAnswer struct {
	Code       int `json:"error_code"`
	Message    string
	DeadLetter string `json:"dead_letter"`
	Violations []validate.Violation
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// postSerialized sends bytes to partition 0 through REST Proxy's v3 route. An
// empty key is left out. Headers are names and values in turn.
func postSerialized(t *testing.T, g *gatewaytest.Gateway, key, value string, headers ...string) proxyAnswer {
	t.Helper()
	var list []string
	for pair := range slices.Chunk(headers, 2) {
		list = append(list, fmt.Sprintf(`{"name":%q,"value":%q}`, pair[0], base64Of(pair[1])))
	}
	body := fmt.Sprintf(`{"partition_id":0,"headers":[%s],"value":{"type":"BINARY","data":%q}`, strings.Join(list, ","), base64Of(value))
	if key != "" {
		body += fmt.Sprintf(`,"key":{"type":"BINARY","data":%q}`, base64Of(key))
	}
	return bodyOf[proxyAnswer](t, g.Post("/v3/clusters/c/topics/TOPIC/records", body+"}", "Content-Type: application/json"), 200)
}

func spell(record *kgo.Record) string {
	text := fmt.Sprintf("%q %q", record.Key, record.Value)
	for _, header := range record.Headers {
		if header.Key != "gateway.id" {
			text += fmt.Sprintf(" %s=%q", header.Key, header.Value)
		}
	}
	return text
}

func TestASchemaHeaderIsHonouredLikeThePrefix(t *testing.T) {
	for format, test := range map[validate.Format]struct{ old, schema, indexes, valid, invalid, decoded string }{
		validate.Avro:       {strings.Replace(itemAvro, `"default":1`, `"default":2`, 1), itemAvro, "", "\x02a\x02", "\x02a", `{"sku":"a","qty":1}`},
		validate.JSONSchema: {`{"properties":{"sku":{"type":"string"}}}`, itemJSON, "", good, bad, good},
		validate.Protobuf:   {itemProto + " message Old {}", itemProto, "\x02\x02", "\x0a\x01a", "\x0a\x05a", `{"text":"a"}`},
	} {
		t.Run(string(format), func(t *testing.T) {
			b := newBackend(t)
			subject := b.Topic + "-value"
			old, id := b.Register(subject, format, test.old), b.Register(subject, format, test.schema)
			foreign := b.Register("elsewhere-value", validate.Avro, `"string"`)
			g := b.Start("topics: [{name: TOPIC}]")

			var want []string
			for _, name := range []string{framed(id, ""), framed(old, ""), guidHeader(t, b, subject, 1), guidHeader(t, b, subject, 2)} {
				name += test.indexes
				equal(t, "in a header", postSerialized(t, g, "", test.valid, contract.ValueHeader, name).Code, 200)
				equal(t, "in a prefix", postSerialized(t, g, "", name+test.valid).Code, 200)
				equal(t, "an invalid value", postSerialized(t, g, "", test.invalid, contract.ValueHeader, name).Code, 400)
				want = append(want, fmt.Sprintf(`"" %q __value_schema_id=%q`, test.valid, name), fmt.Sprintf(`"" %q`, name+test.valid))
			}
			// The header decides, even over a correct prefix.
			for _, name := range []string{framed(foreign, ""), guidHeader(t, b, "elsewhere-value", 1), "\x01" + strings.Repeat("g", 16), "", "7", framed(id, test.indexes+"\x00")} {
				answer := postSerialized(t, g, "", framed(id, test.indexes+test.valid), contract.ValueHeader, name)
				if len(answer.Violations) != 1 || answer.Violations[0].Code != validate.CodeSchemaID {
					t.Errorf("with header %q, got %+v", name, answer)
				}
			}

			var stored []string
			for _, record := range g.Stored(g.Topic) {
				stored = append(stored, spell(record))
			}
			equal(t, "the topic", lines(stored...), lines(want...))
			values, _ := readValues(t, g, records+"?last=100")
			equal(t, "the values read back", strings.Join(values, ""), strings.Repeat(test.decoded, len(want)))

			proposal, _ := json.Marshal(map[string]string{"schemaType": string(format), "schema": test.schema})
			check := bodyOf[struct{ Sampled, Unreadable int }](t, g.Post("/v1/topics/TOPIC/schema/check", string(proposal)), 200)
			equal(t, "records that schema check read, and could not", fmt.Sprint(check), fmt.Sprintf("{%d 0}", len(want)))
		})
	}
}

func TestAKeysSchemaHeaderIsChecked(t *testing.T) {
	b := newBackend(t)
	value := framed(b.Register(b.Topic+"-value", validate.Avro, itemAvro), "\x02a\x02")
	elsewhere := framed(b.Register("elsewhere-key", validate.Avro, `"long"`), "")
	refused := postSerialized(t, b.Start("topics: [{name: TOPIC}]"), "\x02", value, contract.KeyHeader, elsewhere)
	equal(t, "without a key subject", refused.Violations[0].Part+" "+string(refused.Violations[0].Code), "key schema_id")

	b.Register(b.Topic+"-key", validate.Avro, `"string"`)
	g, name := b.Start("topics: [{name: TOPIC}]"), guidHeader(t, b, b.Topic+"-key", 1)
	equal(t, "a foreign id", postSerialized(t, g, "\x02", value, contract.KeyHeader, elsewhere).Code, 400)
	equal(t, "a key that ends early", postSerialized(t, g, "\x04k", value, contract.KeyHeader, name).Code, 400)
	equal(t, "a good key", postSerialized(t, g, "\x02k", value, contract.KeyHeader, name).Code, 200)
	page := bodyOf[struct{ Records []struct{ Key string } }](t, g.Get(records), 200)
	equal(t, "the keys read back", fmt.Sprint(page.Records), "[{k}]")
}

func TestASchemaHeaderIsRefusedTwiceOverOrBesideJSON(t *testing.T) {
	b := withQueue(t, 1)
	g, name := b.Start(deadLettering), guidHeader(t, b, b.Topic+"-value", 1)
	twice := postSerialized(t, g, "", good, contract.ValueHeader, name, contract.ValueHeader, name)
	keyless := postSerialized(t, g, "", name+good, contract.KeyHeader, name)
	if twice.Code != 400 || !strings.Contains(twice.Message, "twice") || keyless.Code != 400 || !strings.Contains(keyless.Message, contract.KeyHeader) {
		t.Errorf("got %+v and %+v", twice, keyless)
	}
	wantProblem(t, g.Post(batch, `{"records":[{"value":`+good+`},{"value":`+good+`,"headers":{"__value_schema_id":"\u0000\u0000\u0000\u0000\u0001"}}]}`),
		400, "reserved-header", "record 1 has JSON")
	for _, reserved := range []string{"__connect.errors.topic", "__rule.name"} {
		wantProblem(t, g.Post(records, good, "Kafka-Header-"+reserved+": x"), 400, "reserved-header", reserved)
	}
	wantPayloads(t, g)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}

func TestSpringsHeadersPassAndSurviveAReplay(t *testing.T) {
	g := withQueue(t, 1).Start(deadLettering)
	g.Want(g.Post(batch, `{"records":[{"value":`+good+`,"headers":{"__TypeId__":"shop.Item","__own":"x"}}]}`), 200, "accepted")
	sendRenamed(t, g, 0, 1, "Kafka-Header-__TypeId__: shop.Item", "Kafka-Header-__Own: x")
	g.Want(g.Post(replayRoute, renameAll), 200, "replayed")
	stored := g.Stored(g.Topic)
	equal(t, "records", len(stored), 2)
	for _, record := range stored {
		headers := backendtest.Headers(record)
		equal(t, "headers", headers["__TypeId__"]+" "+headers["__own"], "shop.Item x")
	}
}

func TestAReplayKeepsASchemaHeaderUnlessItEncodesAnew(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	b.Register(b.Topic+"-key", validate.Avro, `"string"`)
	keyName, valueName := guidHeader(t, b, b.Topic+"-key", 1), guidHeader(t, b, b.Topic+"-value", 1)
	headers := []string{contract.KeyHeader, keyName, contract.ValueHeader, valueName}
	g := b.Start(`topics: [{name: TOPIC, on_invalid: dead_letter, rules: [{name: few, expr: "message.qty < 2"}]}]`)
	kept, patched := postSerialized(t, g, "\x02k", "\x02a\x04", headers...), postSerialized(t, g, "\x02k", "\x02b\x04", headers...)
	if page := fetch(t, g, "/console/topics/"+g.Topic+"/dead-letters/"+kept.DeadLetter, "Gateway-Producer: p").Body; !strings.Contains(page, "sku") {
		t.Errorf("the console does not decode the letter: %s", page)
	}

	g = b.Start(deadLettering)
	g.Want(g.Post(replayRoute, byIDs("", kept.DeadLetter)), 200, "replayed")
	g.Want(g.Post(replayRoute, byIDs(`"patch":[{"op":"replace","path":"/qty","value":1}]`, patched.DeadLetter)), 200, "replayed")
	stored := g.Stored(g.Topic)
	asSent := fmt.Sprintf(`"\x02k" "\x02a\x04" __key_schema_id=%q __value_schema_id=%q`, keyName, valueName)
	equal(t, "the unchanged record", spell(stored[0]), asSent)
	equal(t, "the patched record", spell(stored[1]), fmt.Sprintf(`"\x02k" %q __key_schema_id=%q`, framed(id, "\x02b\x02"), keyName))

	// Consumers read the last of two headers, and so does the replay of an errant record.
	errant := produceDirectly(t, b, b.Topic, []byte("\x02k"), []byte("\x02a\x04"), contract.KeyHeader, keyName, contract.ValueHeader, framed(9999, ""), contract.ValueHeader, valueName)
	g.Want(g.Post(replayRoute, byIDs("", reportErrant(t, g, "TOPIC", "g", errant.Partition, errant.Offset))), 200, "replayed")
	equal(t, "the errant record", spell(g.Stored(g.Topic + ".retry.g")[0]), asSent)
}

func TestAReplayPatchesByThePrefixIfTheSchemaHeaderNamesNoSchema(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	g := b.Start(deadLettering)
	letter := postSerialized(t, g, "", framed(id, "\x02a\x04"), contract.ValueHeader, "7").DeadLetter
	g.Want(g.Post(replayRoute, byIDs(`"patch":[{"op":"replace","path":"/qty","value":1}]`, letter)), 200, "replayed")
	equal(t, "the patched record", spell(g.Stored(g.Topic)[0]), fmt.Sprintf(`"" %q`, framed(id, "\x02a\x02")))
}
