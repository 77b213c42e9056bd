// Package exact reads decimal numbers without rounding them, for every schema format.
package exact

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
)

// MaxDecimalDigits limits a decimal whatever precision its schema declares,
// because converting between bases takes quadratic time.
const MaxDecimalDigits = 1000

// Number is Digits × 10^Exponent. Digits is ASCII text with no leading zero, so
// it is empty for zero.
type Number struct {
	Negative bool
	Digits   []byte
	Exponent int64
}

// Buffer holds the digits of one number at a time. Reusing it avoids allocations.
type Buffer []byte

// Parse reads a JSON number, or decimal text such as "+012.50". The result is
// valid until the next call.
func (b *Buffer) Parse(text []byte) (number Number, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		number.Negative, text = text[0] == '-', text[1:]
	}
	whole, text := CutDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = CutDigits(text[1:])
	}
	if len(text) > 0 {
		// ParseInt clamps a larger exponent to one that is still beyond every scale.
		const exponentBits = 34
		exponent, err := strconv.ParseInt(string(text[1:]), 10, exponentBits)
		if errors.Is(err, strconv.ErrSyntax) || text[0] != 'e' && text[0] != 'E' {
			return number, false
		}
		number.Exponent = exponent
	}
	*b = append(append((*b)[:0], whole...), fraction...)
	number.Digits = bytes.TrimLeft(*b, "0")
	number.Exponent -= int64(len(fraction))
	return number, len(*b) > 0
}

// Trimmed returns the same number without zeros at the end of its digits. Equal
// numbers then have equal fields, and a number is whole unless Exponent is negative.
func (n Number) Trimmed() Number {
	digits := bytes.TrimRight(n.Digits, "0")
	if len(digits) == 0 {
		return Number{}
	}
	return Number{n.Negative, digits, n.Exponent + int64(len(n.Digits)-len(digits))}
}

// Length counts the digits before the point of a trimmed number. It is 0 for
// zero and for 0.5, and -1 for 0.05.
func (n Number) Length() int64 { return int64(len(n.Digits)) + n.Exponent }

// Magnitude returns a trimmed number without its sign and its fraction. fits is
// false if that takes more than 64 bits.
func (n Number) Magnitude() (magnitude uint64, fits bool) {
	for i := range n.Length() {
		digit := uint64(digitAt(n.Digits, i))
		if magnitude > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		magnitude = magnitude*10 + digit
	}
	return magnitude, true
}

// AppendTwosComplement appends a whole, trimmed number in the fewest big-endian bytes.
func (n Number) AppendTwosComplement(dst []byte) []byte {
	start, size := len(dst), int(n.Length()/2+1)
	dst = slices.Grow(dst, size)
	padded := dst[start : start+size]
	clear(padded)
	for i := range n.Length() {
		carry := int(digitAt(n.Digits, i))
		if n.Negative {
			carry = -carry
		}
		for at := size - 1; at >= 0; at-- {
			carry += int(padded[at]) * 10
			padded[at], carry = byte(carry), carry>>8
		}
	}
	return append(dst, WithoutPadding(padded)...)
}

// SignByte returns the byte that pads a two's complement number which starts with first.
func SignByte(first byte) byte { return byte(int8(first) >> 7) }

// WithoutPadding removes the leading bytes that do not change a two's complement number.
func WithoutPadding(number []byte) []byte {
	for len(number) > 1 && number[0] == SignByte(number[1]) {
		number = number[1:]
	}
	return number
}

// Fraction reads the digits after a point as a count of 10^-places. It ignores
// any further digits.
func Fraction(digits []byte, places int) (count int64) {
	for i := range int64(places) {
		count = count*10 + int64(digitAt(digits, i))
	}
	return count
}

// digitAt returns 0 past the end of digits.
func digitAt(digits []byte, i int64) byte {
	if i < int64(len(digits)) {
		return digits[i] - '0'
	}
	return 0
}

// CutDigits splits text after the digits that it starts with.
func CutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && IsDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }
