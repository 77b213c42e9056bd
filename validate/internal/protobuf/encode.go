package protobuf

import (
	"cmp"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// encoder writes one JSON record in the wire format. It goes on after a fault,
// to find the others; what it wrote is then of no use.
type encoder struct {
	schema *Schema
	run    *codec.Run
	out    []byte
	// members is a stack, with a stretch for each object that is being written.
	members      []member
	messageDepth int
	// While streaming, written stands in for members, and unsorted holds fields that came out of order.
	streaming bool
	written   []written
	unsorted  []byte
}

// member is a field that an object gives.
type member struct {
	field *field
	value jsontape.Value
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode appends a record's message indexes and binary to dst.
func (s *Schema) Encode(dst []byte, value jsontape.Value, run *codec.Run) ([]byte, error) {
	r, err := s.pick(run.Record)
	if err != nil {
		return dst, err
	}
	e := s.startEncoding(append(dst, r.indexes...), run)
	defer e.release()
	e.message(r.message, value)
	return e.out, nil
}

func (s *Schema) startEncoding(dst []byte, run *codec.Run) *encoder {
	e := encoders.Get().(*encoder)
	e.schema, e.run, e.out = s, run, dst
	return e
}

// release pools the encoder, unless an unusual record made it large.
func (e *encoder) release() {
	const keptBytes = 64 << 10
	if cap(e.unsorted) <= keptBytes {
		e.schema, e.run, e.out, e.members, e.written, e.messageDepth, e.streaming = nil, nil, nil, e.members[:0], e.written[:0], 0, false
		encoders.Put(e)
	}
}

// proceed spends a step, and reports whether there is any use in going on.
func (e *encoder) proceed() bool { return e.run.Spend(1) && !e.run.Faults.Truncated }

func (e *encoder) fail(v fault.Violation) { e.run.Faults.Add(v) }

// is reports whether v is of a kind, and a fault if it is not.
func (e *encoder) is(v jsontape.Value, kind jsontape.Kind, typeName string) bool {
	if v.Kind() != kind {
		e.wrongType(v, typeName)
	}
	return v.Kind() == kind
}

func (e *encoder) wrongType(v jsontape.Value, typeName string) {
	if e.streaming { // The second pass will word it. Other faults are too rare for that to matter.
		e.run.Faults.Truncated = true
		return
	}
	e.fail(fault.WrongType(v.Pointer(), v.Raw(), typeName))
}

func (e *encoder) message(m *message, v jsontape.Value) {
	switch m.form {
	case formObject:
		if m.decimal != nil && v.Kind() != jsontape.Object {
			e.decimal(m, v)
		} else if e.is(v, jsontape.Object, "object") {
			e.object(m, v, jsontape.Value{})
		}
	case formAny:
		e.any(m, v)
	case formTimestamp:
		e.timestamp(m, v)
	case formDuration:
		e.duration(m, v)
	case formFieldMask:
		e.fieldMask(m, v)
	case formValue:
		e.field(m.fields[valueFieldFor(v.Kind())], v)
	case formOnlyField:
		e.field(m.fields[0], v)
	}
}

// object writes fields by ascending number, as Protobuf's own libraries do, so
// that a key has the same bytes, and so the same partition, in whatever order
// its JSON is written. typeURL is the member that belongs to an enclosing Any.
func (e *encoder) object(m *message, object, typeURL jsontape.Value) {
	base := len(e.members)
	hasUnknown := e.gather(m, object, typeURL)
	given := e.members[base:]
	for i, next := range given {
		switch {
		case !e.proceed():
		case i > 0 && given[i-1].field == next.field:
			e.fail(spelledTwice(next.value.Pointer(), string(given[i-1].value.Key().Text())))
		case next.isSet() && e.aloneInOneof(next, given[:i]):
			e.field(next.field, next.value)
		}
	}
	e.requireFields(m, object, given)
	if hasUnknown {
		e.reportUnknown(m, object, typeURL, given)
	}
	e.members = e.members[:base]
}

// gather pushes an object's known members, sorted by field number.
func (e *encoder) gather(m *message, object, typeURL jsontape.Value) (hasUnknown bool) {
	base, sorted, last := len(e.members), true, protowire.Number(0)
	for name, value := range object.Members() {
		f := m.byName[string(name)]
		if f == nil || value == typeURL {
			hasUnknown = hasUnknown || value != typeURL
			continue
		}
		sorted, last = sorted && f.number >= last, f.number
		e.members = append(e.members, member{f, value})
	}
	if !sorted {
		slices.SortStableFunc(e.members[base:], func(a, b member) int { return cmp.Compare(a.field.number, b.field.number) })
	}
	return hasUnknown
}

func (m member) isSet() bool { return m.value.Kind() != jsontape.Null || m.field.takesNull() }

func findMember(given []member, f *field) (member, bool) {
	i, found := slices.BinarySearchFunc(given, f.number, func(m member, n protowire.Number) int { return cmp.Compare(m.field.number, n) })
	if !found {
		return member{}, false
	}
	return given[i], true
}

func (e *encoder) aloneInOneof(next member, earlier []member) bool {
	if next.field.oneof == "" {
		return true
	}
	e.run.Spend(len(earlier))
	for _, other := range earlier {
		if other.field.oneof == next.field.oneof && other.isSet() {
			e.fail(oneofClash(next.value.Pointer(), string(other.value.Key().Text()), next.field.oneof))
			return false
		}
	}
	return true
}

func (e *encoder) requireFields(m *message, object jsontape.Value, given []member) {
	for _, f := range m.required {
		switch found, ok := findMember(given, f); {
		case !e.proceed():
			return
		case !ok:
			e.fail(fault.Required(fault.Field(object.Pointer(), f.name), f.jsonType()))
		case !found.isSet():
			e.wrongType(found.value, f.jsonType())
		}
	}
}

func (e *encoder) reportUnknown(m *message, object, typeURL jsontape.Value, given []member) {
	list := unknownFields(e.run)
	if list.Truncated {
		return
	}
	path, absent := object.Pointer(), m.names.Candidates()
	for _, known := range given {
		absent.Remove(known.field.name)
	}
	for name, value := range object.Members() {
		if m.byName[string(name)] == nil && value != typeURL && !list.Truncated {
			list.Add(list.UnknownField(fault.Field(path, string(name)), string(name), absent))
		}
	}
}

// unknownFields returns the list that an unknown field belongs on.
func unknownFields(run *codec.Run) *fault.List {
	if run.DropUnknownFields {
		return &run.Warnings
	}
	return &run.Faults
}

func (e *encoder) field(f *field, v jsontape.Value) {
	switch {
	case f.isMap:
		e.entries(f, v)
	case f.list:
		e.list(f, v)
	default:
		e.tagged(f, v)
	}
}

func (e *encoder) list(f *field, array jsontape.Value) {
	if !e.is(array, jsontape.Array, "array") || array.Len() == 0 {
		return
	}
	if f.packed {
		defer e.closeLength(e.openLength(f))
	}
	for _, element := range array.Elements() {
		if !e.proceed() {
			return
		}
		e.element(f, element)
	}
}

// element writes one value of a field, with its tag unless the field is packed.
func (e *encoder) element(f *field, v jsontape.Value) {
	if f.packed {
		e.appendBits(f.wireType, e.scalar(f, v))
	} else {
		e.tagged(f, v)
	}
}

// tagged writes one value with its field's tag.
func (e *encoder) tagged(f *field, v jsontape.Value) {
	switch f.kind {
	case protoreflect.StringKind:
		if e.is(v, jsontape.String, "string") {
			e.appendText(f, v.Text())
		}
	case protoreflect.BytesKind:
		e.bytes(f, v)
	case protoreflect.MessageKind:
		start := e.openLength(f)
		e.nested(f.message, v)
		e.closeLength(start)
	case protoreflect.GroupKind:
		e.out = protowire.AppendTag(e.out, f.number, protowire.StartGroupType)
		e.nested(f.message, v)
		e.out = protowire.AppendTag(e.out, f.number, protowire.EndGroupType)
	default:
		e.appendScalar(f, e.scalar(f, v))
	}
}
