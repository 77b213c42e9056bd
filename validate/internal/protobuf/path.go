package protobuf

import (
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/fault"
)

// step is one part of the reader's place in a record. It becomes text only for
// a fault. The zero step, for a well-known type's own fields, adds nothing.
type step struct {
	name    string
	isIndex bool
	index   int
	keyKind protoreflect.Kind
	key     []byte
}

func (r *reader) enter(s step)                  { r.path = append(r.path, s) }
func (r *reader) enterIndex(index int)          { r.enter(step{isIndex: true, index: index}) }
func (r *reader) enterKey(f *field, key []byte) { r.enter(step{keyKind: f.kind, key: key}) }

func (r *reader) enterField(m *message, f *field) {
	if f == nil || m.form != formObject || m.descriptor.IsMapEntry() {
		r.enter(step{})
		return
	}
	r.enter(step{name: f.name})
}

func (r *reader) leave() {
	last := len(r.path) - 1
	r.path[last].key = nil // a pooled reader must not hold on to the payload
	r.path = r.path[:last]
}

// pointerTo returns the pointer to a field of the message being read, or to
// that message if f is nil.
func (r *reader) pointerTo(m *message, f *field) string {
	r.enterField(m, f)
	defer r.leave()
	return r.pointer()
}

// pointer returns the reader's place as a JSON Pointer into the record's JSON form.
func (r *reader) pointer() string {
	path := ""
	for _, s := range r.path {
		switch {
		case s.name != "":
			path = fault.Field(path, s.name)
		case s.isIndex:
			path = fault.Index(path, s.index)
		case s.keyKind != 0:
			path = fault.Field(path, keyText(s.keyKind, s.key))
		}
	}
	return path
}

func keyText(kind protoreflect.Kind, content []byte) string {
	if kind == protoreflect.StringKind {
		const shownBytes = 200
		return fault.Clip(content, shownBytes)
	}
	number, _ := integerOf(kind, content)
	if kind == protoreflect.BoolKind {
		return strconv.FormatBool(number != 0)
	}
	return integerText(kind, number)
}
