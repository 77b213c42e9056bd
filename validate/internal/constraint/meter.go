package constraint

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protovalidate-go has no limit of its own, and a rule with two loops over one
// list takes hours. So it is given a view of the record that charges for each
// value that is read, and that panics once the budget is spent.

const (
	readSteps        = 4
	textBytesPerStep = 16
	ruleBytesPerStep = 64 // a long rule, such as a list of allowed values, is slow for each value
)

// price is what a field's rules add to the cost of reading it.
type price struct {
	perValue int
	perText  int // for each textBytesPerStep
}

type meter struct {
	prices  map[protoreflect.FieldDescriptor]price
	steps   int // that are left
	started time.Time
	failure error // why the record gets no verdict
}

func (m *meter) exhausted() bool { return m.steps < 0 }

func (m *meter) spend(steps int) {
	if m.steps -= steps; m.exhausted() {
		panic("the budget is spent")
	}
}

func (m *meter) abandon(failure error) {
	m.failure = failure
	panic("the check is abandoned")
}

// read charges for a value of a field, and returns a view of it that charges too.
func (m *meter) read(value protoreflect.Value, cost price) protoreflect.Value {
	m.spend(readSteps + cost.perValue)
	switch content := value.Interface().(type) {
	case string:
		m.spend(len(content) * (1 + cost.perText) / textBytesPerStep)
	case []byte:
		m.spend(len(content) * (1 + cost.perText) / textBytesPerStep)
	case protoreflect.List:
		return protoreflect.ValueOfList(meteredList{content, m, cost})
	case protoreflect.Map:
		return protoreflect.ValueOfMap(meteredMap{content, m, cost})
	case protoreflect.Message:
		if content.Descriptor().ParentFile().Package() != "google.protobuf" {
			return protoreflect.ValueOfMessage(&meteredMessage{content, m})
		}
		// CEL knows a Timestamp and its like by their Go types, so they are paid for whole.
		m.spend(proto.Size(content.Interface()) * (textBytesPerStep + cost.perText) / textBytesPerStep)
	}
	return value
}

type meteredMessage struct {
	protoreflect.Message
	meter *meter
}

func (m *meteredMessage) Interface() protoreflect.ProtoMessage { return m }
func (m *meteredMessage) ProtoReflect() protoreflect.Message   { return m }

func (m *meteredMessage) Get(field protoreflect.FieldDescriptor) protoreflect.Value {
	return m.meter.read(m.Message.Get(field), m.meter.prices[field])
}

// Range is how CEL compares messages.
func (m *meteredMessage) Range(visit func(protoreflect.FieldDescriptor, protoreflect.Value) bool) {
	m.Message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		return visit(field, m.meter.read(value, price{}))
	})
}

type meteredList struct {
	protoreflect.List
	meter *meter
	cost  price
}

func (l meteredList) Get(i int) protoreflect.Value { return l.meter.read(l.List.Get(i), l.cost) }

type meteredMap struct {
	protoreflect.Map
	meter *meter
	cost  price
}

func (m meteredMap) Get(key protoreflect.MapKey) protoreflect.Value {
	return m.meter.read(m.Map.Get(key), m.cost)
}

// Range goes in the order of the keys' text, so that a record always gets the same violations.
func (m meteredMap) Range(visit func(protoreflect.MapKey, protoreflect.Value) bool) {
	type namedKey struct {
		key  protoreflect.MapKey
		text string
	}
	keys := make([]namedKey, 0, m.Len())
	for key := range m.Map.Range {
		m.meter.read(key.Value(), m.cost)
		keys = append(keys, namedKey{key, key.String()})
	}
	slices.SortFunc(keys, func(a, b namedKey) int { return cmp.Compare(a.text, b.text) })
	for _, named := range keys {
		if !visit(named.key, m.Get(named.key)) {
			return
		}
	}
}
