package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/compat"
)

// comparison applies Confluent's rules, which go by field numbers and by what
// is on the wire. Only messages of the same name are compared, each pair once.
type comparison struct {
	compat.Names
	found   compat.Findings
	pending []messagePair
	queued  map[messagePair]bool
}

type messagePair struct {
	reader, writer protoreflect.MessageDescriptor
}

// Compare implements codec.Codec.
func (s *Schema) Compare(names compat.Names, writer codec.Codec) (compat.Findings, error) {
	c := &comparison{Names: names, queued: map[messagePair]bool{}}
	r, w := s.file, writer.(*Schema).file
	if r.Package() != w.Package() {
		c.report("package", "it is %q in %s, but %q in %s", r.Package(), c.Reader, w.Package(), c.Writer)
	}
	c.declared(r.Messages(), w.Messages())
	for ; len(c.pending) > 0; c.pending = c.pending[1:] {
		c.messages(c.pending[0].reader, c.pending[0].writer)
	}
	return c.found, nil
}

func (c *comparison) report(place, format string, args ...any) {
	c.found.Add(compat.Findings{{Place: place, Text: fmt.Sprintf(format, args...)}})
}

func (c *comparison) queue(r, w protoreflect.MessageDescriptor) {
	if pair := (messagePair{r, w}); !c.queued[pair] {
		c.queued[pair], c.pending = true, append(c.pending, pair)
	}
}

// declared checks that the reader has each of the writer's messages, since a record can be any of them.
func (c *comparison) declared(r, w protoreflect.MessageDescriptors) {
	for i := range w.Len() {
		switch written, read := w.Get(i), r.ByName(w.Get(i).Name()); {
		case written.IsMapEntry():
		case read == nil:
			c.report(localName(written), "%s does not have this message, and %s does", c.Reader, c.Writer)
		default:
			c.queue(read, written)
		}
	}
}

func (c *comparison) messages(r, w protoreflect.MessageDescriptor) {
	for i := range r.Fields().Len() {
		read := r.Fields().Get(i)
		written := w.Fields().ByNumber(read.Number())
		if isRequired(read) && (written == nil || !isRequired(written)) {
			c.report(placeOf(read), "%s requires this field, and %s does not", c.Reader, c.Writer)
		}
		if written != nil {
			c.fields(read, written)
		}
	}
	for i := range w.Fields().Len() {
		c.removal(r, w.Fields().Get(i))
	}
	for i := range r.Oneofs().Len() {
		c.oneof(r.Oneofs().Get(i), w)
	}
	c.declared(r.Messages(), w.Messages())
}

func (c *comparison) removal(r protoreflect.MessageDescriptor, written protoreflect.FieldDescriptor) {
	read := r.Fields().ByNumber(written.Number())
	if read == nil && isRequired(written) {
		c.report(placeOf(written), "%s requires this field, and %s does not have it", c.Writer, c.Reader)
	}
	if group := written.ContainingOneof(); group != nil && !group.IsSynthetic() {
		if kept := r.Oneofs().ByName(group.Name()); kept != nil && kept.Fields().ByNumber(written.Number()) == nil {
			c.report(placeOf(written), "this field is in the oneof %s in %s but not in %s, which would see the oneof as unset", group.Name(), c.Writer, c.Reader)
		}
	}
}

// oneof finds fields that the writer may set together, of which the reader would keep one.
func (c *comparison) oneof(group protoreflect.OneofDescriptor, w protoreflect.MessageDescriptor) {
	var first protoreflect.FieldDescriptor
	for i := range group.Fields().Len() {
		switch written := w.Fields().ByNumber(group.Fields().Get(i).Number()); {
		case written == nil:
		case first == nil:
			first = written
		case written.ContainingOneof() == nil || written.ContainingOneof() != first.ContainingOneof():
			c.report(localName(group), "%s has %s and %s in this oneof, but %s may set both", c.Reader, first.Name(), written.Name(), c.Writer)
			return
		}
	}
}

func (c *comparison) fields(r, w protoreflect.FieldDescriptor) {
	fits := r.IsMap() == w.IsMap()
	switch {
	case fits && r.IsMap():
		fits = c.typesFit(r.MapKey(), w.MapKey()) && c.typesFit(r.MapValue(), w.MapValue())
	case fits:
		// Repeated numbers are packed; other values look the same, one or many.
		fits = c.typesFit(r, w) && (r.IsList() == w.IsList() || r.Message() != nil || wireFamily(r.Kind()) == protoreflect.BytesKind)
	}
	if !fits {
		c.report(placeOf(r), "%s has %s, which cannot read the %s of %s", c.Reader, fieldTypeInWords(r), fieldTypeInWords(w), c.Writer)
	}
}

func (c *comparison) typesFit(r, w protoreflect.FieldDescriptor) bool {
	if wireFamily(r.Kind()) != wireFamily(w.Kind()) {
		return false
	}
	if r.Message() != nil {
		if localName(r.Message()) != localName(w.Message()) {
			return false
		}
		c.queue(r.Message(), w.Message())
	}
	return true
}

// wireFamily is the same for kinds that can take each other's place.
func wireFamily(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}

func isRequired(f protoreflect.FieldDescriptor) bool { return f.Cardinality() == protoreflect.Required }

func localName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}

func placeOf(f protoreflect.FieldDescriptor) string {
	return fmt.Sprintf("%s (field %d)", localName(f), f.Number())
}

func fieldTypeInWords(f protoreflect.FieldDescriptor) string {
	name := f.Kind().String()
	switch {
	case f.IsMap():
		return fmt.Sprintf("map<%s, %s>", fieldTypeInWords(f.MapKey()), fieldTypeInWords(f.MapValue()))
	case f.Message() != nil:
		name += " " + localName(f.Message())
	case f.Enum() != nil:
		name += " " + localName(f.Enum())
	}
	if f.IsList() {
		return "repeated " + name
	}
	return name
}
