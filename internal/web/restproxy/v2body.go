package restproxy

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract"
	"schemagate/internal/files/split"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// v2Format reads the format from a Content-Type. A type that names none means
// binary. v1's bodies are the same as v2's, and Karapace still takes them.
func v2Format(mediaType string) (format, error) {
	switch mediaType {
	case "", "application/json", "application/octet-stream", "application/vnd.kafka+json",
		"application/vnd.kafka.v1+json", "application/vnd.kafka.v2+json":
		return formatBinary, nil
	}
	rest, isKafka := strings.CutPrefix(mediaType, "application/vnd.kafka.")
	name, version, _ := strings.Cut(rest, ".")
	if f := format(strings.ToUpper(name)); isKafka && (version == "v2+json" || version == "v1+json") &&
		(f == formatBinary || f == formatJSON || schemaLanguages[f] != "") {
		return f, nil
	}
	return "", problem.UnsupportedMedia.New("Content-Type %.80q is not supported here: use application/vnd.kafka.json.v2+json, "+
		"or the same with avro, jsonschema, protobuf or binary in place of the first json", mediaType)
}

// v2Body is a v2 produce request. Its records may point into the body's bytes.
type v2Body struct {
	format     format
	key, value namedSchema
	*ingest.List
}

var (
	v2BodyFields   = []string{"records", "key_schema", "key_schema_id", "value_schema", "value_schema_id"}
	v2RecordFields = []string{"key", "value", "partition", "headers"}
)

// parseV2 adds the body's records to an empty list.
func parseV2(body []byte, f format, list *ingest.List) (*v2Body, error) {
	defer list.Headers.Memory.EndTurn()
	parsed, walker := &v2Body{format: f, value: namedSchema{avroJSON: f == formatAvro}, List: list}, split.NewWalker(body)
	list.Confirm = func() error { return web.BadBody(walker.Confirm(), "") }
	err := readObject(walker, "the body", v2BodyFields, func(name string) error {
		if name == "records" {
			return walker.Array("records", func() error { return parsed.readRecord(walker) })
		}
		return readField(walker, "the body", name, parsed.setSchema)
	})
	if err == nil {
		err = walker.End()
	}
	if err != nil {
		return nil, web.BadBody(err, "")
	}
	if len(parsed.Records) == 0 {
		return nil, unprocessable.New(`records may not be empty: the body must be {"records":[{"value":…}]}`)
	}
	parsed.dropUnusedKeySchema()
	return parsed, nil
}

func (b *v2Body) setSchema(name string, value jsontext.Value) (err error) {
	part := &b.value
	if strings.HasPrefix(name, "key") {
		part = &b.key
	}
	if strings.HasSuffix(name, "_id") {
		part.ID, err = integer(value)
	} else if part.Text, err = text(value); part.Text != "" {
		part.Format = schemaLanguages[b.format]
	}
	return err
}

func (b *v2Body) readRecord(walker *split.Walker) error {
	var record contract.Record
	place := split.RecordPlace(len(b.Records))
	err := readObject(walker, place, v2RecordFields, func(name string) error {
		read := walker.Value
		switch name {
		case "headers":
			return readHeaders(walker, &record)
		case "value":
			read = walker.Record
		}
		value, err := read()
		if err != nil {
			return err
		}
		return inField(place, name, b.setField(&record, name, value))
	})
	if err != nil {
		return err
	}
	if err := b.Headers.Add(len(record.Headers)); err != nil {
		return err
	}
	markSerialized(&record, b.format, b.format)
	return b.Add(&record)
}

func (b *v2Body) setField(record *contract.Record, name string, value jsontext.Value) (err error) {
	switch name {
	case "key":
		record.Key, err = b.format.key(value)
	case "value":
		record.Value, err = b.format.value(value)
	default:
		record.Partition, err = optionalInteger(value)
		return err
	}
	if err != nil {
		return problem.BadRequest.New("%v, as the Content-Type means binary; for JSON, use application/vnd.kafka.json.v2+json", err)
	}
	return nil
}

// dropUnusedKeySchema forgets key_schema if no record has a key. Some clients always send it,
// and it would be refused on a topic that has no key subject.
func (b *v2Body) dropUnusedKeySchema() {
	for i := range b.Records {
		if b.Records[i].Key.Encoding != contract.Absent {
			return
		}
	}
	b.key = namedSchema{}
}
