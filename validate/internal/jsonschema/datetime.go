package jsonschema

import (
	"bytes"
	"regexp"
	"time"

	"schemagate/validate/internal/exact"
)

// These follow RFC 3339.

func isDateTime(text []byte) bool {
	return len(text) > 10 && (text[10] == 'T' || text[10] == 't') && isDate(text[:10]) && isTime(text[11:])
}

func isDate(text []byte) bool {
	if len(text) != 10 || text[4] != '-' || text[7] != '-' {
		return false
	}
	year, month, day := digitsValue(text[:4]), digitsValue(text[5:7]), digitsValue(text[8:])
	if year < 0 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day
}

func isTime(text []byte) bool {
	if len(text) < 9 || text[5] != ':' {
		return false
	}
	minutes, second, zone := clockMinutes(text[:5]), digitsValue(text[6:8]), text[8:]
	if zone[0] == '.' {
		fraction := zone[1:]
		if zone = bytes.TrimLeft(fraction, "0123456789"); len(zone) == len(fraction) {
			return false
		}
	}
	offset, ok := zoneMinutes(zone)
	if !ok || minutes < 0 || second < 0 {
		return false
	}
	const day = 24 * 60
	// A leap second ends a day in UTC.
	return second < 60 || second == 60 && (minutes-offset+day)%day == day-1
}

func zoneMinutes(zone []byte) (offset int, ok bool) {
	if len(zone) != 6 {
		return 0, string(zone) == "Z" || string(zone) == "z"
	}
	minutes := clockMinutes(zone[1:])
	if zone[0] == '-' {
		return -minutes, minutes >= 0
	}
	return minutes, minutes >= 0 && zone[0] == '+'
}

// clockMinutes reads the five bytes of "hh:mm", or returns -1.
func clockMinutes(text []byte) int {
	hour, minute := digitsValue(text[:2]), digitsValue(text[3:])
	if text[2] != ':' || hour < 0 || hour > 23 || minute < 0 || minute > 59 {
		return -1
	}
	return hour*60 + minute
}

// digitsValue reads a few digits, or returns -1.
func digitsValue(text []byte) int {
	value := 0
	for _, c := range text {
		if !exact.IsDigit(c) {
			return -1
		}
		value = value*10 + int(c-'0')
	}
	return value
}

var duration = regexp.MustCompile(`^P(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?)$`)

// isDuration follows ISO 8601 in allowing PT1H30S and PT0.5S, which RFC 3339's
// grammar leaves out and which Java, .NET and Python all write.
func isDuration(text []byte) bool {
	return len(text) > 1 && text[len(text)-1] != 'T' && duration.Match(text)
}
