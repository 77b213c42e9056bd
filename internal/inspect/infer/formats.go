package infer

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// stringFormat is a format of JSON Schema, or a logical type of Avro that is sent as a string.
type stringFormat struct {
	language validate.Format
	name     string
	// avroType is the type that a logical type is stored as.
	avroType string
	// likely spares most strings the judge. It also leaves out strings that would pass only by
	// chance: "error:timeout" is a valid URI.
	likely func(text string) bool
	schema func() *validate.Schema
}

// stringFormats has the narrower of two formats first. Formats that most words have, such as
// hostname, are left out.
var stringFormats = []stringFormat{
	jsonFormat("date-time", hasDateAndTime),
	jsonFormat("date", isDateLike),
	jsonFormat("time", func(text string) bool { return strings.IndexByte(text, ':') == 2 }),
	jsonFormat("duration", func(text string) bool {
		return len(text) > 2 && text[0] == 'P' && strings.Contains("T0123456789", text[1:2])
	}),
	jsonFormat("uuid", isUUIDLike),
	jsonFormat("email", func(text string) bool { return strings.Contains(text, "@") && !strings.ContainsAny(text, " :/") }),
	jsonFormat("ipv4", func(text string) bool { return len(text) <= 15 && strings.Count(text, ".") == 3 }),
	jsonFormat("ipv6", func(text string) bool { return strings.Contains(text, "::") || strings.Count(text, ":") == 7 }),
	// The gateway lets braces through in a URI, but other validators do not.
	jsonFormat("uri", func(text string) bool { return isURLLike(text) && !strings.Contains(text, "{") }),
	jsonFormat("uri-template", isURLLike),

	logicalType("uuid", "string", isUUIDLike),
	logicalType("date", "int", isDateLike),
	logicalType("timestamp-millis", "long", isInUTC),
	logicalType("timestamp-micros", "long", isInUTC),
	logicalType("timestamp-nanos", "long", isInUTC),
	logicalType("local-timestamp-millis", "long", hasNoOffset),
	logicalType("local-timestamp-micros", "long", hasNoOffset),
	logicalType("local-timestamp-nanos", "long", hasNoOffset),
}

const dateLength = len("2026-01-31")

func isUUIDLike(text string) bool { return len(text) == 36 && text[8] == '-' }
func isURLLike(text string) bool  { return strings.Contains(text, "://") }
func isDateLike(text string) bool { return len(text) == dateLength && text[4] == '-' }

func hasDateAndTime(text string) bool { return len(text) > dateLength && isDateLike(text[:dateLength]) }

func hasNoOffset(text string) bool {
	return hasDateAndTime(text) && !strings.ContainsAny(text[dateLength:], "Zz+-")
}

// isInUTC is needed because an Avro timestamp has no place for an offset.
func isInUTC(text string) bool {
	if !hasDateAndTime(text) {
		return false
	}
	offset := strings.LastIndexAny(text, "Zz+-")
	return offset > dateLength && strings.Trim(text[offset+1:], "0:") == ""
}

func jsonFormat(name string, likely func(string) bool) stringFormat {
	return stringFormat{validate.JSONSchema, name, "", likely, compileOnce(validate.JSONSchema, fmt.Sprintf(`{"format":%q}`, name))}
}

func logicalType(name, avroType string, likely func(string) bool) stringFormat {
	return stringFormat{validate.Avro, name, avroType, likely, compileOnce(validate.Avro, fmt.Sprintf(`{"type":%q,"logicalType":%q}`, avroType, name))}
}

// compileOnce is for this package's own schemas. It waits for their first use, so that other commands start no slower.
func compileOnce(format validate.Format, text string) func() *validate.Schema {
	return sync.OnceValue(func() *validate.Schema {
		schema, err := validate.Compile(validate.Source{Format: format, Text: text})
		if err != nil {
			panic(err)
		}
		return schema
	})
}

// fits asks the gateway's own check. A warning means that digits would be lost, or that some consumers would fail.
func (f stringFormat) fits(text string) bool {
	if !f.likely(text) {
		return false
	}
	quoted, err := jsontext.AppendQuote(nil, text)
	if err != nil {
		return false
	}
	_, result, err := f.schema().Encode(nil, quoted, validate.Options{})
	return err == nil && result.Valid() && len(result.Warnings) == 0
}

func (s *shape) addString(text string, at *origin) {
	if s.misfits == nil {
		s.misfits = make([]tally, len(stringFormats))
	}
	for i, format := range stringFormats {
		if !format.fits(text) {
			s.misfits[i].add(tally{1, at})
		}
	}
}

// nearestFormat returns the format of a language that most of the strings have, and counts the
// strings that do not have it. There must be a string.
func (s *shape) nearestFormat(language validate.Format) (stringFormat, tally) {
	best := slices.IndexFunc(stringFormats, func(f stringFormat) bool { return f.language == language })
	for i, format := range stringFormats {
		if format.language == language && s.misfits[i].count < s.misfits[best].count {
			best = i
		}
	}
	return stringFormats[best], s.misfits[best]
}
