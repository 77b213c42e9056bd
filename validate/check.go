package validate

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/jsonpointer"
	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/protobuf"
)

// The errors for which a record gets no verdict. Match them with errors.Is.
var (
	// ErrTooLarge means that the encoded record is over Limits.RecordBytes.
	ErrTooLarge = codec.ErrTooLarge
	// ErrUnknownRecord means that Options.Record names no message or branch of the schema.
	ErrUnknownRecord = codec.ErrUnknownRecord
	// ErrTimeout means that a check ran out of wall-clock time. It may pass later.
	ErrTimeout = codec.ErrTimeout
)

// Result is the verdict on one record.
type Result struct {
	// Violations lists the record's faults, up to Limits.Violations.
	Violations []Violation
	// Truncated says that the record has more faults than are listed.
	Truncated bool
	// Warnings lists the fields that Options.DropUnknownFields left out, Avro times
	// that were truncated or are outside the years 1 to 9999, and the failures
	// of rules and constraints that only warn.
	Warnings []Violation
}

// Valid reports whether the record may be written.
func (r Result) Valid() bool { return len(r.Violations) == 0 }

// Encode checks one record of JSON text and appends its payload to dst: Avro
// binary, compact JSON, or Protobuf's message indexes and binary. dst comes
// back as it was unless the record is valid.
func (s *Schema) Encode(dst, record []byte, options Options) ([]byte, Result, error) {
	run := startRun(&options)
	defer endRun(run)

	encoded, err := s.encode(dst, record, run)
	if err == nil && passed(run) {
		if payload := encoded[len(dst):]; len(payload) > run.Limits.RecordBytes {
			err = ErrTooLarge
		} else {
			err = s.applyRules(payload, record, &options, run)
		}
	}
	if err != nil {
		return dst, Result{}, err
	}
	switch {
	case !passed(run):
		return dst, s.verdict(run, nil), nil
	case run.Warnings.Any():
		return encoded, s.verdict(run, nil), nil
	}
	return encoded, Result{}, nil
}

func (s *Schema) encode(dst, record []byte, run *codec.Run) ([]byte, error) {
	if s.onePass != nil {
		// One pass spends no more steps than two, so a spent budget is not worth spending again.
		if encoded, valid, err := s.onePass.EncodeAtOnce(dst, record, run); valid || err != nil || run.Exhausted() {
			return encoded, err
		}
		run.Reset(run.Limits)
	}
	value, ok := run.Parse(record)
	if !ok {
		return dst, nil
	}
	return s.codec.Encode(dst, value, run)
}

// Check reads in full a payload that someone else encoded: what follows the
// five bytes of Confluent's prefix.
func (s *Schema) Check(payload []byte, options Options) (Result, error) {
	run := startRun(&options)
	defer endRun(run)

	if len(payload) > run.Limits.RecordBytes {
		return Result{}, ErrTooLarge
	}
	err := s.check(payload, run)
	if err == nil && passed(run) {
		err = s.applyRules(payload, nil, &options, run)
	}
	if err != nil {
		return Result{}, err
	}
	return s.verdict(run, payload), nil
}

func (s *Schema) check(payload []byte, run *codec.Run) error {
	if s.skimmer != nil {
		if valid, err := s.skimmer.CheckAtOnce(payload, run); err != nil || valid && passed(run) && !run.Warnings.Any() {
			return err
		}
		run.Reset(run.Limits)
	}
	return s.codec.Check(payload, run)
}

// AppendJSON appends a payload to dst as JSON that Encode accepts. It fails if
// the payload cannot be read.
func (s *Schema) AppendJSON(dst, payload []byte, options Options) ([]byte, error) {
	run := startRun(&options)
	defer endRun(run)

	decoded, err := s.codec.AppendJSON(dst, payload, run)
	if err != nil {
		return dst, err
	}
	if result := s.verdict(run, payload); !result.Valid() {
		return dst, fmt.Errorf("the payload does not fit its schema: %s", result.Violations[0].WithoutValues().Message)
	}
	return decoded, nil
}

var runs = sync.Pool{New: func() any { return new(codec.Run) }}

func startRun(options *Options) *codec.Run {
	run := runs.Get().(*codec.Run)
	run.Reset(withDefaults(options.Limits))
	run.DropUnknownFields, run.IgnoreFormats, run.Record = options.DropUnknownFields, options.IgnoreFormats, options.Record
	run.DecimalStringsAreBytes, run.SkipFormats, run.ZeroFields = options.DecimalStringsAreBytes, options.SkipFormats.set, options.ZeroFields
	return run
}

func endRun(run *codec.Run) {
	run.Tape.Release()
	run.Reset(Limits{})
	runs.Put(run)
}

func passed(run *codec.Run) bool { return !run.Faults.Any() && !run.Exhausted() }

// verdict ends a run. payload is what was read, or nil if that was JSON text.
func (s *Schema) verdict(run *codec.Run, payload []byte) Result {
	run.Finish()
	if len(run.Faults.Items)+len(run.Warnings.Items) > 0 {
		record := run.Record
		if file, ok := s.codec.(*protobuf.Schema); ok && payload != nil {
			record = file.RecordName(payload)
		}
		shape := s.Shape(record)
		run.Faults.MarkKeys(shape)
		run.Warnings.MarkKeys(shape)
	}
	return Result{Violations: run.Faults.Items, Truncated: run.Faults.Truncated, Warnings: run.Warnings.Items}
}

// AppendField appends, as JSON, the value that a JSON Pointer names in a valid
// payload. It appends nothing if there is none. An Avro or Protobuf value is
// spelled by its type, however it was sent, so the result can serve as a key.
// In an invalid payload it may find nothing.
//
// record is the JSON text that Encode made the payload from, or nil. It can
// spare decoding the payload.
func (s *Schema) AppendField(dst, payload, record []byte, pointer string, options Options) []byte {
	reader, ok := s.codec.(codec.FieldReader)
	if !ok {
		return append(dst, jsonpointer.Find(bytes.TrimPrefix(payload, []byte("\uFEFF")), jsontext.Pointer(pointer))...)
	}
	run := startRun(&options)
	defer endRun(run)
	return reader.AppendField(dst, payload, record, jsontext.Pointer(pointer), run)
}
