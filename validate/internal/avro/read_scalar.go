package avro

import (
	"encoding/binary"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/fault"
)

// The longest varints that Java reads.
const (
	maxIntBytes  = 5
	maxLongBytes = binary.MaxVarintLen64
)

// scalar is a value without parts. Its type says which field holds it.
type scalar struct {
	integer int64 // also a boolean, and an enum's index
	float   float64
	bytes   []byte // also a string
	decimal decimal
}

func (r *reader) scalar(n *node) (value scalar) {
	switch n.kind {
	case kindBoolean:
		if value.integer = int64(r.littleEndian(1)); value.integer > 1 {
			r.report(fault.Malformed(r.pointer(), "is a boolean that is neither 0 nor 1"))
		}
	case kindInt, kindLong:
		value.integer = r.integer(n)
	case kindEnum:
		if value.integer = r.varint(maxIntBytes); value.integer < 0 || value.integer >= int64(len(n.symbols)) {
			v := r.run.Faults.NotInEnum(r.pointer(), strconv.AppendInt(nil, value.integer, 10), n.names)
			r.report(fault.Hinted(v, "its index is outside the enum: check that it was written with the schema whose id it carries"))
		}
	case kindFloat:
		value.float = float64(math.Float32frombits(uint32(r.littleEndian(4))))
	case kindDouble:
		value.float = math.Float64frombits(r.littleEndian(8))
	case kindString:
		if value.bytes = r.text("is not UTF-8 text"); n.logical == logicalUUID && !codec.IsUUID(value.bytes) {
			got, _ := jsontext.AppendQuote(nil, value.bytes) // bad UTF-8 is replaced, and already listed
			r.report(badFormat(n, r.pointer(), got))
		}
	case kindBytes:
		length := int64(len(r.rest))
		if !n.unprefixed {
			length = r.varint(maxLongBytes)
		}
		value.bytes = r.take(length)
	case kindFixed:
		value.bytes = r.take(int64(n.size))
	}
	if n.isDecimal() {
		var problem wording
		if value.decimal, problem = r.decimal.read(n, value.bytes); problem != nil {
			r.report(problem(n, r.pointer(), nil))
		}
	}
	return value
}

func (r *reader) integer(n *node) int64 {
	longest := maxLongBytes
	if n.kind == kindInt {
		longest = maxIntBytes
	}
	value := r.varint(longest)
	switch {
	case n.usual.has(value):
	case !n.bounds().has(value):
		r.report(outOfRange(n, r.pointer(), strconv.AppendInt(nil, value, 10)))
	case r.sink == nil && !r.run.Warnings.Truncated: // A sink is for a payload that has had its warnings.
		r.run.Warnings.Add(outsideYears(n, r.pointer(), strconv.AppendInt(nil, value, 10), value))
	}
	return value
}

func (r *reader) varint(longest int) int64 {
	value, size := binary.Varint(r.rest)
	switch {
	case size == 0 && len(r.rest) < longest:
		r.abandon("is cut short")
	case size <= 0 || size > longest:
		r.abandon("has a number that runs on for too many bytes")
	default:
		r.rest = r.rest[size:]
		return value
	}
	return 0
}

func (r *reader) littleEndian(size int64) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) text(complaint string) []byte {
	text := r.take(r.varint(maxLongBytes))
	if !utf8.Valid(text) {
		r.report(fault.Malformed(r.pointer(), complaint))
	}
	return text
}

func (r *reader) take(length int64) (taken []byte) {
	switch {
	case length < 0:
		r.abandon("has a negative length")
	case length > int64(len(r.rest)):
		r.abandon("is cut short")
	default:
		taken, r.rest = r.rest[:length:length], r.rest[length:]
	}
	return taken
}
