package e2e

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"schemagate/validate"
)

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text)) // a bytes.Buffer takes everything
	writer.Close()
	return out.String()
}

func zstdCompressed(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func skuOfSize(size int) string {
	return `{"sku":"` + strings.Repeat("x", size-len(`{"sku":""}`)) + `"}`
}

func TestCompressedBodies(t *testing.T) {
	g := startItems(t, "")
	g.Want(g.Post(records+"?key=k", gzipped(sku(1)), "Content-Encoding: GZIP"), 200, "accepted")
	g.Want(g.Post(records+"?key=k", zstdCompressed(lines(sku(2), sku(3))), ndjson, "Content-Encoding: zstd"), 200, "accepted accepted")

	many := strings.Repeat(good+"\n", 1000)
	for encoding, whole := range map[string]string{"gzip": gzipped(many), "zstd": zstdCompressed(many)} {
		wantProblem(t, g.Post(records, whole[:len(whole)-3], ndjson, "Content-Encoding: "+encoding), 400, "bad-request", "read whole")
	}
	wantPayloads(t, g, sku(1), sku(2), sku(3))
}

func TestSizesAndCountsPastTheirLimitsAre413UnderEveryPolicy(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Avro, `{"type":"record","name":"R","fields":[
		{"name":"sku","type":"string"},{"name":"pad","type":"string","default":"`+strings.Repeat("p", 700)+`"}]}`)
	g := b.Start(`{limits: {record_bytes: 1000, body_bytes: 5000, records: 20}, topics: [{name: TOPIC, on_invalid: dead_letter}]}`)

	blank := good + strings.Repeat("\n", 5000)
	for _, test := range []struct {
		query, body, header, saying string
	}{
		{"", lines(bad, skuOfSize(1001)), ndjson, "record 1 is 1001 bytes"},
		{"?key=kk", skuOfSize(999), ndjson, "limits.record_bytes"},
		{"", skuOfSize(990), "Kafka-Header-Name: some value", "limits.record_bytes"},
		{"", lines(bad, skuOfSize(400)), ndjson, "once encoded, record 1"},
		{"", strings.Repeat(good+"\n", 20), ndjson, "twice limits.body_bytes"},
		{"", strings.Repeat(bad+"\n", 21), ndjson, "limits.records"},
		{"", blank, ndjson, "limits.body_bytes"},
		{"", gzipped(blank), "Content-Encoding: gzip", "limits.body_bytes"},
		{"", zstdCompressed(blank), "Content-Encoding: zstd", "limits.body_bytes"},
	} {
		wantProblem(t, g.Post(records+test.query, test.body, test.header), 413, "too-large", test.saying)
	}
	wantPayloads(t, g)
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
}

func TestRecordsAtTheDefaultLimitsFitKafkaAndTheDeadLetterTopic(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	g.Want(g.Post(records, skuOfSize(1_000_000-validate.FrameBytes)), 200, "accepted")

	// Long, escaped field names make the violations as large as they can be.
	fields := `{"sku":"a"`
	for i := range 60 {
		fields += `,"` + strings.Repeat(`\u0001`, 2000+i) + `":1`
	}
	largest := fields + strings.Repeat(" ", 1_000_000-len(fields)-1) + "}"
	result := g.Want(g.Post(records, largest), 202, "dead_lettered").Reply.Results[0]
	equal(t, "violations listed", len(result.Violations), 50)
	equal(t, "more_violations", result.More, true)
	equal(t, "dead letter's size", len(g.Stored(g.Topic + ".dlq")[0].Value), 1_000_000)

	response := g.Post(records, strings.Repeat(good+"\n"+bad+"\n", 5000), ndjson, "Prefer: return=minimal")
	equal(t, "accepted", response.Reply.Counts["accepted"], 5000)
	equal(t, "dead letters stored", len(g.Stored(g.Topic+".dlq")), 5001)
}

func TestOtherLimitsMakeARecordInvalid(t *testing.T) {
	g := startItems(t, "")
	response := g.Post(records+"?split=true", "["+strings.Repeat("[", 129)+strings.Repeat("]", 129)+`,{"qty":1e401},{"qty":`+strings.Repeat("9", 401)+"}]")
	for _, result := range g.Want(response, 422, "rejected rejected rejected").Reply.Results {
		equal(t, "code", result.Violations[0].Code, validate.CodeLimit)
	}
}

func TestKafkasOwnRefusalsAreNotRetriable(t *testing.T) {
	b := newBackend(t)
	b.CreateTopic(b.Topic+"-small", 1, map[string]*string{"max.message.bytes": new("2000")})
	b.Register(b.Topic+"-small-value", validate.JSONSchema, itemJSON)
	g := b.Start("topics: [{name: TOPIC-small}]")
	response := g.Want(g.Post("/v1/topics/TOPIC-small/records", skuOfSize(3000)), 413, "failed")
	equal(t, "retriable", response.Reply.Retriable, false)
	g.Want(g.Post("/v1/topics/TOPIC-small/records", good), 200, "accepted")
}
