package avro

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"

	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/jsontape"
)

// decimalText encodes decimal text exactly, or refuses it.
func (e *encoder) decimalText(n *node, v jsontape.Value, text []byte) {
	switch unscaled, scale := e.scaled(n, v, text); {
	case unscaled == nil:
	case n.logical == logicalBigDecimal:
		var buffer [binary.MaxVarintLen64]byte
		e.length(n, binary.PutVarint(buffer[:], int64(len(unscaled)))+len(unscaled)+binary.PutVarint(buffer[:], scale))
		e.bytes(unscaled)
		e.long(scale)
	case n.kind == kindBytes:
		e.length(n, len(unscaled))
		e.out = append(e.out, unscaled...)
	case len(unscaled) > n.size:
		e.refuse(n, v, tooManyBytes)
	case e.hasRoom(n.size):
		for range n.size - len(unscaled) {
			e.out = append(e.out, exact.SignByte(unscaled[0]))
		}
		e.out = append(e.out, unscaled...)
	}
}

func (e *encoder) isNumber(text []byte) bool {
	_, ok := e.digits.Parse(text)
	return ok
}

// scaled converts decimal text to n's scale. It returns no bytes if it refuses
// the text, or if they are not needed.
func (e *encoder) scaled(n *node, v jsontape.Value, text []byte) (unscaled []byte, scale int64) {
	number, ok := e.digits.Parse(text)
	scale = int64(n.scale)
	if n.logical == logicalBigDecimal {
		scale = -number.Exponent // 1.50 keeps its two places
	}
	number.Exponent += scale
	number = number.Trimmed()
	switch {
	case !ok || scale != int64(int32(scale)):
		e.refuse(n, v, badFormat)
	case number.Exponent < 0:
		e.refuse(n, v, tooManyPlaces)
	case number.Length() > int64(min(n.precision, exact.MaxDecimalDigits)):
		e.refuse(n, v, tooManyDigits)
	case e.trying && !n.connectDecimal:
		// An attempt needs no bytes, except for a Connect decimal: only its bytes show whether it fits a fixed.
	default:
		e.run.Spend(int(number.Length() * number.Length() / 64))
		e.decimal.bytes = number.AppendTwosComplement(e.decimal.bytes[:0])
		unscaled = e.decimal.bytes
	}
	return unscaled, scale
}

// decimalScratch is reused so that decimals do not allocate. A result is valid
// until the next decimal is read or written.
type decimalScratch struct {
	bytes         []byte
	value, weight big.Int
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
	if len(content) == 0 && !n.connectDecimal {
		return decimal{}, notDecimalBytes
	}
	if content = exact.WithoutPadding(content); len(content) > exact.MaxDecimalDigits/2 {
		return decimal{}, tooManyDigits
	}
	s.value.SetBytes(content)
	if len(content) > 0 && exact.SignByte(content[0]) != 0 {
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

// mostPlaces is the largest scale that is spelled without an exponent.
const mostPlaces = 100

// shortest returns the same number without zeros at the end of its places.
func (d decimal) shortest() decimal {
	if d.unscaled.Sign() == 0 {
		return decimal{d.unscaled, 0}
	}
	digits := d.unscaled.String()
	zeros := min(int64(len(digits)-len(strings.TrimRight(digits, "0"))), d.scale)
	unscaled, _ := new(big.Int).SetString(digits[:int64(len(digits))-zeros], 10)
	return decimal{unscaled, d.scale - zeros}
}

// String spells the decimal exactly, in a way that keeps its scale.
func (d decimal) String() string {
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
