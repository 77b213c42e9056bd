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
	value, err := strconv.ParseFloat(string(text), bits)
	if SlowFloat(text, value) {
		r.Spend(SlowFloatSteps)
	}
	return value, err
}

// SlowFloat reports whether strconv may have needed long arithmetic to read text
// as value, which for a number far from 1 takes hundreds of times as long as
// usual. It does for one outside the normal range, or with more digits than any
// printer writes.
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
