package jsonschema

import (
	"math"

	"schemagate/validate/internal/jsontape"
)

// sure is the commonest values that a node accepts, in a form that takes two
// comparisons to test. A value outside it may be valid too.
type sure struct {
	// textBytes bounds a string's length in bytes.
	textBytes between
	// whole bounds an integer, and fraction the part of any other number before its point.
	whole, fraction between
	// symbols, if it is set, has exactly the strings that are valid.
	symbols *jsontape.Fields
}

// between holds the numbers from its first up to, but not with, its last. The zero value holds none.
type between struct{ from, before int64 }

func (b between) holds(n int64) bool { return n >= b.from && n < b.before }

func sureValues(n *node) (s sure) {
	const mostSymbols = 64
	if len(n.enums) == 1 && len(n.enums[0].strings) <= mostSymbols && n.text == nil && n.streamed&typeString != 0 {
		s.symbols = n.enums[0].symbols()
	}
	if n.union != nil || n.enums != nil {
		return s
	}
	if n.streamed&typeString != 0 {
		s.textBytes = sureLengths(n.text)
	}
	if n.streamed&typeInteger != 0 {
		s.whole = sureNumbers(n.number, 0)
	}
	if n.streamed&typeNumber != 0 {
		s.fraction = sureNumbers(n.number, 1)
	}
	return s
}

func sureLengths(rules *stringRules) between {
	const mostCharacterBytes = 4
	switch {
	case rules == nil:
		return between{0, math.MaxInt64}
	case rules.pattern != nil || rules.formats != nil || max(rules.length.least, rules.length.most) > math.MaxInt32:
		return between{}
	}
	lengths := between{mostCharacterBytes*int64(rules.length.least-1) + 1, math.MaxInt64}
	if rules.length.most >= 0 {
		lengths.before = int64(rules.length.most) + 1
	}
	return lengths
}

// sureNumbers returns the integers i for which all from i to i+width is within the bounds.
func sureNumbers(rules *numberRules, width int64) between {
	numbers := between{0, jsontape.ShortNumberLimit}
	if rules == nil {
		return numbers
	}
	if rules.multipleOf != nil {
		return between{}
	}
	for _, b := range rules.bounds {
		limit, isWhole := b.limit.floor()
		switch {
		case b.side > 0 && isWhole && !b.exclusive:
			numbers.from = max(numbers.from, limit)
		case b.side > 0:
			numbers.from = max(numbers.from, limit+1)
		case isWhole && b.exclusive:
			numbers.before = min(numbers.before, limit-width)
		default:
			numbers.before = min(numbers.before, limit-width+1)
		}
	}
	return numbers
}

// floor rounds down. It gives -1 for any negative number, and ShortNumberLimit for any from there on.
func (d decimal) floor() (floor int64, isWhole bool) {
	if d.sign < 0 {
		return -1, false
	}
	for i := range d.point {
		if floor *= 10; i < len(d.digits) {
			floor += int64(d.digits[i] - '0')
		}
		if floor >= jsontape.ShortNumberLimit {
			return jsontape.ShortNumberLimit, false
		}
	}
	return floor, d.exponent() >= 0
}
