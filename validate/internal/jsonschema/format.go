package jsonschema

import (
	"github.com/dlclark/regexp2/v2/syntax"
	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/validate/internal/codec"
)

// format is a check on a string's content.
type format struct {
	name    string
	example string // as JSON
	accepts func(text []byte) bool
	steps   func(length int) int // what accepts takes from the budget
}

func scanSteps(length int) int  { return 1 + length/16 }
func parseSteps(length int) int { return 4 + length/2 }
func matchSteps(length int) int { return 4 + 2*length }

// regexSteps is quadratic, as parsing a character class is.
func regexSteps(length int) int { return 100 + 50*length + length*length/64 }

// formats holds v5's checks, except where those refuse valid values or
// allocate for the formats that most records carry.
var formats = indexFormats([]*format{
	{"date-time", `"2026-01-31T09:30:00Z"`, isDateTime, scanSteps},
	{"date", `"2026-01-31"`, isDate, scanSteps},
	{"time", `"09:30:00Z"`, isTime, scanSteps},
	{"duration", `"P1DT2H30M"`, isDuration, matchSteps},
	{"uuid", `"123e4567-e89b-42d3-a456-426614174000"`, codec.IsUUID, scanSteps},
	{"email", `"name@example.com"`, either(isPlainEmail, byV5("email")), parseSteps},
	{"idn-email", `"name@example.com"`, international("email"), parseSteps},
	{"idn-hostname", `"api.example.com"`, international("hostname"), parseSteps},
	{"hostname", `"api.example.com"`, either(isPlainHostname, byV5("hostname")), parseSteps},
	{"ipv4", `"192.0.2.1"`, isIPv4, parseSteps},
	{"ipv6", `"2001:db8::1"`, byV5("ipv6"), parseSteps},
	{"uri", `"https://example.com/path"`, either(isPlainURL, uriCheck("uri")), parseSteps},
	{"iri", `"https://example.com/path"`, either(isPlainURL, uriCheck("iri")), parseSteps},
	{"uri-reference", `"/path?query"`, either(isPlainURL, uriCheck("uri-reference")), parseSteps},
	{"iri-reference", `"/path?query"`, either(isPlainURL, uriCheck("iri-reference")), parseSteps},
	{"uri-template", `"https://example.com/users{/id}"`, isURITemplate, matchSteps},
	{"json-pointer", `"/items/0"`, byV5("json-pointer"), parseSteps},
	{"relative-json-pointer", `"1/items"`, byV5("relative-json-pointer"), parseSteps},
	{"regex", `"^[a-z]+$"`, isRegex, regexSteps},
})

func indexFormats(list []*format) map[string]*format {
	byName := map[string]*format{}
	for _, f := range list {
		byName[f.name] = f
	}
	return byName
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

func isDigit(c byte) bool        { return c >= '0' && c <= '9' }
func isAlphanumeric(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }

// isRegex only parses: compiling would let a producer's text claim a lot of memory.
func isRegex(text []byte) bool {
	for _, options := range []syntax.RegexOptions{syntax.ECMAScript | syntax.Unicode, syntax.ECMAScript} {
		if _, err := syntax.Parse(string(text), syntax.ParseOptions{RegexOptions: options}); err == nil {
			return true
		}
	}
	return false
}
