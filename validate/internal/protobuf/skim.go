package protobuf

import (
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
)

// A skim reads a payload as serializers write it: its fields in the order of their numbers, and
// only those of a list more than once. So it need not split and sort them. Each function returns
// false unless its part is surely valid, and spends the steps that the reader would.

// CheckAtOnce implements codec.Skimmer.
func (s *Schema) CheckAtOnce(payload []byte, run *codec.Run) (valid bool, err error) {
	_, _, err = s.read(payload, run, func(r *reader, m *message) { valid = r.skimMessage(m, 0, len(r.payload)) })
	return valid, err
}

func (r *reader) skimMessage(m *message, start, end int) bool {
	if m.form != formObject { // Well-known types have rules of their own.
		r.message(m, []occurrence{{start: start, end: end}})
		return !r.run.Faults.Any()
	}
	if r.depth++; r.depth > r.run.Limits.Nesting {
		return false
	}
	var (
		last          *field
		given         int
		required      = m.required
		oneofs, inUse = [4]string{}, 0
	)
	for at := start; at < end; given++ {
		f, o, ok := r.skimTag(m, at, end)
		if at = o.end; !ok || f == last && !f.list && !f.isMap || last != nil && f.number < last.number {
			return false
		}
		if f != last {
			last = f
			if r.run.Spend(1); f.oneof != "" {
				if inUse == len(oneofs) || slices.Contains(oneofs[:inUse], f.oneof) {
					return false
				}
				oneofs[inUse], inUse = f.oneof, inUse+1
				r.run.Spend(given)
			}
			if len(required) > 0 && required[0] == f {
				required = required[1:]
			}
		}
		if !r.skimField(f, o) {
			return false
		}
	}
	r.depth--
	return len(required) == 0 && r.run.Spend(len(m.required))
}

// skimTag reads one occurrence of a field that the message has. It leaves groups to the reader.
func (r *reader) skimTag(m *message, at, end int) (f *field, o occurrence, ok bool) {
	data := r.payload[:end]
	number, wireType, length := protowire.Number(data[at]>>3), protowire.Type(data[at]&7), 1
	if data[at] >= 0x80 {
		number, wireType, length = protowire.ConsumeTag(data[at:])
	}
	if length < 0 || number < protowire.MinValidNumber || wireType == protowire.StartGroupType {
		return nil, o, false
	}
	if at += length; wireType == protowire.BytesType && at < end && data[at] < 0x80 {
		o = occurrence{wireType: wireType, start: at + 1, end: at + 1 + int(data[at])}
	} else if o, length = delimit(data, at, number, wireType); length < 0 {
		return nil, o, false
	}
	f = m.byNumber(number)
	return f, o, f != nil && o.end <= end && r.run.Spend(1)
}

func (r *reader) skimField(f *field, o occurrence) (ok bool) {
	if !f.list && !f.isMap {
		return r.skimValue(f, o) && (f.message != nil || r.run.Spend(1))
	}
	if r.depth++; r.depth > r.run.Limits.Nesting || !r.run.Spend(1) {
		return false
	}
	switch {
	case f.isMap:
		ok = o.wireType == f.wireType && r.skimEntry(f.message, o)
	case o.wireType == protowire.BytesType && f.wireType != o.wireType && f.kind != protoreflect.GroupKind:
		r.packed(f, r.content(o), 0)
		ok = !r.run.Faults.Any()
	default:
		ok = r.skimValue(f, o)
	}
	r.depth--
	return ok
}

func (r *reader) skimValue(f *field, o occurrence) bool {
	if o.wireType != f.wireType {
		return false
	}
	switch {
	case f.kind == protoreflect.StringKind:
		return utf8.Valid(r.content(o))
	case f.wireType == protowire.VarintType:
		// Below 2^28, a number fits every kind but a boolean and an enum.
		if o.end-o.start > 4 || f.enum != nil || f.kind == protoreflect.BoolKind {
			r.scalar(f, r.content(o))
		}
		return !r.run.Faults.Any()
	case f.message == nil:
		return true
	}
	r.messageDepth++
	ok := r.messageDepth <= maxMessageDepth && r.skimMessage(f.message, o.start, o.end)
	r.messageDepth--
	return ok
}

// skimEntry wants both the key and the value, which serializers write even if they are defaults.
func (r *reader) skimEntry(entry *message, whole occurrence) bool {
	if r.messageDepth++; r.messageDepth > maxMessageDepth {
		return false
	}
	at := whole.start
	for _, wanted := range entry.fields {
		if at == whole.end {
			return false
		}
		f, o, ok := r.skimTag(entry, at, whole.end)
		if at = o.end; !ok || f != wanted || !r.skimField(f, o) {
			return false
		}
	}
	r.messageDepth--
	return at == whole.end
}
