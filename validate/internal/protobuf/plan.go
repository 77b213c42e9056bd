package protobuf

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// message is a message type, laid out so that checking a record asks nothing
// of the descriptors.
type message struct {
	descriptor protoreflect.MessageDescriptor
	form       form
	decimal    *decimalType // set if a number may stand for the object
	fields     []*field     // extensions too, by ascending number
	required   []*field
	byName     map[string]*field // under every spelling
	names      *fault.Names      // of fields, for hints
	// spellings numbers the names of byName, and spelled has the field for each number.
	spellings *jsontape.Fields
	spelled   []*field
}

type field struct {
	descriptor  protoreflect.FieldDescriptor
	name        string // as the .proto spells it; an extension's full name in brackets
	number      protowire.Number
	kind        protoreflect.Kind
	wireType    protowire.Type // of one value that is not packed
	list        bool
	packed      bool
	required    bool
	isMap       bool   // message is then the entry: a key, and a value
	implicit    bool   // its default value is not written
	defaultBits uint64 // of that value: zero, unless an enum starts with another number
	oneof       string // the oneof that it belongs to, if any
	message     *message
	enum        *enum
}

type enum struct {
	known   map[int32]bool
	symbols *jsontape.Fields // numbers its names in the schema's order
	values  []int32          // in that order
	quoted  []string         // its names as JSON text, in that order
	names   *fault.Names     // the same, for hints
	closed  bool             // it refuses numbers that it does not name
	isNull  bool             // google.protobuf.NullValue
}

func (m *message) byNumber(number protowire.Number) *field {
	if i := int(number) - 1; i < len(m.fields) && m.fields[i].number == number {
		return m.fields[i]
	}
	i, found := slices.BinarySearchFunc(m.fields, number, func(f *field, n protowire.Number) int { return cmp.Compare(f.number, n) })
	if !found {
		return nil
	}
	return m.fields[i]
}

// takesNull reports whether null is a value of the field, rather than its absence.
func (f *field) takesNull() bool {
	return !f.list && (f.enum != nil && f.enum.isNull || f.message != nil && f.message.form == formValue)
}

type planner struct {
	messages map[string]*message
	enums    map[protoreflect.FullName]*enum
}

// scope is a file or a message: something that declares types.
type scope interface {
	Messages() protoreflect.MessageDescriptors
	Extensions() protoreflect.ExtensionDescriptors
}

// planMessages lays out every message in files, by its full name.
func planMessages(files *protoregistry.Files) map[string]*message {
	p := planner{messages: map[string]*message{}, enums: map[protoreflect.FullName]*enum{}}
	for file := range files.RangeFiles {
		p.addScope(file)
	}
	for _, m := range p.messages {
		slices.SortFunc(m.fields, func(a, b *field) int { return cmp.Compare(a.number, b.number) })
		names := make([]string, len(m.fields))
		for i, f := range m.fields {
			names[i] = f.name
		}
		m.names = fault.NewNames(names)
		spellings := slices.Collect(maps.Keys(m.byName))
		for _, name := range spellings {
			m.spelled = append(m.spelled, m.byName[name])
		}
		m.spellings = jsontape.NewFields(spellings)
	}
	planDecimals(p.messages, dynamicpb.NewTypes(files))
	return p.messages
}

func (p planner) addScope(s scope) {
	for i := range s.Messages().Len() {
		descriptor := s.Messages().Get(i)
		for j := range descriptor.Fields().Len() {
			p.addField(descriptor.Fields().Get(j))
		}
		p.message(descriptor)
		p.addScope(descriptor)
	}
	for i := range s.Extensions().Len() {
		p.addField(s.Extensions().Get(i))
	}
}

func (p planner) message(descriptor protoreflect.MessageDescriptor) *message {
	name := string(descriptor.FullName())
	if p.messages[name] == nil {
		p.messages[name] = &message{descriptor: descriptor, form: formOf(descriptor), byName: map[string]*field{}}
	}
	return p.messages[name]
}

func (p planner) addField(descriptor protoreflect.FieldDescriptor) {
	owner := p.message(descriptor.ContainingMessage())
	f := &field{
		descriptor: descriptor,
		name:       string(descriptor.Name()),
		number:     descriptor.Number(),
		kind:       descriptor.Kind(),
		wireType:   wireTypeOf(descriptor.Kind()),
		list:       descriptor.IsList(),
		packed:     descriptor.IsPacked(),
		isMap:      descriptor.IsMap(),
		implicit:   !descriptor.HasPresence() && !descriptor.HasDefault() && !descriptor.IsList() && !owner.descriptor.IsMapEntry(),
	}
	if descriptor.IsExtension() {
		f.name = descriptor.TextName()
	}
	if oneof := descriptor.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = string(oneof.Name())
	}
	if descriptor.Message() != nil {
		f.message = p.message(descriptor.Message())
	}
	if descriptor.Enum() != nil {
		f.enum, f.defaultBits = p.enum(descriptor.Enum()), uint64(descriptor.Enum().Values().Get(0).Number())
	}

	owner.fields = append(owner.fields, f)
	if f.required = descriptor.Cardinality() == protoreflect.Required; f.required {
		owner.required = append(owner.required, f)
	}
	// Where one field's JSON name is another's own name, the JSON name wins, unless
	// that would leave the other field without any name.
	if other := owner.descriptor.Fields().ByName(protoreflect.Name(descriptor.JSONName())); other == nil || other == descriptor || other.JSONName() != descriptor.JSONName() {
		owner.byName[descriptor.JSONName()] = f
	}
	for _, name := range []string{f.name, descriptor.TextName()} {
		if owner.byName[name] == nil {
			owner.byName[name] = f
		}
	}
}

func (p planner) enum(descriptor protoreflect.EnumDescriptor) *enum {
	if known := p.enums[descriptor.FullName()]; known != nil {
		return known
	}
	e := &enum{
		known:  map[int32]bool{},
		closed: descriptor.IsClosed(),
		isNull: descriptor.FullName() == "google.protobuf.NullValue",
	}
	var names []string
	for i := range descriptor.Values().Len() {
		value := descriptor.Values().Get(i)
		names, e.values = append(names, string(value.Name())), append(e.values, int32(value.Number()))
		e.known[int32(value.Number())] = true
		e.quoted = append(e.quoted, strconv.Quote(string(value.Name())))
	}
	e.symbols, e.names = jsontape.NewFields(names), fault.NewNames(e.quoted)
	p.enums[descriptor.FullName()] = e
	return e
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

func (e *enum) allows(number int32) bool { return !e.closed || e.known[number] }
