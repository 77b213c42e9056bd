package protobuf

import (
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/fault"
)

// scalar checks one value that is not a message. Parsers cut a varint down to
// its field's size, so one that does not fit would be silently misread.
func (r *reader) scalar(f *field, content []byte) {
	if f.kind == protoreflect.StringKind && !utf8.Valid(content) {
		r.fail(fault.Malformed(r.pointer(), "is not UTF-8 text"))
	}
	if f.wireType != protowire.VarintType {
		return
	}
	number, fits := integerOf(f.kind, content)
	switch {
	case !fits:
		r.fail(fault.OutOfRange(r.pointer(), []byte(integerText(f.kind, number)), rangeOf(f.kind).String()))
	case f.enum != nil && !f.enum.allows(int32(number)):
		r.fail(r.run.Faults.NotInEnum(r.pointer(), []byte(integerText(f.kind, number)), f.enum.names))
	}
}

// integerOf reads an integer of any kind; no content is zero. An unsigned one
// keeps its bits.
func integerOf(kind protoreflect.Kind, content []byte) (number int64, fits bool) {
	switch kind {
	case protoreflect.Fixed32Kind:
		bits, _ := protowire.ConsumeFixed32(content)
		return int64(bits), true
	case protoreflect.Sfixed32Kind:
		bits, _ := protowire.ConsumeFixed32(content)
		return int64(int32(bits)), true
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		bits, _ := protowire.ConsumeFixed64(content)
		return int64(bits), true
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		bits, _ := protowire.ConsumeVarint(content)
		number = protowire.DecodeZigZag(bits)
	default:
		bits, _ := protowire.ConsumeVarint(content)
		number = int64(bits)
	}
	limits := rangeOf(kind)
	return number, uint64(number) <= limits.above || number < 0 && uint64(-number) <= limits.below
}

func integerText(kind protoreflect.Kind, number int64) string {
	if rangeOf(kind).below == 0 {
		return strconv.FormatUint(uint64(number), 10)
	}
	return strconv.FormatInt(number, 10)
}

// wellKnown checks what the well-known types promise beyond their fields' types.
func (r *reader) wellKnown(m *message, given []occurrence) {
	switch m.form {
	case formTimestamp, formDuration:
		r.time(m, given)
	case formValue:
		bits, _ := protowire.ConsumeFixed64(r.last(given, m.fields[valueNumber]))
		if number := math.Float64frombits(bits); math.IsNaN(number) || math.IsInf(number, 0) {
			r.fail(badValue(r.pointer(), "is not a finite number"))
		} else if len(given) == 0 {
			r.fail(badValue(r.pointer(), "has no kind of value set"))
		}
	case formAny:
		r.any(m, given)
	}
}

func (r *reader) time(m *message, given []occurrence) {
	seconds, _ := integerOf(protoreflect.Int64Kind, r.last(given, m.fields[timeSeconds]))
	nanos, _ := integerOf(protoreflect.Int64Kind, r.last(given, m.fields[timeNanos]))
	isTimestamp := m.form == formTimestamp
	switch {
	case isTimestamp && (seconds < minTimestampSeconds || seconds > maxTimestampSeconds):
		r.fail(timestampOutOfRange(r.pointer(), strconv.AppendInt(nil, seconds, 10)))
	case seconds < -maxDurationSeconds || seconds > maxDurationSeconds:
		r.fail(durationOutOfRange(r.pointer(), strconv.AppendInt(nil, seconds, 10)))
	case nanos < -maxNanos || nanos > maxNanos,
		nanos < 0 && (isTimestamp || seconds > 0),
		nanos > 0 && !isTimestamp && seconds < 0:
		r.fail(badNanos(r.pointer()))
	}
}

// any checks what an Any holds, if the schema has its type. If not it is
// opaque bytes, which is all that the schema promises its consumers.
func (r *reader) any(m *message, given []occurrence) {
	typeURL := r.last(given, m.fields[anyTypeURL])
	if len(typeURL) == 0 {
		if len(r.last(given, m.fields[anyValue])) > 0 {
			r.fail(missingAnyType(fault.Field(r.pointer(), "@type")))
		}
		return
	}
	pieces := occurrencesOf(given, m.fields[anyValue])
	pieces = pieces[max(len(pieces)-1, 0):]
	outerDepth := r.messageDepth
	r.messageDepth = 0
	switch held := r.schema.messageAt(typeURL); {
	case held == nil:
	case held.form == formObject:
		r.fields(held, pieces)
	default:
		r.enter(step{name: "value"})
		r.message(held, pieces)
		r.leave()
	}
	r.messageDepth = outerDepth
}
