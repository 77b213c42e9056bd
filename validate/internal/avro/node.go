package avro

import (
	"math/big"

	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// kind is an Avro type, which decides the bytes on the wire.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBytes
	kindString
	kindFixed
	kindEnum
	kindArray
	kindMap
	kindRecord
	kindUnion
)

var primitiveKinds = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong,
	"float": kindFloat, "double": kindDouble, "bytes": kindBytes, "string": kindString,
}

// logical is what a logical type makes of its underlying type.
type logical uint8

const (
	plain logical = iota
	logicalDate
	logicalTime
	logicalTimestamp
	logicalLocalTimestamp
	logicalDecimal
	logicalBigDecimal
	logicalUUID
)

// node is one type of a schema. Recursive types make cycles.
type node struct {
	kind    kind
	logical logical
	name    string // the full name of a record, enum or fixed
	label   string // what wraps a value of this type in a union: name, or "long", "map"…
	doc     string

	fields  []*field
	numbers *jsontape.Fields // of fields or symbols
	symbols []string
	quoted  []string     // the symbols as JSON text
	names   *fault.Names // of fields, or the quoted symbols, for hints
	element *node        // of an array or map
	union   *union
	size    int  // of a fixed
	usual   span // of an int or long: the values that cause neither a fault nor a warning
	// unprefixed marks a bytes that is the whole schema. Confluent's clients write
	// it without its length, since the end of the payload is its end.
	unprefixed bool

	logicalName string
	precision   int      // of a decimal
	scale       int      // digits after the point: of a decimal, or of a time's seconds
	tooMany     *big.Int // the least unscaled decimal with too many digits
	// connectDecimal marks a decimal that only Kafka Connect knows as one. To Avro
	// it is plain bytes, so it also takes those.
	connectDecimal bool
	// variableScale marks Debezium's record of a scale and a value, which also takes a number.
	variableScale bool
}

// numberOf finds a record's field or an enum's symbol. Other kinds of node have neither.
func (n *node) numberOf(name []byte) (number int, found bool) {
	if n.numbers == nil {
		return jsontape.Undeclared, false
	}
	number = n.numbers.Named(name)
	return number, number != jsontape.Undeclared
}

func (n *node) isDecimal() bool {
	return n.logical == logicalDecimal || n.logical == logicalBigDecimal
}

// field is a field of a record.
type field struct {
	name   string
	quoted string // name as JSON text
	node   *node
	doc    string
	// fullName and tags are for rules.
	fullName string
	tags     []string

	defaultState   defaultState
	defaultText    string // as the schema gives it
	defaultEncoded []byte
}

type defaultState uint8

const (
	defaultNone defaultState = iota
	defaultPending
	defaultUsable
	defaultUnfit // the schema gives one that is not of the field's type
)
