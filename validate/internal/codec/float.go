package codec

import (
	"bytes"
	"math"
	"strconv"
)

// SlowFloatSteps is what reading one slow number costs; see SlowFloat.
const SlowFloatSteps = 500

// ParseFloat is strconv.ParseFloat for a record's numbers. It charges for those
// that are slow to read, and reads none once the budget is spent.
func (r *Run) ParseFloat(text []byte, bits int) (float64, error) {
	if r.Exhausted() {
		return 0, nil
	}
	if value, exact := parseShortFloat(text); exact && bits == 64 {
		return value, nil
	}
	value, err := strconv.ParseFloat(string(text), bits)
	if SlowFloat(text, value) {
		r.Spend(SlowFloatSteps)
	}
	return value, err
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// ShortFloat returns digits × 10^-places, for up to 15 digits. Both parts are then
// exact as floats, so their quotient is correctly rounded.
func ShortFloat(digits int64, places int) float64 { return float64(digits) / powersOfTen[places] }

// parseShortFloat reads the usual price or measure, such as 12.5.
func parseShortFloat(text []byte) (value float64, ok bool) {
	if len(text) == 0 || len(text) > len(powersOfTen) {
		return 0, false
	}
	digits, places := int64(0), 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c == '.' && places == 0 && i < len(text)-1:
			places = len(text) - 1 - i
		default:
			return 0, false
		}
	}
	return ShortFloat(digits, places), true
}

// SlowFloat reports whether strconv may have needed long arithmetic to read text
// as value. For a number far from 1, that takes hundreds of times as long as usual.
// It happens if the number is outside the normal range of a float, or has more
// digits than a program would print.
func SlowFloat(text []byte, value float64) bool {
	const leastNormal, longestPrinted = 0x1p-1022, len("-2.2250738585072014e-308")
	size := math.Abs(value)
	if size >= 1e-50 && size <= 1e50 {
		return false
	}
	abnormal := size < leastNormal || math.IsInf(size, 0)
	// Zero is quick however it is written, and Java writes it as 0E-8.
	significant := bytes.TrimLeft(text, "+-0.")
	isZero := len(significant) == 0 || significant[0] > '9'
	return !isZero && (abnormal || len(text) > longestPrinted)
}

// NonFinite reads the strings that stand for the floats which JSON lacks.
func NonFinite(text []byte) (float64, bool) {
	switch string(text) {
	case "NaN":
		return math.Float64frombits(0x7FF8 << 48), true // Java and C++ write this NaN. Go's differs in the last bit.
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	return 0, false
}
