package reject

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"schemagate/validate"
)

// headersOf takes names and values in turn.
func headersOf(pairs ...string) (headers []Header) {
	for pair := range slices.Chunk(pairs, 2) {
		headers = append(headers, Header{Key: pair[0], Value: []byte(pair[1])})
	}
	return headers
}

// pinned holds dead letters as the first release wrote them. Every later one must read them: add, never edit.
var pinned = []struct {
	headers []Header
	letter  DeadLetter
}{
	{
		headersOf(
			"gateway.format", "1", "gateway.topic", "orders", "gateway.producer", "checkout", "gateway.time", "2026-03-14T09:26:53.589Z",
			"gateway.severity", "error", "gateway.stage", "schema", "gateway.content_type", "application/json",
			"gateway.key_content_type", "text/plain", "gateway.subject", "shop.Order", "gateway.schema_id", "7",
			"gateway.violations", `[{"stage":"schema","path":"/total","code":"required","message":"total is required"}]`,
			"gateway.record", "shop.Order", "gateway.partition", "0", "gateway.timestamp", "2026-03-14T09:00:00.000Z", "gateway.decimals", "bytes",
			"__connect.errors.topic", "orders", "__connect.errors.connector.name", "schemagate", "__connect.errors.stage", "VALUE_CONVERTER",
			"__connect.errors.exception.class.name", "org.apache.kafka.connect.errors.DataException",
			"__connect.errors.exception.message", "total is required"),
		DeadLetter{
			Topic: "orders", Producer: "checkout", Time: time.Date(2026, 3, 14, 9, 26, 53, 589e6, time.UTC),
			ContentType: "application/json", KeyContentType: "text/plain", Subject: "shop.Order", SchemaID: 7,
			Violations: []validate.Violation{{Stage: "schema", Path: "/total", Code: "required", Message: "total is required"}},
			RecordName: "shop.Order", Partition: new(0), Timestamp: time.Date(2026, 3, 14, 9, 0, 0, 0, time.UTC), DecimalStringsAreBytes: true,
		},
	},
	{
		headersOf(
			"gateway.format", "1", "gateway.topic", "orders", "gateway.producer", "biller", "gateway.time", "2026-03-14T09:26:53.000Z",
			"gateway.severity", "error", "gateway.stage", "consumer",
			"gateway.violations", `[{"stage":"consumer","path":"","code":"constraint","message":"no customer"}]`,
			"gateway.group", "billing", "__connect.errors.topic", "orders.retry.billing", "__connect.errors.partition", "2",
			"__connect.errors.offset", "41", "__connect.errors.connector.name", "billing", "__connect.errors.stage", "TASK_PUT",
			"__connect.errors.exception.class.name", "NotFound", "__connect.errors.exception.message", "no customer"),
		DeadLetter{
			Topic: "orders", Producer: "biller", Time: time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC),
			Violations: consumerFault("no customer", false), Consumed: &Consumed{"billing", "orders.retry.billing", 2, 41, "NotFound"},
		},
	},
}

func TestPinnedDeadLettersAreReadAndWritten(t *testing.T) {
	before := headersOf("trace", "t", "gateway.format", "9", "gateway.topic", "other", "__connect.errors.offset", "5")
	for _, sample := range pinned {
		letter, writer, own := ReadDeadLetter(slices.Concat(before, sample.headers, headersOf("gateway.added_later", "x")))
		if !reflect.DeepEqual(letter, sample.letter) || writer != WriterGateway || own != len(before) {
			t.Errorf("read %+v by %s with %d own headers, want %+v", letter, writer, own, sample.letter)
		}
		if written := sample.letter.AppendHeaders(nil); !reflect.DeepEqual(written, sample.headers) {
			t.Errorf("wrote %s, want %s", written, sample.headers)
		}
	}
	if id := pinned[0].letter.ID(2, 17); id != "mmq4g51x-2-17" {
		t.Errorf("the id is %s", id)
	}
}

func TestOtherWritersAreRead(t *testing.T) {
	for _, test := range []struct {
		headers []Header
		writer  Writer
		want    DeadLetter
	}{
		{
			headersOf("__connect.errors.topic", "orders", "__connect.errors.partition", "1", "__connect.errors.offset", "9",
				"__connect.errors.connector.name", "s3", "__connect.errors.stage", "KEY_CONVERTER", "__connect.errors.exception.class.name", "DataException"),
			WriterConnect,
			DeadLetter{Topic: "orders", Producer: "s3", Violations: consumerFault("DataException", true), Consumed: &Consumed{"s3", "orders", 1, 9, "DataException"}},
		},
		{
			headersOf("kafka_dlt-original-topic", "orders", "kafka_dlt-original-partition", "\x00\x00\x00\x03",
				"kafka_dlt-original-offset", "\x00\x00\x00\x00\x00\x00\x01\x00", "kafka_dlt-original-consumer-group", "g",
				"kafka_dlt-original-topic", "orders-retry-0", "kafka_dlt-original-partition", "\x00\x00\x00\x00",
				"kafka_dlt-exception-fqcn", "Wrapper", "kafka_dlt-exception-cause-fqcn", "Cause", "kafka_dlt-exception-message", "failed"),
			WriterSpring,
			DeadLetter{Topic: "orders", Producer: "g", Violations: consumerFault("failed", false), Consumed: &Consumed{"g", "orders", 3, 256, "Cause"}},
		},
		{
			append(headersOf("gateway.format", "2"), pinned[0].headers[1:]...), // a later release's: listed, and never replayed wrongly
			WriterConnect,
			DeadLetter{Topic: "orders", Producer: "schemagate", Violations: consumerFault("total is required", false)},
		},
		{headersOf("gateway.format", "1"), WriterUnknown, DeadLetter{Violations: consumerFault("", false)}},
	} {
		if letter, writer, own := ReadDeadLetter(test.headers); !reflect.DeepEqual(letter, test.want) || writer != test.writer || own != len(test.headers) {
			t.Errorf("read %+v by %s, want %+v by %s", letter, writer, test.want, test.writer)
		}
	}
}

func FuzzDamagedHeaderStillGivesACause(f *testing.F) {
	for i := range 20 {
		f.Add(uint8(i), []byte("[]"))
	}
	f.Fuzz(func(t *testing.T, which uint8, value []byte) {
		for _, sample := range pinned {
			headers := slices.Clone(sample.headers)
			headers[int(which)%len(headers)].Value = value
			if letter, _, own := ReadDeadLetter(headers); len(letter.Violations) == 0 || own > len(headers) {
				t.Errorf("read %+v with %d own headers", letter, own)
			}
		}
	})
}
