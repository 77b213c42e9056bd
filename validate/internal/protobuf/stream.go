package protobuf

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

// Most values can be encoded while a record is read, with no index of it. Any other is indexed
// and given to the methods in encode.go, so the conversions that are hard to get right are written
// once. Each method here returns the offset after its value, or jsontape.Refused unless the value surely fits.

// mostStreamedFields bounds the search for another field of the same oneof, which takes steps only for fields of oneofs.
const mostStreamedFields = 256

// EncodeAtOnce implements codec.OnePass.
func (s *Schema) EncodeAtOnce(dst, record []byte, run *codec.Run) (encoded []byte, valid bool, err error) {
	r, err := s.pick(run.Record)
	if err != nil {
		return dst, false, nil // Encode reports it, unless the record is not even JSON
	}
	text, at := run.Stream(record)
	if !r.canStream(text, at) {
		return dst, false, nil
	}
	e := s.startEncoding(append(dst, r.indexes...), run)
	defer e.release()
	e.streaming = true
	if !text.Ends(e.streamObject(r.message, text, at, 0)) || run.Exhausted() {
		return dst, false, nil
	}
	return e.out, true, nil
}

func (m *message) canStream(text *jsontape.Stream, at int) bool {
	return text.Kind(at) == jsontape.Object && m.form == formObject && len(m.fields) <= mostStreamedFields
}

// written places a field's bytes in encoder.out.
type written struct {
	field      *field
	start, end int
	isSet      bool
}

// streamObject writes fields as they come, and then sorts them if they came in another order.
func (e *encoder) streamObject(m *message, text *jsontape.Stream, at, depth int) int {
	base, start := len(e.written), len(e.out)
	sorted, last, required := true, protowire.Number(0), 0
	i, at := text.Member(m.spellings, jsontape.Opening, text.Open(at, depth))
	for i != jsontape.Closed {
		if i == jsontape.Undeclared || len(e.written)-base == len(m.fields) || !e.run.Spend(1) {
			return jsontape.Refused
		}
		f, from := m.spelled[i], len(e.out)
		isSet := text.Kind(at) != jsontape.Null || f.takesNull()
		switch {
		case !isSet:
			at = text.Literal(at)
		case f.oneof != "" && !e.isFirstOfOneof(f, e.written[base:]):
			return jsontape.Refused
		case f.isMap:
			at = e.streamEntries(f, text, at, depth+1)
		case f.list:
			at = e.streamList(f, text, at, depth+1)
		default:
			at = e.streamValue(f, text, at, depth+1)
		}
		if f.required && isSet {
			required++
		}
		sorted, last = sorted && f.number > last, f.number
		e.written = append(e.written, written{f, from, len(e.out), isSet})
		i, at = text.Member(m.spellings, i, at)
	}
	if at == jsontape.Refused || required < len(m.required) || !sorted && !e.arrange(e.written[base:], start) {
		return jsontape.Refused
	}
	e.written = e.written[:base]
	return at
}

func (e *encoder) isFirstOfOneof(f *field, earlier []written) bool {
	for _, other := range earlier {
		if other.isSet && other.field.oneof != "" && (other.field.oneof == f.oneof || !e.run.Spend(1)) {
			return false
		}
	}
	return true
}

// arrange puts the bytes from start on into the order of their fields' numbers. It fails if a field came twice.
func (e *encoder) arrange(came []written, start int) bool {
	slices.SortFunc(came, func(a, b written) int { return cmp.Compare(a.field.number, b.field.number) })
	e.unsorted, e.out = append(e.unsorted[:0], e.out[start:]...), e.out[:start]
	for i, w := range came {
		if i > 0 && came[i-1].field == w.field {
			return false
		}
		e.out = append(e.out, e.unsorted[w.start-start:w.end-start]...)
	}
	return true
}

func (e *encoder) streamList(f *field, text *jsontape.Stream, at, depth int) int {
	if text.Kind(at) != jsontape.Array {
		return jsontape.Refused
	}
	at, more := text.Enter(at, depth, ']')
	if more && f.packed {
		defer e.closeLength(e.openLength(f))
	}
	for more {
		if !e.run.Spend(1) {
			return jsontape.Refused
		}
		at, more = text.Next(e.streamValue(f, text, at, depth+1), ']')
	}
	return at
}

func (e *encoder) streamEntries(f *field, text *jsontape.Stream, at, depth int) int {
	key, value := f.message.fields[entryKey], f.message.fields[entryValue]
	if text.Kind(at) != jsontape.Object || key.kind != protoreflect.StringKind || e.messageDepth == maxMessageDepth {
		v, end := text.Index(at, depth)
		if end != jsontape.Refused {
			e.entries(f, v)
		}
		return e.unlessFaulty(end)
	}
	keys := text.OpenNames()
	e.messageDepth++
	at, more := text.Enter(at, depth, '}')
	for more {
		var name []byte
		if name, at = text.Name(at); !text.IsNew(keys, name) || !e.run.Spend(1) {
			return jsontape.Refused
		}
		start := e.openLength(f)
		e.appendText(key, name)
		at, more = text.Next(e.streamValue(value, text, at, depth+1), '}')
		e.closeLength(start)
	}
	e.messageDepth--
	text.CloseNames(keys)
	return at
}

// streamValue writes one value of a field, with its tag unless the field is packed.
func (e *encoder) streamValue(f *field, text *jsontape.Stream, at, depth int) int {
	var bits uint64
	end := jsontape.Refused
	switch sent := text.Kind(at); {
	case sent == jsontape.String && f.kind == protoreflect.StringKind:
		content, end := text.String(at)
		e.appendText(f, content)
		return end
	case f.kind == protoreflect.MessageKind && f.message.canStream(text, at) && e.messageDepth < maxMessageDepth:
		start := e.openLength(f)
		e.messageDepth++
		end = e.streamObject(f.message, text, at, depth)
		e.messageDepth--
		e.closeLength(start)
		return end
	case sent == jsontape.Number:
		bits, end = shortNumber(f, text, at)
	case sent == jsontape.String && f.enum != nil:
		if i, after := text.Symbol(f.enum.symbols, at); i != jsontape.Undeclared {
			bits, end = uint64(f.enum.values[i]), after
		}
	case sent == jsontape.True && f.kind == protoreflect.BoolKind:
		bits, end = 1, text.Literal(at)
	case sent == jsontape.False && f.kind == protoreflect.BoolKind:
		end = text.Literal(at)
	}
	switch {
	case end == jsontape.Refused:
		return e.indexed(f, text, at, depth)
	case f.packed:
		e.appendBits(f.wireType, bits)
	default:
		e.appendScalar(f, bits)
	}
	return end
}

// shortNumber returns the bits of a usual double or integer.
func shortNumber(f *field, text *jsontape.Stream, at int) (bits uint64, end int) {
	_, digits, places, end := text.ShortNumber(at)
	switch f.kind {
	case protoreflect.DoubleKind:
		return math.Float64bits(codec.ShortFloat(digits, places)), end
	case protoreflect.Int32Kind, protoreflect.Int64Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind:
		if places == 0 && uint64(digits) <= rangeOf(f.kind).above {
			return uint64(digits), end
		}
	}
	return 0, jsontape.Refused
}

func (e *encoder) indexed(f *field, text *jsontape.Stream, at, depth int) int {
	v, end := text.Index(at, depth)
	if end != jsontape.Refused {
		e.element(f, v)
	}
	return e.unlessFaulty(end)
}

func (e *encoder) unlessFaulty(end int) int {
	if !e.run.Faults.Any() && !e.run.Warnings.Any() {
		return end
	}
	// Their paths start at the indexed value, and a run that is out of steps is not reset.
	e.run.Warnings.Items, e.run.Warnings.Truncated = nil, false
	return jsontape.Refused
}
