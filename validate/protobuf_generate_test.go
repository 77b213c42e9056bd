package validate_test

import (
	"math"
	"math/rand/v2"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// protoGenerator makes valid messages at random, favouring the edges of ranges.
type protoGenerator struct {
	protoOracle
	random *rand.Rand
}

func protoPick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (g protoGenerator) generate(descriptor protoreflect.MessageDescriptor, depth int) protoreflect.Message {
	message := dynamicpb.NewMessage(descriptor)
	if known := g.wellKnown(descriptor.FullName()); known != nil {
		binary, _ := proto.MarshalOptions{Deterministic: true}.Marshal(known)
		_ = proto.Unmarshal(binary, message)
		return message
	}
	if descriptor.FullName() == "google.protobuf.Any" {
		held := protoPick(g.random, g.message, g.message.Fields().ByName("took").Message(), g.message.Fields().ByName("doc").Message(), descriptor)
		binary, _ := proto.MarshalOptions{Deterministic: true}.Marshal(g.generate(held, depth+1).Interface())
		message.Set(descriptor.Fields().Get(0), protoreflect.ValueOfString("type.googleapis.com/"+string(held.FullName())))
		message.Set(descriptor.Fields().Get(1), protoreflect.ValueOfBytes(binary))
		return message
	}
	for i := range descriptor.Fields().Len() {
		g.maybeFill(message, descriptor.Fields().Get(i), depth)
	}
	extensions := descriptor.ParentFile().Extensions()
	for i := range extensions.Len() {
		if extension := extensions.Get(i); extension.ContainingMessage() == descriptor {
			g.maybeFill(message, dynamicpb.NewExtensionType(extension).TypeDescriptor(), depth)
		}
	}
	return message
}

func (g protoGenerator) wellKnown(name protoreflect.FullName) proto.Message {
	nanos := protoPick[int32](g.random, 0, 1, 500_000_000, 999_999_999)
	value, _ := structpb.NewValue(protoPick[any](g.random, nil, 1.5, "", true, []any{nil, 0, []any{}}, map[string]any{"a/b": map[string]any{}}))
	switch name {
	case "google.protobuf.Timestamp":
		return &timestamppb.Timestamp{Seconds: protoPick(g.random, 0, -62135596800, 253402300799, g.random.Int64N(1<<32)), Nanos: nanos}
	case "google.protobuf.Duration":
		sign := protoPick[int32](g.random, 1, -1)
		return &durationpb.Duration{Seconds: int64(sign) * protoPick[int64](g.random, 0, 3, 315576000000), Nanos: sign * nanos}
	case "google.protobuf.FieldMask":
		return &fieldmaskpb.FieldMask{Paths: []string{"a", "user.display_name"}[:g.random.IntN(3)]}
	case "google.protobuf.Value":
		return value
	}
	return nil
}

func (g protoGenerator) maybeFill(message protoreflect.Message, field protoreflect.FieldDescriptor, depth int) {
	if field.Cardinality() != protoreflect.Required && g.random.IntN(3+depth*depth*8) > 0 {
		return
	}
	if !field.IsMap() && !field.IsList() {
		message.Set(field, g.value(field, depth))
		return
	}
	for range g.random.IntN(4) {
		if field.IsMap() {
			message.Mutable(field).Map().Set(g.value(field.MapKey(), depth).MapKey(), g.value(field.MapValue(), depth))
		} else {
			message.Mutable(field).List().Append(g.value(field, depth))
		}
	}
}

func (g protoGenerator) value(field protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	bits := protoPick(g.random, 0, 1, 127, 128, math.MaxInt32, 1<<31, math.MaxInt64, 1<<63, math.MaxUint64, g.random.Uint64())
	number := protoPick(g.random, 0, math.Copysign(0, -1), 0.1, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat32, 5e-324, g.random.NormFloat64())
	text := protoPick(g.random, "", "a", "\"\\\n\x00", "日本語 😀", "\uFFFD?>~", strings.Repeat("x", 126), strings.Repeat("y", 300))
	switch field.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(bits%2 == 0)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(field.Enum().Values().Get(g.random.IntN(field.Enum().Values().Len())).Number())
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(int32(bits))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return protoreflect.ValueOf(int64(bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(bits))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOf(bits)
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(float32(number))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(number)
	case protoreflect.StringKind:
		return protoreflect.ValueOf(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(text))
	}
	return protoreflect.ValueOf(g.generate(field.Message(), depth+1))
}
