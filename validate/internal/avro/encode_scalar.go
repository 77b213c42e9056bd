package avro

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/jsontape"
)

// number encodes a JSON number as n.
func (e *encoder) number(n *node, v jsontape.Value) {
	switch {
	case n.kind == kindInt || n.kind == kindLong:
		e.integer(n, v)
	case n.kind == kindFloat || n.kind == kindDouble:
		e.nearestFloat(n, v)
	case n.isDecimal():
		e.decimalText(n, v, v.Raw())
	case n.variableScale:
		e.variableScaleDecimal(n, v, v.Raw())
	default:
		e.refuse(n, v, wrongType)
	}
}

func (e *encoder) integer(n *node, v jsontape.Value) {
	value, ok := shortInteger(v.Raw())
	if !ok {
		number, _ := e.digits.Parse(v.Raw())
		if number = number.Trimmed(); number.Exponent < 0 {
			e.refuse(n, v, notWhole)
			return
		}
		value, ok = asLong(number)
	}
	if !ok || !n.bounds().has(value) {
		e.refuse(n, v, outOfRange)
		return
	}
	e.inBounds(n, v, value)
}

// shortInteger reads a JSON number that is only digits, too few to overflow.
func shortInteger(number []byte) (value int64, ok bool) {
	const safeDigits = 18
	digits, sign := number, int64(1)
	if number[0] == '-' {
		digits, sign = number[1:], -1
	}
	if len(digits) > safeDigits {
		return 0, false
	}
	for _, c := range digits {
		if !exact.IsDigit(c) {
			return 0, false
		}
		value = value*10 + int64(c-'0')
	}
	return sign * value, true
}

// asLong converts a whole number, if it fits.
func asLong(number exact.Number) (value int64, fits bool) {
	magnitude, fits := number.Magnitude()
	if number.Negative {
		return -int64(magnitude), fits && magnitude <= 1<<63
	}
	return int64(magnitude), fits && magnitude < 1<<63
}

// timeText encodes ISO 8601 text as an int or long.
func (e *encoder) timeText(n *node, v jsontape.Value) {
	value, truncated, problem := parseTime(n, v.Text())
	if problem != nil {
		e.refuse(n, v, problem)
		return
	}
	if truncated {
		if e.loss += lossOfDigits; e.wants(&e.run.Warnings) {
			e.run.Warnings.Add(truncatedTime(n, v.Pointer(), v.Raw()))
		}
	}
	e.inBounds(n, v, value)
}

// inBounds writes a value that is within n's bounds.
func (e *encoder) inBounds(n *node, v jsontape.Value, value int64) {
	if !n.usual.has(value) && e.wants(&e.run.Warnings) {
		e.run.Warnings.Add(outsideYears(n, v.Pointer(), v.Raw(), value))
	}
	e.long(value)
}

// bounds returns the range of an int or long.
func (n *node) bounds() span {
	switch {
	case n.logical == logicalTime:
		return span{0, secondsPerDay*powersOfTen[n.scale] - 1}
	case n.kind == kindInt:
		return span{math.MinInt32, math.MaxInt32}
	}
	return span{math.MinInt64, math.MaxInt64}
}

func (e *encoder) nearestFloat(n *node, v jsontape.Value) {
	bits := 64
	if n.kind == kindFloat {
		bits = 32
	}
	value, err := e.run.ParseFloat(v.Raw(), bits)
	if err != nil {
		e.refuse(n, v, outOfRange)
	}
	e.float(n, value)
}

func (e *encoder) float(n *node, value float64) {
	if n.kind == kindFloat {
		e.out = binary.LittleEndian.AppendUint32(e.out, math.Float32bits(float32(value)))
	} else {
		e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(value))
	}
}

// text encodes a JSON string as n.
func (e *encoder) text(n *node, v jsontape.Value) {
	text := v.Text()
	if n.kind == kindString {
		if n.logical == logicalUUID && !codec.IsUUID(text) {
			e.refuse(n, v, badFormat)
		}
		e.bytes(text)
		return
	}
	e.run.Spend(len(text) / 64)
	switch n.kind {
	case kindEnum:
		symbol, ok := n.numberOf(text)
		if !ok && e.fail() {
			e.run.Faults.Add(e.run.Faults.NotInEnum(v.Pointer(), v.Raw(), n.names))
		}
		e.long(int64(symbol))
	case kindBytes, kindFixed:
		e.binary(n, v)
	case kindInt, kindLong:
		e.timeText(n, v)
	case kindRecord:
		if n.variableScale && !e.run.DecimalStringsAreBytes && e.isNumber(text) {
			e.variableScaleDecimal(n, v, text)
		} else {
			e.refuse(n, v, wrongType)
		}
	default:
		value, ok := codec.NonFinite(text)
		if !ok || n.kind != kindFloat && n.kind != kindDouble {
			e.refuse(n, v, wrongType)
		}
		e.float(n, value)
	}
}

// binary encodes a JSON string as a bytes or fixed.
func (e *encoder) binary(n *node, v jsontape.Value) {
	text := v.Text()
	switch {
	case n.isDecimal() && !e.run.DecimalStringsAreBytes && (!n.connectDecimal || e.isNumber(text)):
		e.decimalText(n, v, text)
	case n.logical == logicalUUID && codec.IsUUID(text):
		e.out = appendUUIDBytes(e.out, text)
	default:
		if problem := e.codePoints(n, text); problem != nil {
			e.refuse(n, v, problem)
		}
	}
}

// codePoints writes the specification's JSON form of bytes: a character for each.
func (e *encoder) codePoints(n *node, text []byte) wording {
	// In UTF-8, the characters from 128 to 255 are 0xC2 or 0xC3, and then one more byte.
	length := len(text) - bytes.Count(text, []byte{0xC2}) - bytes.Count(text, []byte{0xC3})
	e.length(n, length)
	start := len(e.out)
	e.out = slices.Grow(e.out, length+1)[:start+length]
	if !narrow(e.out[start:start+length+1], text) {
		return notBytes
	}
	switch {
	case n.kind == kindFixed && length != n.size:
		return wrongSize
	case n.isDecimal():
		_, problem := e.decimal.read(n, e.out[start:])
		return problem
	}
	return nil
}

// narrow writes each character of UTF-8 text as one byte, and needs room for one more. It reports
// whether they all fit in a byte. Bytes are often random, so it does not branch on them.
func narrow(dst, text []byte) bool {
	var at int
	var carried byte
	for _, c := range text {
		if c > 0xC3 {
			return false
		}
		isLead := c >> 7 & (c >> 6)
		dst[at] = c + carried
		at, carried = at+int(1-isLead), (isLead&c)<<6
	}
	return true
}
