package protobuf

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/exact"
)

var (
	errNotInteger = errors.New("not an integer")
	errOutOfRange = errors.New("out of range")
)

// integerRange holds the magnitudes of a kind's lowest and highest values.
type integerRange struct{ below, above uint64 }

func rangeOf(kind protoreflect.Kind) integerRange {
	switch kind {
	case protoreflect.BoolKind:
		return integerRange{0, 1}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return integerRange{0, math.MaxUint32}
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return integerRange{0, math.MaxUint64}
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return integerRange{-math.MinInt64, math.MaxInt64}
	}
	return integerRange{-math.MinInt32, math.MaxInt32}
}

func (r integerRange) String() string {
	return fmt.Sprintf("between %d and %d", int64(-r.below), r.above)
}

// integerBits returns the bits by which a kind writes an integer.
func integerBits(kind protoreflect.Kind, negative bool, magnitude uint64) (uint64, error) {
	bits, limit := magnitude, rangeOf(kind).above
	if negative {
		bits, limit = -magnitude, rangeOf(kind).below
	}
	switch {
	case magnitude > limit:
		return 0, errOutOfRange
	case kind == protoreflect.Sint32Kind || kind == protoreflect.Sint64Kind:
		return protowire.EncodeZigZag(int64(bits)), nil
	}
	return bits, nil
}

// parseInteger reads a JSON number exactly, never through a float. 1.0 and 1e3
// are integers too.
func parseInteger(kind protoreflect.Kind, number []byte) (uint64, error) {
	if len(number) == 0 {
		return 0, errNotInteger
	}
	digits, negative := bytes.CutPrefix(number, []byte("-"))
	var magnitude uint64
	for i, c := range digits {
		const safeDigits = 19
		if !exact.IsDigit(c) || i == safeDigits {
			return parseAnyInteger(kind, number)
		}
		magnitude = magnitude*10 + uint64(c-'0')
	}
	return integerBits(kind, negative, magnitude)
}

// parseAnyInteger is the slow part of parseInteger: it takes any length, fraction and exponent.
func parseAnyInteger(kind protoreflect.Kind, text []byte) (uint64, error) {
	buffer := make(exact.Buffer, 0, len(text))
	number, _ := buffer.Parse(text)
	if number = number.Trimmed(); number.Exponent < 0 {
		return 0, errNotInteger
	}
	magnitude, fits := number.Magnitude()
	if !fits {
		return 0, errOutOfRange
	}
	return integerBits(kind, number.Negative, magnitude)
}

// isNumber reports whether text is exactly one JSON number.
func isNumber(text []byte) bool {
	whole, rest := exact.CutDigits(bytes.TrimPrefix(text, []byte("-")))
	if len(whole) == 0 || len(whole) > 1 && whole[0] == '0' {
		return false
	}
	digits := whole
	if len(rest) > 0 && rest[0] == '.' {
		digits, rest = exact.CutDigits(rest[1:])
	}
	if len(digits) > 0 && len(rest) > 1 && (rest[0] == 'e' || rest[0] == 'E') {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		digits, rest = exact.CutDigits(rest)
	}
	return len(digits) > 0 && len(rest) == 0
}
