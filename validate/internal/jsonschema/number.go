package jsonschema

import (
	"bytes"
	"cmp"
	"math/big"
	"strconv"

	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/validate/internal/jsontape"
)

// decimal is a JSON number held exactly, as sign × 0.digits × 10^point. digits
// has no zero at either end, so equal numbers look alike; zero has none.
type decimal struct {
	sign   int
	digits []byte
	point  int
}

// parseDecimal reads a valid JSON number, keeping its digits in scratch.
func parseDecimal(text, scratch []byte) decimal {
	d := decimal{sign: 1, digits: scratch[:0]}
	inFraction := false
scan:
	for i, c := range text {
		switch {
		case c == '-':
			d.sign = -1
		case c == '.':
			inFraction = true
		case c > '9':
			exponent, _ := strconv.Atoi(string(text[i+1:])) // the tape has bounded it
			d.point += exponent
			break scan
		case c != '0' || len(d.digits) > 0:
			if d.digits = append(d.digits, c); !inFraction {
				d.point++
			}
		case inFraction:
			d.point--
		}
	}
	if len(d.digits) == 0 {
		return decimal{digits: d.digits}
	}
	for d.digits[len(d.digits)-1] == '0' {
		d.digits = d.digits[:len(d.digits)-1]
	}
	return d
}

// exponent is the power of ten by which the digits, as an integer, are multiplied.
func (d decimal) exponent() int { return d.point - len(d.digits) }

func (d decimal) compare(other decimal) int {
	switch {
	case d.sign != other.sign:
		return cmp.Compare(d.sign, other.sign)
	case d.point != other.point:
		return d.sign * cmp.Compare(d.point, other.point)
	}
	return d.sign * bytes.Compare(d.digits, other.digits)
}

// bound is one of minimum, maximum and their exclusive forms.
type bound struct {
	limit     decimal
	side      int // 1 if values must lie above the limit, -1 if below
	exclusive bool
	wording   string
}

// quickSide tells the usual number, one of 1 or more with no exponent, from a
// limit of another magnitude. It returns 1 for above, -1 for below, or else 0.
func (b *bound) quickSide(number []byte) int {
	if number[0] <= '0' || len(number) > bytesPerStep {
		return 0
	}
	if b.limit.sign <= 0 {
		return 1
	}
	point := len(number)
	for i, c := range number {
		if c > '9' {
			return 0
		}
		if c == '.' {
			point = i
		}
	}
	if point == b.limit.point {
		return cmp.Compare(number[0], b.limit.digits[0])
	}
	return cmp.Compare(point, b.limit.point)
}

// divisor is a multipleOf.
type divisor struct {
	digits   *big.Int
	exponent int
	text     string
}

func newNumberRules(s *v5.Schema) *numberRules {
	rules := &numberRules{}
	add := func(limit *big.Rat, side int, exclusive bool, words string) {
		if limit != nil {
			text := decimalText(limit)
			rules.bounds = append(rules.bounds, bound{parseDecimal([]byte(text), nil), side, exclusive, words + text})
		}
	}
	add(s.Minimum, 1, false, "at least ")
	add(s.ExclusiveMinimum, 1, true, "greater than ")
	add(s.Maximum, -1, false, "at most ")
	add(s.ExclusiveMaximum, -1, true, "less than ")
	if s.MultipleOf != nil {
		text := decimalText(s.MultipleOf)
		d := parseDecimal([]byte(text), nil)
		rules.multipleOf = &divisor{bigDigits(d), d.exponent(), text}
	}
	if rules.bounds == nil && rules.multipleOf == nil {
		return nil
	}
	return rules
}

func decimalText(number *big.Rat) string {
	places, _ := number.FloatPrec() // exact, since it was written in decimal
	return number.FloatString(places)
}

func bigDigits(d decimal) *big.Int {
	digits, _ := new(big.Int).SetString("0"+string(d.digits), 10)
	return digits
}

func (w *walker) decimal(number []byte) decimal {
	w.run.Spend(len(number) / 16)
	d := parseDecimal(number, w.digits)
	w.digits = d.digits
	return d
}

func (w *walker) isInteger(number []byte) bool {
	for _, c := range number {
		if c == '.' || c > '9' || len(number) > bytesPerStep {
			return w.decimal(number).exponent() >= 0
		}
	}
	return true
}

// checkNumber needs v, whose text number is, only while listing.
func (w *walker) checkNumber(rules *numberRules, number []byte, v jsontape.Value) bool {
	for i := range rules.bounds {
		b := &rules.bounds[i]
		side := b.quickSide(number)
		if side == 0 {
			side = w.decimal(number).compare(b.limit)
		}
		if side != b.side && (side != 0 || b.exclusive) && !w.refuse(miss{kind: missRange, value: v, name: b.wording}) {
			return false
		}
	}
	return rules.multipleOf == nil || w.isMultiple(w.decimal(number), rules.multipleOf) ||
		w.refuse(miss{kind: missMultiple, value: v, name: rules.multipleOf.text})
}

func (w *walker) isMultiple(d decimal, of *divisor) bool {
	zeros := d.exponent() - of.exponent
	if d.sign == 0 || zeros < 0 {
		return d.sign == 0
	}
	// Zeros beyond the divisor's factors of 2 and 5 change nothing.
	zeros = min(zeros, of.digits.BitLen())
	if of.digits.BitLen() > 59 {
		if !w.run.Spend(20 + len(d.digits) + zeros) {
			return false
		}
		scaled := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(zeros)), nil)
		return scaled.Mul(scaled, bigDigits(d)).Mod(scaled, of.digits).Sign() == 0
	}
	w.run.Spend((len(d.digits) + zeros) / 4)
	modulus, remainder := of.digits.Uint64(), uint64(0)
	for _, digit := range d.digits {
		remainder = (remainder*10 + uint64(digit-'0')) % modulus
	}
	for range zeros {
		remainder = remainder * 10 % modulus
	}
	return remainder == 0
}
