package restproxy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract"
	"schemagate/internal/files/split"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// entry is one v3 record. It may point into the text that it was read from.
type entry struct {
	id         string // in a batch
	record     contract.Record
	key, value part
	// err is why this entry cannot be produced. Its neighbours are not affected.
	err error
}

// part is what an entry says of its key or its value.
type part struct {
	given  bool
	format format
	schema namedSchema
}

var (
	batchEntryFields = []string{"id", "partition_id", "headers", "key", "value", "timestamp"}
	entryFields      = batchEntryFields[1:]
	partFields       = []string{"type", "subject", "subject_name_strategy", "schema_id", "schema_version", "schema", "data"}
)

// parseEntry reads one JSON value, of which fields are the known fields.
func parseEntry(sent jsontext.Value, fields []string) entry {
	var e entry
	if sent.Kind() == '[' {
		e.err = problem.BadRequest.New("a record must be a JSON object; send several one after another, not in an array")
		return e
	}
	walker := split.NewWalker(sent)
	e.err = web.BadBody(readObject(walker, "a record", fields, func(name string) (err error) {
		switch name {
		case "key":
			e.record.Key, err = e.key.read(walker, "the key", format.key)
			return err
		case "value":
			e.record.Value, err = e.value.read(walker, "the value", format.value)
			return err
		case "headers":
			return readHeaders(walker, &e.record)
		}
		return readField(walker, "a record", name, e.set)
	}), "")
	markSerialized(&e.record, e.key.format, e.value.format)
	if e.record.Key.Encoding == contract.Absent {
		e.key.schema = namedSchema{}
	}
	if e.record.Value.Encoding == contract.Absent {
		e.value.schema.avroJSON = e.key.schema.avroJSON // a request has one such flag, which is taken from the value
	}
	return e
}

// set ignores a batch entry's id. entryID reads that separately, so that an entry with an error has its id too.
func (e *entry) set(name string, value jsontext.Value) (err error) {
	switch name {
	case "partition_id":
		e.record.Partition, err = optionalInteger(value)
	case "timestamp":
		e.record.Time, err = timestamp(value)
	}
	return err
}

func (p *part) read(walker *split.Walker, place string, decode func(format, jsontext.Value) (contract.Datum, error)) (contract.Datum, error) {
	p.given = true
	var data jsontext.Value
	err := readFields(walker, place, partFields, func(name string, value jsontext.Value) error {
		if name == "data" {
			data = value
			return nil
		}
		return p.set(name, value)
	})
	if err != nil {
		return contract.Datum{}, err
	}
	choice := &p.schema.SchemaChoice
	if choice.ID != 0 && choice.Version != 0 || choice.Text != "" && cmp.Or(choice.ID, choice.Version) != 0 {
		return contract.Datum{}, problem.BadRequest.New("%s may have only one of schema_id, schema_version and schema", place)
	}
	if choice.Text != "" {
		choice.Format = schemaLanguages[p.format]
	}
	p.schema.avroJSON = p.format == "" || p.format == formatAvro
	datum, err := decode(p.format, data)
	return datum, inField(place, "data", err)
}

func (p *part) set(name string, value jsontext.Value) (err error) {
	switch name {
	case "type":
		p.format, err = oneOf(value, formatBinary, formatJSON, formatString, formatAvro, formatJSONSchema, formatProtobuf)
	case "subject_name_strategy": // checked but not used, since the topic's config sets the strategy
		_, err = oneOf(value, "TOPIC_NAME", "RECORD_NAME", "TOPIC_RECORD_NAME")
	case "subject":
		p.schema.subject, err = text(value)
	case "schema":
		p.schema.Text, err = text(value)
	case "schema_id":
		p.schema.ID, err = integer(value)
	case "schema_version":
		if p.schema.Version, err = integer(value); p.schema.Version == -1 { // the registry's name for the latest
			p.schema.Version = 0
		}
	}
	return err
}

func oneOf[Name ~string](value jsontext.Value, names ...Name) (Name, error) {
	given, _ := text(value) // what is not text matches no name
	if name := Name(strings.ToUpper(given)); slices.Contains(names, name) {
		return name, nil
	}
	return "", problem.BadRequest.New("must be one of %v", names)
}
