package restproxy

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/problem"
)

// endOfTime is the start of the year 10000, in seconds since 1970.
const endOfTime = 253_402_300_800

// timestamp reads a v3 record's time as REST Proxy does: a number, with or
// without quotes, counts seconds. REST Proxy would take a count of milliseconds
// for a time thousands of years ahead, which is refused here.
func timestamp(value jsontext.Value) (time.Time, error) {
	stamp, _ := text(value) // what is not text is not in RFC 3339 either
	if at, err := time.Parse(time.RFC3339, stamp); err == nil && at.Unix() >= 0 {
		return at, nil
	}
	switch seconds, err := strconv.ParseFloat(string(bytes.Trim(value, `"`)), 64); {
	case err != nil || !(seconds >= 0):
		return time.Time{}, problem.BadRequest.New(`must be text such as "2026-01-31T12:00:00Z" or a number of seconds, from 1970 on`)
	case seconds >= endOfTime:
		return time.Time{}, problem.BadRequest.New("is after the year 9999: a number counts seconds since 1970, not milliseconds")
	default:
		// A float holds today's times to the microsecond, and Kafka keeps milliseconds.
		return time.UnixMicro(int64(math.Round(seconds * 1e6))), nil
	}
}
