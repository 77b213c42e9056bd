package jsonschema

import (
	"bytes"
	"net/netip"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2/syntax"
	v5 "github.com/santhosh-tekuri/jsonschema/v5"
)

// format is a check on a string's content.
type format struct {
	name    string
	example string // as JSON
	accepts func(text []byte) bool
}

// formats holds v5's checks, except where those refuse valid values or
// allocate for the formats that most records carry.
var formats = indexFormats([]*format{
	{"date-time", `"2026-01-31T09:30:00Z"`, isDateTime},
	{"date", `"2026-01-31"`, isDate},
	{"time", `"09:30:00Z"`, isTime},
	{"duration", `"P1DT2H30M"`, isDuration},
	{"uuid", `"123e4567-e89b-42d3-a456-426614174000"`, isUUID},
	{"email", `"name@example.com"`, either(isPlainEmail, byV5("email"))},
	{"idn-email", `"name@example.com"`, isInternationalEmail},
	{"hostname", `"api.example.com"`, either(isPlainHostname, byV5("hostname"))},
	{"ipv4", `"192.0.2.1"`, isIPv4},
	{"ipv6", `"2001:db8::1"`, byV5("ipv6")},
	{"uri", `"https://example.com/path"`, either(isPlainURL, withAnyHost("uri"))},
	{"iri", `"https://example.com/path"`, either(isPlainURL, withAnyHost("iri"))},
	{"uri-reference", `"/path?query"`, either(isPlainURL, withAnyHost("uri-reference"))},
	{"iri-reference", `"/path?query"`, either(isPlainURL, withAnyHost("iri-reference"))},
	{"uri-template", `"https://example.com/users{/id}"`, isURITemplate},
	{"json-pointer", `"/items/0"`, byV5("json-pointer")},
	{"relative-json-pointer", `"1/items"`, byV5("relative-json-pointer")},
	{"regex", `"^[a-z]+$"`, isRegex},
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
		return &format{name: s.ContentMediaType + " text", accepts: func(text []byte) bool { return checkMedia(text) == nil }}
	}
	name := s.ContentEncoding + " text"
	if checkMedia != nil {
		name += " of " + s.ContentMediaType
	}
	return &format{name: name, accepts: func(text []byte) bool {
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

// unusualHost matches the hosts that RFC 3986 allows and Go's URL parser does not.
var unusualHost = regexp.MustCompile(`^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)(?:[^/?#@\[\] ]*@)?` +
	`(?:\[[vV][[:xdigit:]]+\.[\w.~!$&'()*+,;=:-]+\]|(?:[\w.~!$&'()*+,;=-]|[^\x00-\x7f]|%[[:xdigit:]]{2})+)([:/?#]|$)`)

func withAnyHost(name string) func([]byte) bool {
	check := byV5(name)
	return either(check, func(text []byte) bool { return check(unusualHost.ReplaceAll(text, []byte("${1}host${2}"))) })
}

func isDigit(c byte) bool        { return c >= '0' && c <= '9' }
func isAlphanumeric(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }
func isHex(c byte) bool          { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f' }

func isUUID(text []byte) bool {
	if len(text) != 36 {
		return false
	}
	for i, c := range text {
		if isDash := i == 8 || i == 13 || i == 18 || i == 23; isDash && c != '-' || !isDash && !hexDigits[c] {
			return false
		}
	}
	return true
}

// hexDigits spares a branch on each character, which random digits would mispredict.
var hexDigits = func() (table [256]bool) {
	for c := range table {
		table[c] = isHex(byte(c))
	}
	return table
}()

func isIPv4(text []byte) bool {
	address, err := netip.ParseAddr(string(text))
	return err == nil && address.Is4()
}

func isPlainHostname(text []byte) bool {
	labelStart := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && (isAlphanumeric(text[i]) || text[i] == '-') {
			continue
		}
		if i < len(text) && text[i] != '.' || i == labelStart || i-labelStart > 63 || text[labelStart] == '-' || text[i-1] == '-' {
			return false
		}
		labelStart = i + 1
	}
	return len(text) <= 253
}

func isPlainEmail(text []byte) bool {
	local, domain, _ := bytes.Cut(text, []byte("@"))
	for i, c := range local {
		innerDot := c == '.' && i > 0 && i < len(local)-1 && local[i-1] != '.'
		if !isAlphanumeric(c) && c != '_' && c != '-' && c != '+' && !innerDot {
			return false
		}
	}
	return len(local) > 0 && len(local) <= 64 && len(text) <= 254 && isPlainHostname(domain)
}

// isInternationalEmail takes any character beyond ASCII for a letter.
func isInternationalEmail(text []byte) bool {
	return v5.Formats["email"](strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return 'x'
		}
		return r
	}, string(text)))
}

// isPlainURL accepts the usual web address: a host name, and no escapes after it.
func isPlainURL(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, []byte("https://"))
	if !ok {
		if rest, ok = bytes.CutPrefix(text, []byte("http://")); !ok {
			return false
		}
	}
	host, path, _ := bytes.Cut(rest, []byte("/"))
	for _, c := range path {
		if c <= ' ' || c >= 0x7f || c == '%' || c == '\\' {
			return false
		}
	}
	return isPlainHostname(host)
}

var templateExpression = func() *regexp.Regexp {
	const character = `(?:\w|%[[:xdigit:]]{2})`
	const variable = character + `(?:[.-]?` + character + `)*(?:\*|:[1-9]\d{0,3})?`
	return regexp.MustCompile(`^[+#./;?&=,!@|]?` + variable + `(?:,` + variable + `)*$`)
}()

// isURITemplate follows RFC 6570, but allows a hyphen inside a variable's name, as OpenAPI does.
func isURITemplate(text []byte) bool {
	for len(text) > 0 {
		switch c := text[0]; {
		case c == '{':
			expression, rest, closed := bytes.Cut(text[1:], []byte("}"))
			if text = rest; !closed || !templateExpression.Match(expression) {
				return false
			}
		case c == '}' || c <= ' ' || c == 0x7f:
			return false
		default:
			text = text[1:]
		}
	}
	return true
}

// isRegex only parses: compiling would let a producer's text claim a lot of memory.
func isRegex(text []byte) bool {
	for _, options := range []syntax.RegexOptions{syntax.ECMAScript | syntax.Unicode, syntax.ECMAScript} {
		if _, err := syntax.Parse(string(text), syntax.ParseOptions{RegexOptions: options}); err == nil {
			return true
		}
	}
	return false
}
