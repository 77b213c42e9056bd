package avro

import (
	"bytes"
	"math"
	"time"

	"schemagate/validate/internal/exact"
)

const secondsPerDay = 24 * 60 * 60

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// parseTime reads ISO 8601 text as the number that n holds. The time package
// would drop digits past the ninth and allocate for an offset.
//
// Digits that are too fine for n are cut from the text, as Avro's Java and Python
// libraries do. That moves a time back, before 1970 as well as after.
func parseTime(n *node, text []byte) (value int64, truncated bool, problem wording) {
	if n.logical == plain {
		return 0, false, wrongType
	}
	s := timeScanner{rest: text}
	var seconds int64
	var fraction []byte
	switch n.logical {
	case logicalDate:
		seconds = s.date()
	case logicalTime:
		seconds, fraction = s.clock()
	default:
		seconds = s.date()
		s.expect("Tt ")
		sinceMidnight, digits := s.clock()
		seconds, fraction = seconds+sinceMidnight, digits
	}
	offset, hasOffset := s.offset()
	switch {
	case s.bad || len(s.rest) > 0:
		return 0, false, badFormat
	case hasOffset != (n.logical == logicalTimestamp):
		return 0, false, wrongOffset
	case n.logical == logicalDate:
		return seconds / secondsPerDay, false, nil
	}
	value, problem = ticks(seconds-offset, fraction, n.scale)
	return value, len(bytes.TrimRight(fraction, "0")) > n.scale, problem
}

// ticks counts units of 10^-scale seconds.
func ticks(seconds int64, fraction []byte, scale int) (int64, wording) {
	part, perSecond := exact.Fraction(fraction, scale), powersOfTen[scale]
	if seconds < 0 { // Both get the same sign, so that an overflow changes the sign of the total.
		seconds, part = seconds+1, part-perSecond
	}
	total := seconds*perSecond + part
	if max(seconds, -seconds) > math.MaxInt64/perSecond || seconds > 0 && total < 0 || seconds < 0 && total > 0 {
		return 0, outOfEra
	}
	return total, nil
}

// timeScanner keeps reading after a mistake, and sets bad. The caller checks that once, at the end.
type timeScanner struct {
	rest []byte
	bad  bool
}

// date returns the seconds from 1970 to the start of the day.
func (s *timeScanner) date() int64 {
	year := s.number(4, 9999)
	s.expect("-")
	month := s.number(2, 12)
	s.expect("-")
	day := s.number(2, 31)
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	s.bad = s.bad || month == 0 || midnight.Day() != day
	return midnight.Unix()
}

func (s *timeScanner) clock() (seconds int64, fraction []byte) {
	hour := s.number(2, 23)
	s.expect(":")
	seconds = int64(hour*3600 + s.number(2, 59)*60)
	if s.accept(":") {
		seconds += int64(s.number(2, 59))
		if s.accept(".,") {
			fraction, s.rest = exact.CutDigits(s.rest)
			s.bad = s.bad || len(fraction) == 0
		}
	}
	return seconds, fraction
}

// offset reads Z, +01, +0100 or +01:00, as seconds ahead of UTC.
func (s *timeScanner) offset() (seconds int64, given bool) {
	sign := int64(1)
	switch {
	case s.accept("Zz"):
		return 0, true
	case s.accept("-"):
		sign = -1
	case !s.accept("+"):
		return 0, false
	}
	minutes := s.number(2, 23) * 60
	if s.accept(":") || len(s.rest) > 0 {
		minutes += s.number(2, 59)
	}
	return sign * int64(minutes) * 60, true
}

func (s *timeScanner) number(width, most int) int {
	digits, _ := exact.CutDigits(s.rest[:min(width, len(s.rest))])
	value := 0
	for _, c := range digits {
		value = value*10 + int(c-'0')
	}
	s.rest, s.bad = s.rest[len(digits):], s.bad || len(digits) < width || value > most
	return value
}

func (s *timeScanner) accept(anyOf string) bool {
	for i := range len(anyOf) {
		if len(s.rest) > 0 && s.rest[0] == anyOf[i] {
			s.rest = s.rest[1:]
			return true
		}
	}
	return false
}

func (s *timeScanner) expect(anyOf string) { s.bad = !s.accept(anyOf) || s.bad }

// timeOf returns, in UTC, the moment that a value of a time type counts to.
func timeOf(n *node, value int64) time.Time {
	if n.logical == logicalDate {
		return time.Unix(value*secondsPerDay, 0).UTC()
	}
	perSecond := powersOfTen[n.scale]
	return time.Unix(value/perSecond, value%perSecond*powersOfTen[9-n.scale]).UTC()
}

var timeLayouts = map[logical]string{
	logicalDate:           time.DateOnly,
	logicalTime:           "15:04:05.999999999",
	logicalTimestamp:      time.RFC3339Nano,
	logicalLocalTimestamp: "2006-01-02T15:04:05.999999999",
}
