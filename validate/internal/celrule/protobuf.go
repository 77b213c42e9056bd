package celrule

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
)

// converter turns a record into a CEL value.
type converter struct {
	types.Adapter
	protobuf *dynamicpb.Types
}

func (c converter) convert(record any) ref.Val {
	if message, ok := record.(proto.Message); ok {
		return c.message(message.ProtoReflect())
	}
	return c.NativeToValue(record)
}

func (c converter) message(message protoreflect.Message) ref.Val {
	if held, ok := c.unpack(message); ok {
		return c.message(held)
	}
	value := c.NativeToValue(message.Interface())
	if object, ok := value.(celObject); ok && value.Type().TypeName() == string(message.Descriptor().FullName()) {
		return &protoObject{celObject: object, converter: c, message: message}
	}
	return value
}

// unpack opens an Any of one of the schema's types. cel-go would look only
// among the types that are compiled into this program.
func (c converter) unpack(message protoreflect.Message) (protoreflect.Message, bool) {
	var packed anypb.Any
	if message.Descriptor() != packed.ProtoReflect().Descriptor() {
		return nil, false
	}
	proto.Merge(&packed, message.Interface())
	held, err := anypb.UnmarshalNew(&packed, proto.UnmarshalOptions{Resolver: c.protobuf})
	if err != nil {
		return nil, false
	}
	return held.ProtoReflect(), true
}

type celObject interface {
	ref.Val
	traits.Indexer
	traits.FieldTester
	traits.Zeroer
}

// protoObject is a message that converts each of its message fields once.
// cel-go copies a Struct whenever it is read, at no cost, so reading one in a
// loop would take quadratic time.
type protoObject struct {
	celObject
	converter converter
	message   protoreflect.Message
	converted map[protoreflect.FieldNumber]ref.Val
}

// Get returns a field by name.
func (o *protoObject) Get(name ref.Val) ref.Val {
	field := o.message.Descriptor().Fields().ByName(protoreflect.Name(textOf(name)))
	if field == nil || field.Message() == nil || field.IsMap() && field.MapValue().Message() == nil || !o.message.Has(field) {
		return o.celObject.Get(name)
	}
	if o.converted == nil {
		o.converted = map[protoreflect.FieldNumber]ref.Val{}
	}
	if o.converted[field.Number()] == nil {
		o.converted[field.Number()] = o.converter.messages(field, o.message.Get(field))
	}
	return o.converted[field.Number()]
}

// messages converts a field that holds a message, or a list or map of them.
func (c converter) messages(field protoreflect.FieldDescriptor, value protoreflect.Value) ref.Val {
	switch {
	case field.IsMap():
		entries := make(map[ref.Val]ref.Val, value.Map().Len())
		for key, entry := range value.Map().Range {
			entries[c.NativeToValue(key.Interface())] = c.message(entry.Message())
		}
		return types.NewRefValMap(c, entries)
	case field.IsList():
		items := make([]ref.Val, value.List().Len())
		for i := range items {
			items[i] = c.message(value.List().Get(i).Message())
		}
		return types.NewRefValList(c, items)
	}
	return c.message(value.Message())
}
