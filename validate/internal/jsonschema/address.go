package jsonschema

import (
	"bytes"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// unusualHost matches the hosts that RFC 3986 allows and Go's URL parser does not.
var unusualHost = regexp.MustCompile(`^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)(?:[^/?#@\[\] ]*@)?` +
	`(?:\[[vV][[:xdigit:]]+\.[\w.~!$&'()*+,;=:-]+\]|(?:[\w.~!$&'()*+,;=-]|[^\x00-\x7f]|%[[:xdigit:]]{2})+)([:/?#]|$)`)

// neverInURIs marks the characters that even browsers always escape. Others
// that RFC 3986 forbids, such as [ and {, are common in real addresses.
var neverInURIs = byteTable(func(c byte) bool { return c <= ' ' || c == 0x7f || strings.IndexByte(`"<>\`, c) >= 0 })

func uriCheck(name string) func([]byte) bool {
	check := byV5(name)
	return func(text []byte) bool {
		return !slices.ContainsFunc(text, func(c byte) bool { return neverInURIs[c] }) &&
			(check(text) || check(unusualHost.ReplaceAll(text, []byte("${1}host${2}"))))
	}
}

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

// international widens a check by taking any character beyond ASCII for a
// letter, or for the dot that it stands for in IDNA.
func international(name string) func([]byte) bool {
	check := byV5(name)
	return func(text []byte) bool {
		return check(bytes.Map(func(r rune) rune {
			switch {
			case r < utf8.RuneSelf:
				return r
			case strings.ContainsRune("。．｡", r):
				return '.'
			}
			return 'x'
		}, text))
	}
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
		if neverInURIs[c] || c == '%' {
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
			if text = rest; !closed || !isPlainExpression(expression) && !templateExpression.Match(expression) {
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

// isPlainExpression accepts the usual expression of a template: perhaps an operator, and then words.
func isPlainExpression(text []byte) bool {
	if len(text) > 0 && strings.IndexByte("+#/?&", text[0]) >= 0 {
		text = text[1:]
	}
	last := byte(',')
	for _, c := range text {
		if !isAlphanumeric(c) && c != '_' && (c != ',' || last == ',') {
			return false
		}
		last = c
	}
	return last != ','
}

func byteTable(has func(byte) bool) (table [256]bool) {
	for c := range table {
		table[c] = has(byte(c))
	}
	return table
}
