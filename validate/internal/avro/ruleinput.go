package avro

import (
	"bytes"
	"time"

	"schemagate/validate/internal/codec"
)

// RuleInput returns a valid payload as the Go values that CEL reads.
func (s *schema) RuleInput(payload []byte, run *codec.Run) (any, error) {
	b := &valueBuilder{run: run}
	s.read(payload, run, b)
	return b.result, nil
}

// Go values are far larger than their Avro bytes. Charging steps for them lets
// the step budget bound the memory too.
const stepsPerObject, stepsPerValue = 16, 2

// valueBuilder is the sink that builds Go values.
type valueBuilder struct {
	run     *codec.Run
	parents []partial
	result  any
}

// partial is an object or an array that is being read. For an array, object is nil.
type partial struct {
	object map[string]any
	key    string
	array  []any
}

func (b *valueBuilder) full() bool     { return b.run.Exhausted() }
func (b *valueBuilder) field(f *field) { b.parents[len(b.parents)-1].key = f.name }
func (b *valueBuilder) key(key []byte) { b.parents[len(b.parents)-1].key = string(key) }

func (b *valueBuilder) open(n *node) {
	switch n.kind {
	case kindArray:
		b.parents = append(b.parents, partial{array: []any{}})
	case kindRecord, kindMap:
		b.run.Spend(stepsPerObject)
		b.parents = append(b.parents, partial{object: make(map[string]any, len(n.fields))})
	}
}

func (b *valueBuilder) close(n *node, _ int) {
	if n.kind == kindUnion {
		return
	}
	done := b.parents[len(b.parents)-1]
	if b.parents = b.parents[:len(b.parents)-1]; n.kind == kindArray {
		b.add(done.array)
	} else {
		b.add(done.object)
	}
}

func (b *valueBuilder) scalar(n *node, value scalar) {
	if n.usuallyConverted() {
		b.add(b.convertedValue(n, value))
	} else {
		b.add(storedValue(n, value))
	}
}

func (b *valueBuilder) add(value any) {
	b.run.Spend(stepsPerValue)
	if len(b.parents) == 0 {
		b.result = value
	} else if parent := &b.parents[len(b.parents)-1]; parent.object != nil {
		parent.object[parent.key] = value
	} else {
		parent.array = append(parent.array, value)
	}
}

// usuallyConverted is true of the logical types that every rule sees converted.
func (n *node) usuallyConverted() bool { return n.logical == logicalTimestamp || n.isDecimal() }

// convertedKind is the kind of convertedValue, or 0 for a type that has none.
func (n *node) convertedKind() codec.Kinds {
	switch n.logical {
	case logicalDate, logicalTimestamp, logicalLocalTimestamp:
		return codec.Timestamp
	case logicalTime:
		return codec.Duration
	case logicalDecimal, logicalBigDecimal:
		return codec.Double
	}
	return 0
}

// convertedValue reads a date or a local timestamp in UTC, and a time of day as
// the time since midnight.
func (b *valueBuilder) convertedValue(n *node, value scalar) any {
	switch n.convertedKind() {
	case codec.Timestamp:
		return timeOf(n, value.integer)
	case codec.Duration:
		return timeOf(n, value.integer).Sub(time.Unix(0, 0))
	}
	nearest, _ := b.run.ParseFloat([]byte(value.decimal.String()), 64) // infinite if out of range
	return nearest
}

func storedValue(n *node, value scalar) any {
	switch n.kind {
	case kindBoolean:
		return value.integer == 1
	case kindInt, kindLong:
		return value.integer
	case kindFloat, kindDouble:
		return value.float
	case kindString:
		return string(value.bytes)
	case kindEnum:
		return n.symbols[value.integer]
	case kindBytes, kindFixed:
		return bytes.Clone(value.bytes)
	}
	return nil
}
