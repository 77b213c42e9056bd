package jsonschema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/dlclark/regexp2/v2/syntax"
	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// format is a check on a string's content.
type format struct {
	name    string
	example string // as JSON
	accepts func(text []byte) bool
	steps   func(length int) int // what accepts takes from the budget
	bit     codec.FormatSet      // 0 for the content keywords
}

func scanSteps(length int) int  { return 1 + length/16 }
func parseSteps(length int) int { return 4 + length/2 }
func matchSteps(length int) int { return 4 + 2*length }

// regexSteps is quadratic, as parsing a character class is.
func regexSteps(length int) int { return 100 + 50*length + length*length/64 }

// formats holds v5's checks, except where those refuse valid values or
// allocate for the formats that most records carry.
var formats = indexFormats([]*format{
	{name: "date-time", example: `"2026-01-31T09:30:00Z"`, accepts: isDateTime, steps: scanSteps},
	{name: "date", example: `"2026-01-31"`, accepts: isDate, steps: scanSteps},
	{name: "time", example: `"09:30:00Z"`, accepts: isTime, steps: scanSteps},
	{name: "duration", example: `"P1DT2H30M"`, accepts: isDuration, steps: matchSteps},
	{name: "uuid", example: `"123e4567-e89b-42d3-a456-426614174000"`, accepts: codec.IsUUID, steps: scanSteps},
	{name: "email", example: `"name@example.com"`, accepts: either(isPlainEmail, byV5("email")), steps: parseSteps},
	{name: "idn-email", example: `"name@example.com"`, accepts: international("email"), steps: parseSteps},
	{name: "idn-hostname", example: `"api.example.com"`, accepts: international("hostname"), steps: parseSteps},
	{name: "hostname", example: `"api.example.com"`, accepts: either(isPlainHostname, byV5("hostname")), steps: parseSteps},
	{name: "ipv4", example: `"192.0.2.1"`, accepts: isIPv4, steps: parseSteps},
	{name: "ipv6", example: `"2001:db8::1"`, accepts: byV5("ipv6"), steps: parseSteps},
	{name: "uri", example: `"https://example.com/path"`, accepts: either(isPlainURL, uriCheck("uri")), steps: parseSteps},
	{name: "iri", example: `"https://example.com/path"`, accepts: either(isPlainURL, uriCheck("iri")), steps: parseSteps},
	{name: "uri-reference", example: `"/path?query"`, accepts: either(isPlainURL, uriCheck("uri-reference")), steps: parseSteps},
	{name: "iri-reference", example: `"/path?query"`, accepts: either(isPlainURL, uriCheck("iri-reference")), steps: parseSteps},
	{name: "uri-template", example: `"https://example.com/users{/id}"`, accepts: isURITemplate, steps: matchSteps},
	{name: "json-pointer", example: `"/items/0"`, accepts: byV5("json-pointer"), steps: parseSteps},
	{name: "relative-json-pointer", example: `"1/items"`, accepts: byV5("relative-json-pointer"), steps: parseSteps},
	{name: "regex", example: `"^[a-z]+$"`, accepts: isRegex, steps: regexSteps},
})

func indexFormats(list []*format) map[string]*format {
	byName := map[string]*format{}
	for i, f := range list {
		byName[f.name], f.bit = f, 1<<i
	}
	return byName
}

// FormatsNamed fails for a name that is not among the formats that are asserted.
func FormatsNamed(names []string) (set codec.FormatSet, err error) {
	for _, name := range names {
		if formats[name] == nil {
			known := slices.Sorted(maps.Keys(formats))
			if nearest, ok := fault.Nearest(name, known); ok {
				return 0, fmt.Errorf("%q is not a format that is checked: did you mean %s?", name, nearest)
			}
			return 0, fmt.Errorf("%q is not a format that is checked: use %s", name, fault.Either(known))
		}
		set |= formats[name].bit
	}
	return set, nil
}

// timeSpan matches a duration as .NET's TimeSpan writes it.
var timeSpan = regexp.MustCompile(`^-?(\d+\.)?\d+:\d\d:\d\d(\.\d+)?$`)

// violation recognises what well-known libraries write by default. The schema
// then often comes from the same library, so the topic's setting is a fix too.
func (f *format) violation(value jsontape.Value) fault.Violation {
	v := fault.BadFormat(value.Pointer(), value.Raw(), f.name, f.example)
	orSkip := ", or ask the gateway's operator to set skip_formats: [" + f.name + "] on the topic"
	switch {
	case f.name == "duration" && timeSpan.Match(value.Text()):
		return fault.Hinted(v, `it is written as a .NET TimeSpan: write it like "PT1H30M", as XmlConvert.ToString does`+orSkip)
	case (f.name == "date-time" || f.name == "time") && f.accepts(slices.Concat(value.Text(), []byte("Z"))):
		return fault.Hinted(v, "it has no time zone offset: add one, as in "+f.example+" (in Python, give the value a tzinfo)"+orSkip)
	}
	return v
}

// formatsOf returns the checks that s asks for. Unknown names ask for none.
func formatsOf(s *v5.Schema) []*format {
	var asked []*format
	if known := formats[s.Format]; known != nil {
		asked = append(asked, known)
	}
	if content := contentFormat(s); content != nil {
		asked = append(asked, content)
	}
	return asked
}

// contentFormat checks contentEncoding and contentMediaType, which only draft-07 asserts.
func contentFormat(s *v5.Schema) *format {
	decodeText, checkMedia := v5.Decoders[s.ContentEncoding], v5.MediaTypes[s.ContentMediaType]
	switch {
	case s.Draft != v5.Draft7, decodeText == nil && (checkMedia == nil || s.ContentEncoding != ""):
		return nil
	case decodeText == nil:
		return &format{name: s.ContentMediaType + " text", steps: parseSteps, accepts: func(text []byte) bool { return checkMedia(text) == nil }}
	}
	name := s.ContentEncoding + " text"
	if checkMedia != nil {
		name += " of " + s.ContentMediaType
	}
	return &format{name: name, steps: parseSteps, accepts: func(text []byte) bool {
		content, err := decodeText(string(text))
		return err == nil && (checkMedia == nil || checkMedia(content) == nil)
	}}
}

func byV5(name string) func([]byte) bool {
	check := v5.Formats[name]
	return func(text []byte) bool { return check(string(text)) }
}

func either(quick, full func([]byte) bool) func([]byte) bool {
	return func(text []byte) bool { return quick(text) || full(text) }
}

func isAlphanumeric(c byte) bool { return exact.IsDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }

// isRegex only parses: compiling would let a producer's text use a lot of memory.
func isRegex(text []byte) bool {
	for _, options := range []syntax.RegexOptions{syntax.ECMAScript | syntax.Unicode, syntax.ECMAScript} {
		if _, err := syntax.Parse(string(text), syntax.ParseOptions{RegexOptions: options}); err == nil {
			return true
		}
	}
	return false
}
