package protobuf

import (
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// form is how a message is written in JSON. Most are objects, but the
// well-known types each have a way of their own.
type form uint8

const (
	formObject form = iota
	formAny
	formTimestamp
	formDuration
	formFieldMask
	formValue
	formOnlyField // as its one field: the wrappers, Struct and ListValue
)

var forms = map[protoreflect.Name]form{
	"Any": formAny, "Timestamp": formTimestamp, "Duration": formDuration, "FieldMask": formFieldMask, "Value": formValue,
	"Struct": formOnlyField, "ListValue": formOnlyField,
	"BoolValue": formOnlyField, "StringValue": formOnlyField, "BytesValue": formOnlyField,
	"Int32Value": formOnlyField, "Int64Value": formOnlyField, "UInt32Value": formOnlyField, "UInt64Value": formOnlyField,
	"FloatValue": formOnlyField, "DoubleValue": formOnlyField,
}

// The places of the well-known types' fields in message.fields.
const (
	anyTypeURL, anyValue   = 0, 1
	timeSeconds, timeNanos = 0, 1
	entryKey, entryValue   = 0, 1

	valueNull, valueNumber, valueString, valueBool, valueStruct, valueList = 0, 1, 2, 3, 4, 5
)

// The ranges of Timestamp (years 1 to 9999) and Duration (10,000 years).
const (
	minTimestampSeconds = -62_135_596_800
	maxTimestampSeconds = 253_402_300_799
	maxDurationSeconds  = 315_576_000_000
	maxNanos            = 999_999_999
)

// formOf knows a well-known type by its name and fields, so that a schema may
// bring its own copy of one, but not pass something else off as it.
func formOf(descriptor protoreflect.MessageDescriptor) form {
	if descriptor.FullName().Parent() != "google.protobuf" {
		return formObject
	}
	standard, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName())
	if err != nil || !sameFields(descriptor.Fields(), standard.Descriptor().Fields()) {
		return formObject
	}
	return forms[descriptor.Name()]
}

func sameFields(fields, standard protoreflect.FieldDescriptors) bool {
	for i := range standard.Len() {
		want := standard.Get(i)
		got := fields.ByNumber(want.Number())
		if got == nil || got.Kind() != want.Kind() || got.Cardinality() != want.Cardinality() || got.IsMap() != want.IsMap() ||
			got.Message() != nil && got.Message().FullName() != want.Message().FullName() {
			return false
		}
	}
	return fields.Len() == standard.Len()
}
