package e2e

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func TestKeysArePartitionedAsOtherClientsDo(t *testing.T) {
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for partitioner, want := range map[string]func(key []byte) int{
		"murmur2": func(key []byte) int { return java.Partition(&kgo.Record{Key: key}, 3) },
		"crc32":   func(key []byte) int { return int(crc32.ChecksumIEEE(key) % 3) },
	} {
		t.Run(partitioner, func(t *testing.T) {
			g := startItems(t, "key: /sku, partitioner: "+partitioner)
			var body []string
			for i := range 60 {
				body = append(body, sku(i))
			}
			equal(t, "status", g.Post(records, lines(body...), ndjson).Status, 200)
			stored := g.Stored(g.Topic)
			equal(t, "records stored", len(stored), 60)
			for _, record := range stored {
				equal(t, "value", string(record.Value[validate.FrameBytes:]), fmt.Sprintf(`{"sku":"%s"}`, record.Key))
				equal(t, "partition of "+string(record.Key), int(record.Partition), want(record.Key))
			}
		})
	}
}

func TestEverySpellingOfARecordGetsTheSameKey(t *testing.T) {
	for _, test := range []struct {
		format validate.Format
		schema string
		bodies []string
	}{
		{validate.Avro, `{"type":"record","name":"R","fields":[{"name":"the_id","type":["string","null"],"default":"7"}]}`,
			[]string{`{"the_id":"7"}`, `{"the_id":{"string":"7"}}`, `{}`, `{"the_id":"\u0037"}`}},
		{validate.Avro, `{"type":"record","name":"R","fields":[{"name":"the_id","type":"long"}]}`, []string{`{"the_id":7}`, `{"the_id":7.0}`}},
		{validate.Protobuf, `syntax = "proto3"; message R { int64 the_id = 1; }`, []string{`{"the_id":7}`, `{"theId":"7"}`}},
	} {
		g := gatewaytest.Start(t, test.format, test.schema, "key: /the_id")
		equal(t, "status", g.Post(records, lines(test.bodies...), ndjson).Status, 200)
		g.Want(g.Post(records, string(g.Stored(g.Topic)[0].Value), binary), 200, "accepted")
		for _, record := range g.Stored(g.Topic) {
			equal(t, "key for "+test.schema, string(record.Key), "7")
		}
	}
}

func TestKeyIsDecidedByItsTypeAndNotByTheOtherFields(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"record","name":"R","fields":[
		{"name":"id","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},{"name":"note","type":"string"}]}`
	g := gatewaytest.Start(t, validate.Avro, schema, "key: /id")
	g.Want(g.Post(records, lines(`{"id":"5","note":"x"}`, `{"id":"5","note":"5 items"}`), ndjson), 200, "accepted accepted")
	for _, record := range g.Stored(g.Topic) {
		equal(t, "key", string(record.Key), "5.00")
	}
}

func TestKeyMayBeInADroppedField(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, `{"type":"record","name":"R","fields":[]}`, "key: /route, unknown_fields: drop")
	g.Want(g.Post(records, `{"route":"north"}`), 200, "accepted")
	equal(t, "key", string(g.Stored(g.Topic)[0].Key), "north")
}

func TestAvroBytesKeyAndValueHaveNoLength(t *testing.T) {
	b := newBackend(t)
	valueID := b.Register(b.Topic+"-value", validate.Avro, `"bytes"`)
	keyID := b.Register(b.Topic+"-key", validate.Avro, `{"type":"bytes","logicalType":"decimal","precision":4,"scale":1}`)
	g := b.Start("topics: [{name: TOPIC}]")
	g.Want(g.Post(records+"?key=1.5", `""`), 200, "accepted")
	g.Want(g.Post(records+"?key=1.5", framed(valueID, ""), binary), 200, "accepted")
	for _, record := range g.Stored(g.Topic) {
		equal(t, "key", string(record.Key), framed(keyID, "\x0f"))
		equal(t, "value", string(record.Value), framed(valueID, ""))
	}
}

func TestOneInstantInTwoOffsetsGetsOneKey(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"record","name":"R","fields":[{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	g := gatewaytest.Start(t, validate.Avro, schema, "key: /at")
	g.Want(g.Post(records, lines(`{"at":"2026-01-01T01:00:00+01:00"}`, `{"at":1767225600000}`), ndjson), 200, "accepted accepted")
	for _, record := range g.Stored(g.Topic) {
		equal(t, "key", string(record.Key), "2026-01-01T00:00:00Z")
	}
}

func TestRequestsKeyWinsAndAMissingOneIsAWarning(t *testing.T) {
	g := startItems(t, "key: /qty")
	given := g.Want(g.Post(records+"?key=mine", `{"sku":"a","qty":2}`), 200, "accepted").Reply.Results[0]
	missing := g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0]
	stored := g.Stored(g.Topic)
	equal(t, "given key", string(storedAt(t, stored, given).Key), "mine")
	equal(t, "missing key is null", storedAt(t, stored, missing).Key == nil, true)
	equal(t, "warning", missing.Warnings[0].Path, "/qty")
}

func TestKeySubject(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	keyID := b.Register(b.Topic+"-key", validate.Avro, `"long"`)
	g := b.Start("topics: [{name: TOPIC, key: /qty}]")

	result := g.Want(g.Post(records+"?key=21", good), 200, "accepted").Reply.Results[0]
	equal(t, "key schema id", result.KeySchemaID, keyID)
	g.Want(g.Post(batch, `{"records":[{"key":21,"value":`+good+`},{"value":{"sku":"a","qty":21}}]}`), 200, "accepted accepted")
	for _, record := range g.Stored(g.Topic) {
		equal(t, "key", string(record.Key), framed(keyID, "\x2a"))
	}

	violations := g.Want(g.Post(records+"?key=abc", bad), 422, "rejected").Reply.Results[0].Violations
	if len(violations) != 2 || violations[0].Part != "" || violations[1].Part != "key" || violations[1].Message != "the key must be an integer" {
		t.Errorf("want a fault in the value and one in the key, got %+v", violations)
	}
}
