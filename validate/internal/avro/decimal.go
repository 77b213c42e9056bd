package avro

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"schemagate/validate/internal/jsontape"
)

// maxDecimalDigits holds whatever precision a schema declares, because
// converting between bases takes quadratic time.
const maxDecimalDigits = 1000

// decimalText encodes decimal text exactly, or refuses it.
func (e *encoder) decimalText(n *node, v jsontape.Value, text []byte) {
	number, ok := e.parseNumber(text)
	scale := int64(n.scale)
	if n.logical == logicalBigDecimal {
		scale = -number.exponent // 1.50 keeps its two places
	}
	number.exponent += scale
	number = number.trimmed()
	switch {
	case !ok || scale != int64(int32(scale)):
		e.refuse(n, v, badFormat)
	case number.exponent < 0:
		e.refuse(n, v, tooManyPlaces)
	case number.length() > int64(min(n.precision, maxDecimalDigits)):
		e.refuse(n, v, tooManyDigits)
	case e.trying:
	default:
		e.run.Spend(int(number.length() * number.length() / 64))
		e.unscaled(n, e.decimal.twosComplement(number), scale)
	}
}

func (e *encoder) unscaled(n *node, unscaled []byte, scale int64) {
	switch {
	case n.logical == logicalBigDecimal:
		var buffer [binary.MaxVarintLen64]byte
		e.long(int64(binary.PutVarint(buffer[:], int64(len(unscaled))) + len(unscaled) + binary.PutVarint(buffer[:], scale)))
		e.bytes(unscaled)
		e.long(scale)
	case n.kind == kindBytes:
		e.bytes(unscaled)
	case e.hasRoom(n.size):
		for range n.size - len(unscaled) {
			e.out = append(e.out, signByte(unscaled[0]))
		}
		e.out = append(e.out, unscaled...)
	}
}

// decimalScratch is reused so that decimals do not allocate. What its methods
// return lives until the next call.
type decimalScratch struct {
	bytes         []byte
	value, weight big.Int
}

// twosComplement returns a whole number in the fewest big-endian bytes.
func (s *decimalScratch) twosComplement(number exactNumber) []byte {
	size := int(number.length()/2 + 1)
	s.bytes = slices.Grow(s.bytes[:0], size)[:size]
	clear(s.bytes)
	for i := range number.length() {
		carry := int(number.digit(i))
		if number.negative {
			carry = -carry
		}
		for at := size - 1; at >= 0; at-- {
			carry += int(s.bytes[at]) * 10
			s.bytes[at], carry = byte(carry), carry>>8
		}
	}
	return withoutPadding(s.bytes)
}

// decimal is unscaled × 10^-scale.
type decimal struct {
	unscaled *big.Int
	scale    int64
}

// read checks the content of a bytes or fixed that holds a decimal.
func (s *decimalScratch) read(n *node, content []byte) (decimal, wording) {
	scale := int64(n.scale)
	if n.logical == logicalBigDecimal {
		content, scale = splitBigDecimal(content)
	}
	if len(content) == 0 {
		return decimal{}, notDecimalBytes
	}
	if content = withoutPadding(content); len(content) > maxDecimalDigits/2 {
		return decimal{}, tooManyDigits
	}
	s.value.SetBytes(content)
	if signByte(content[0]) != 0 {
		s.value.Sub(&s.value, s.weight.Lsh(s.weight.SetInt64(1), uint(8*len(content))))
	}
	if s.value.CmpAbs(n.tooMany) >= 0 {
		return decimal{}, tooManyDigits
	}
	return decimal{&s.value, scale}, nil
}

// splitBigDecimal reads a bytes and then an int. It returns nil for anything else.
func splitBigDecimal(content []byte) (unscaled []byte, scale int64) {
	length, size := binary.Varint(content)
	if size <= 0 || length < 0 || length >= int64(len(content)-size) {
		return nil, 0
	}
	unscaled, rest := content[size:size+int(length)], content[size+int(length):]
	if scale, size = binary.Varint(rest); size != len(rest) || scale < math.MinInt32 || scale > math.MaxInt32 {
		return nil, 0
	}
	return unscaled, scale
}

func signByte(first byte) byte { return byte(int8(first) >> 7) }

func withoutPadding(number []byte) []byte {
	for len(number) > 1 && number[0] == signByte(number[1]) {
		number = number[1:]
	}
	return number
}

// String spells the decimal exactly, in a way that keeps its scale.
func (d decimal) String() string {
	const mostPlaces = 100
	digits, sign := d.unscaled.String(), ""
	switch {
	case d.scale == 0:
		return digits
	case d.scale < 0 || d.scale > mostPlaces:
		return digits + "e" + strconv.FormatInt(-d.scale, 10)
	case d.unscaled.Sign() < 0:
		digits, sign = digits[1:], "-"
	}
	digits = strings.Repeat("0", max(int(d.scale)+1-len(digits), 0)) + digits
	point := len(digits) - int(d.scale)
	return sign + digits[:point] + "." + digits[point:]
}
