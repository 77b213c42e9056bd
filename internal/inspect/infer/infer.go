// Package infer works out a JSON Schema or an Avro schema from samples of JSON. It does no I/O.
//
// Each sample is counted into one tree of shapes, which has a node for each path. The schema and
// the notes are both printed from that tree, so memory does not grow with the number of samples.
package infer

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// maxPaths bounds the tree. It may grow to twice this size before its maps are looked for.
const maxPaths = 25_000

var errTooManyPaths = errors.New("the samples have more than 25,000 different paths, even with their maps merged: infer a schema for one kind of record at a time")

// Inference collects samples. It is not safe for concurrent use.
type Inference struct {
	format validate.Format
	name   string

	root    shape
	samples int
	reader  sampleReader
	compact []byte
	// These samples are the most likely to be over a limit of the gateway once they are encoded.
	mostBytes, mostValues largest
}

// largest keeps the sample that is the largest by some measure.
type largest struct {
	size   int
	sample []byte
	where  string
}

func (l *largest) offer(size int, sample []byte, where string) {
	if size > l.size {
		*l = largest{size, append(l.sample[:0], sample...), where}
	}
}

// New starts an inference of a JSON Schema or an Avro schema. The name becomes the title, or the
// full name of the top-level record.
func New(format validate.Format, name string) (*Inference, error) {
	switch {
	case format != validate.JSONSchema && format != validate.Avro:
		return nil, fmt.Errorf("a %s schema cannot be inferred", format)
	case format == validate.Avro && !isAvroRecordName(name):
		return nil, fmt.Errorf("%q cannot be the name of an Avro record: use letters, digits and _, as in Order or com.shop.Order", name)
	}
	return &Inference{format: format, name: name}, nil
}

// Samples returns how many samples were used.
func (in *Inference) Samples() int { return in.samples }

// Add counts one sample, and does not hold on to the slice. where names the sample in notes. A sample that
// the gateway refuses whatever the schema is left out, and the violation says why. After an
// error, no schema can be inferred.
func (in *Inference) Add(sample []byte, where string) (leftOut *validate.Violation, err error) {
	if in.compact, leftOut, err = judge(anyJSON(), in.compact[:0], sample); leftOut != nil || err != nil {
		return leftOut, err
	}
	in.samples++
	if err := in.reader.read(&in.root, in.compact, &origin{in.samples, where}); err != nil {
		return nil, err
	}
	in.mostBytes.offer(len(in.compact), in.compact, where)
	in.mostValues.offer(in.reader.values, in.compact, where)
	if in.reader.paths > 2*maxPaths {
		return nil, in.settle()
	}
	return nil, nil
}

func (in *Inference) settle() error {
	if in.reader.paths = in.root.settle(); in.reader.paths > maxPaths {
		return errTooManyPaths
	}
	return nil
}

// Schema returns the schema as indented JSON, and notes on the samples. It fails if no schema of
// the format takes them all. The notes are returned even then.
func (in *Inference) Schema() (schema []byte, notes []Note, err error) {
	if in.samples == 0 {
		return nil, nil, errors.New("there are no samples to infer it from")
	}
	if err := in.settle(); err != nil {
		return nil, nil, err
	}
	notes = notesOn(&in.root, "", in.format)
	if in.format == validate.Avro {
		var avroNotes []Note
		schema, avroNotes, err = printAvro(&in.root, in.name)
		notes = append(notes, avroNotes...)
	} else {
		schema, err = printJSONSchema(&in.root, in.name)
	}
	if err == nil {
		err = in.tryLargest(schema)
	}
	if err != nil {
		return nil, notes, err
	}
	return schema, notes, nil
}

// tryLargest finds what the tree cannot show: Avro can take more bytes than the JSON did, since it
// writes a number in eight bytes, and a default for each field that is left out.
func (in *Inference) tryLargest(schema []byte) error {
	compiled, err := validate.Compile(validate.Source{Format: in.format, Text: string(schema)})
	if err != nil {
		return fmt.Errorf("the gateway could not use it: %w", err)
	}
	for _, kept := range []largest{in.mostBytes, in.mostValues} {
		switch _, refusal, err := judge(compiled, nil, kept.sample); {
		case err != nil:
			return err
		case refusal != nil:
			return fmt.Errorf("the gateway would refuse the sample at %s: %s", kept.where, Note{refusal.Path, refusal.Message})
		}
	}
	return nil
}

var anyJSON = compileOnce(validate.JSONSchema, `{}`)

// judge checks a sample as a topic with default settings does, and appends its payload to dst.
func judge(schema *validate.Schema, dst, sample []byte) ([]byte, *validate.Violation, error) {
	// The gateway counts Confluent's prefix towards the limit.
	const prefixBytes = 5
	limits := validate.Limits{RecordBytes: validate.DefaultLimits().RecordBytes - prefixBytes, Violations: 1}
	payload, result, err := schema.Encode(dst, sample, validate.Options{Limits: limits})
	switch {
	case errors.Is(err, validate.ErrTooLarge):
		return dst, &validate.Violation{Code: validate.CodeLimit, Message: "once encoded, the record is over the default of limits.record_bytes"}, nil
	case !result.Valid():
		return dst, &result.Violations[0], nil
	}
	return payload, nil, err
}

func indented[Schema any](schema Schema) ([]byte, error) {
	return json.Marshal(schema, jsontext.WithIndent("  "))
}

// oneOrList is written as a list only if it has several items, as both formats write their types.
type oneOrList[Item any] []Item

func (items oneOrList[Item]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(items) == 1 {
		return json.MarshalEncode(encoder, items[0])
	}
	return json.MarshalEncode(encoder, []Item(items))
}
