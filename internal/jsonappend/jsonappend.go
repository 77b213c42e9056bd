// Package jsonappend writes JSON as a library would, but without reflection. It is for what is
// written for each record: its result in a reply, and its violations there and in a dead letter.
package jsonappend

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// Violations appends a JSON array.
func Violations(dst []byte, violations []validate.Violation) []byte {
	dst = append(dst, '[')
	for i := range violations {
		if i > 0 {
			dst = append(dst, ',')
		}
		v := &violations[i]
		dst = Text(dst, `{"stage":`, string(v.Stage))
		dst = optionalText(dst, `,"part":`, v.Part)
		dst = Text(dst, `,"path":`, v.Path)
		dst = Text(dst, `,"code":`, string(v.Code))
		dst = optionalText(dst, `,"rule":`, v.Rule)
		dst = optionalText(dst, `,"expected":`, v.Expected)
		dst = optionalText(dst, `,"got":`, v.Got)
		dst = Text(dst, `,"message":`, v.Message)
		dst = optionalText(dst, `,"hint":`, v.Hint)
		if v.Line != 0 {
			dst = Number(dst, `,"line":`, v.Line)
		}
		if v.Column != 0 {
			dst = Number(dst, `,"column":`, v.Column)
		}
		dst = append(dst, '}')
	}
	return append(dst, ']')
}

// Number appends some JSON text and then a number.
func Number[Integer int | int64](dst []byte, before string, value Integer) []byte {
	return strconv.AppendInt(append(dst, before...), int64(value), 10)
}

// Text appends some JSON text and then a string.
func Text(dst []byte, before, text string) []byte {
	dst, _ = jsontext.AppendQuote(append(dst, before...), text) // It fails only for bad UTF-8, which it has then replaced.
	return dst
}

func optionalText(dst []byte, before, text string) []byte {
	if text == "" {
		return dst
	}
	return Text(dst, before, text)
}
