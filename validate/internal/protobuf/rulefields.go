package protobuf

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/validate/internal/codec"
)

// primitives has the types that a field rule applies to. An enum is not one.
var primitives = map[protoreflect.Kind]struct {
	typeName string
	kinds    codec.Kinds
}{
	protoreflect.StringKind: {"STRING", codec.String}, protoreflect.BytesKind: {"BYTES", codec.Bytes},
	protoreflect.FloatKind: {"FLOAT", codec.Double}, protoreflect.DoubleKind: {"DOUBLE", codec.Double},
	protoreflect.Int32Kind: {"INT", codec.Int}, protoreflect.Sint32Kind: {"INT", codec.Int}, protoreflect.Sfixed32Kind: {"INT", codec.Int},
	protoreflect.Int64Kind: {"LONG", codec.Int}, protoreflect.Sint64Kind: {"LONG", codec.Int}, protoreflect.Sfixed64Kind: {"LONG", codec.Int},
	protoreflect.Uint32Kind: {"INT", codec.Uint}, protoreflect.Fixed32Kind: {"INT", codec.Uint},
	protoreflect.Uint64Kind: {"LONG", codec.Uint}, protoreflect.Fixed64Kind: {"LONG", codec.Uint},
	protoreflect.BoolKind: {"BOOLEAN", codec.Bool},
}

// RegistryRuleInput implements codec.Codec.
func (s *Schema) RegistryRuleInput(payload []byte, listFields bool, run *codec.Run) (any, []codec.Field, error) {
	input, err := s.RuleInput(payload, run)
	decoded, ok := input.(proto.Message)
	if err != nil || !ok || !listFields {
		return input, nil, err
	}
	l := fieldLister{schema: s, run: run, listedUnset: map[protoreflect.FullName]bool{}}
	l.listMessage(decoded.ProtoReflect(), nil)
	return input, l.fields, nil
}

// FixedFields implements codec.Codec. A file with several messages has
// none, since a record may be any of them.
func (s *Schema) FixedFields() (fixed []codec.FixedField) {
	if len(s.records) != 1 {
		return nil
	}
	for fields, i := s.records[0].descriptor.Fields(), 0; i < fields.Len(); i++ {
		f := fields.Get(i)
		if primitive, ok := primitives[f.Kind()]; ok && !f.IsList() && f.ContainingOneof() == nil {
			fixed = append(fixed, codec.FixedField{Field: s.fieldForRules(f), Kinds: primitive.kinds})
		}
	}
	return fixed
}

// fieldForRules returns what the schema says of a field. Reading its tags is slow, so it is kept.
func (s *Schema) fieldForRules(f protoreflect.FieldDescriptor) codec.Field {
	known, ok := s.ruleFields.Load(f)
	if !ok {
		known = codec.Field{Name: string(f.Name()), FullName: string(f.FullName()), TypeName: primitives[f.Kind()].typeName, Tags: metaTags(f, s.types)}
		s.ruleFields.Store(f, known)
	}
	return known.(codec.Field)
}

// fieldLister goes through a message as Confluent's Java serializer does. A
// field that is not set counts with its default, unless it is in a oneof or is
// a proto3 "optional".
type fieldLister struct {
	schema *Schema
	run    *codec.Run
	fields []codec.Field
	// open holds the types of the messages that are being listed.
	open []protoreflect.MessageDescriptor
	// listedUnset holds the types whose defaults are listed. Once is enough for the verdict.
	listedUnset map[protoreflect.FullName]bool
	// wellKnown counts the open messages that JSON writes as one value, such as a Timestamp.
	wellKnown int
}

func (l *fieldLister) listMessage(m protoreflect.Message, place *codec.Place) {
	descriptor, holder := m.Descriptor(), &codec.Holder{Value: m.Interface()}
	if planned := l.schema.messages[string(descriptor.FullName())]; planned != nil && planned.form != formObject {
		l.wellKnown++
		defer func() { l.wellKnown-- }()
	}
	l.open = append(l.open, descriptor)
	for fields, i := descriptor.Fields(), 0; i < fields.Len() && l.run.Spend(1); i++ {
		f := fields.Get(i)
		switch at := l.child(place, string(f.Name())); {
		case f.IsMap():
			l.listEntries(f, m.Get(f).Map(), at)
		case f.IsList():
			for list, j := m.Get(f).List(), 0; j < list.Len(); j++ {
				l.listValue(f, list.Get(j), holder, l.child(at, strconv.Itoa(j)))
			}
		case m.Has(f) || f.ContainingOneof() == nil && l.takesDefaults(f.Message()):
			l.listValue(f, m.Get(f), holder, at)
		}
	}
	l.open = l.open[:len(l.open)-1]
}

// takesDefaults is false for an unset message inside one of its own type, which
// is how a recursive record ends. unset is nil for a field that is no message.
func (l *fieldLister) takesDefaults(unset protoreflect.MessageDescriptor) bool {
	if unset == nil {
		return true
	}
	if l.listedUnset[unset.FullName()] || slices.Contains(l.open, unset) {
		return false
	}
	l.listedUnset[unset.FullName()] = true
	return true
}

// listEntries takes each entry for a message with the fields "key" and "value".
func (l *fieldLister) listEntries(f protoreflect.FieldDescriptor, entries protoreflect.Map, place *codec.Place) {
	var keys []protoreflect.MapKey
	for key := range entries.Range {
		keys = append(keys, key)
	}
	// A map has no order, and a record must always get the same reply.
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		entry := dynamicpb.NewMessage(f.Message())
		entry.Set(f.MapKey(), key.Value())
		entry.Set(f.MapValue(), entries.Get(key))
		holder, at := &codec.Holder{Value: entry}, l.child(place, key.String())
		l.listValue(f.MapKey(), key.Value(), holder, at)
		l.listValue(f.MapValue(), entries.Get(key), holder, at)
	}
}

func (l *fieldLister) listValue(f protoreflect.FieldDescriptor, value protoreflect.Value, holder *codec.Holder, place *codec.Place) {
	if f.Message() != nil {
		l.listMessage(value.Message(), place)
	} else if listed := l.schema.fieldForRules(f); listed.TypeName != "" && l.run.Spend(codec.StepsPerField) {
		listed.Holder, listed.Value, listed.Place, listed.Element = holder, value.Interface(), place, f.IsList()
		l.fields = append(l.fields, listed)
	}
}

// child returns the place of a field. Inside a well-known type it returns place
// itself, because the JSON that was sent does not have such a type's fields.
func (l *fieldLister) child(place *codec.Place, key string) *codec.Place {
	if l.wellKnown > 0 {
		return place
	}
	return place.Child(key)
}
