package jsontape

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate/internal/fault"
)

// explain says why the scanner refused a document. The scanner gives no reason,
// so jsontext finds the place and the cause. A fuzz test checks that the two agree.
func explain(source []byte, limits Limits) fault.Violation {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(source), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		switch {
		case err != nil:
			return syntaxError(source, err, errors.Is(err, io.EOF))
		case decoder.StackDepth() > limits.Nesting:
			return fault.TooDeep("", limits.Nesting)
		case token.Kind() == '0':
			if complaint, setting := checkNumber([]byte(token.String()), limits); complaint != "" {
				return fault.OverLimit(fault.StageParse, string(decoder.StackPointer()), complaint, setting)
			}
		}
		if decoder.StackDepth() == 0 {
			rest := bytes.TrimLeft(source[decoder.InputOffset():], whiteSpace)
			return trailingText(source, len(source)-len(rest))
		}
	}
}

// checkNumber refuses numbers that would make exact arithmetic slow.
func checkNumber(number []byte, limits Limits) (complaint, setting string) {
	if len(number) > limits.NumberLength {
		return fmt.Sprintf("is a number of more than %d characters", limits.NumberLength), "number_length"
	}
	exponent, inExponent := 0, false
	for _, c := range number {
		switch {
		case c > '9':
			inExponent = true
		case inExponent && c >= '0':
			if exponent = exponent*10 + int(c-'0'); exponent > limits.Exponent {
				return fmt.Sprintf("has an exponent beyond ±%d", limits.Exponent), "exponent"
			}
		}
	}
	return "", ""
}

// syntaxError words the decoder's error. The decoder's own text quotes the
// input, so it goes only where the producer's values may.
func syntaxError(source []byte, err error, empty bool) fault.Violation {
	var syntactic *jsontext.SyntacticError
	if empty || !errors.As(err, &syntactic) {
		return fault.Hinted(syntaxAt(source, len(source), "is empty"), "send one JSON value")
	}
	offset := min(int(syntactic.ByteOffset), len(source))
	switch {
	case !utf8.Valid(source):
		return fault.Hinted(syntaxAt(source, offset, "is not UTF-8 text"), "encode it as UTF-8, and send it uncompressed or with its Content-Encoding")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Hinted(syntaxAt(source, len(source), "ends before its JSON is complete"),
			"look for a missing quote, brace or bracket; in NDJSON a record must stay on one line")
	}
	v := syntaxAt(source, offset, "is not valid JSON")
	if hint := commonSlip(source[offset:]); hint != "" {
		return fault.Hinted(v, hint)
	}
	return fault.HintedWithValue(v, syntactic.Err.Error(), "build the text with a JSON library")
}

func commonSlip(rest []byte) string {
	startsWith := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if bytes.HasPrefix(rest, []byte(prefix)) {
				return true
			}
		}
		return false
	}
	switch {
	case startsWith("'", "“", "”"):
		return `put strings and field names in plain double quotes (")`
	case startsWith("//", "/*", "#"):
		return "remove the comment: JSON has none"
	case startsWith("NaN", "Infinity"):
		return "JSON has no NaN or Infinity: send a number or null"
	case startsWith("True", "False", "None"):
		return "write true, false and null in JSON's spelling"
	case startsWith(","):
		if after := bytes.TrimLeft(rest[1:], whiteSpace); len(after) > 0 && (after[0] == '}' || after[0] == ']') {
			return "remove the comma after the last item"
		}
	}
	return ""
}

func trailingText(source []byte, offset int) fault.Violation {
	v := syntaxAt(source, offset, "has more text after its JSON value")
	if kind := jsontext.Value(source[offset:]).Kind(); kind == '{' || kind == '[' {
		return fault.Hinted(v, "to send several records, put one on each line with Content-Type: application/x-ndjson")
	}
	return fault.Hinted(v, "remove what follows the value")
}

func syntaxAt(source []byte, offset int, complaint string) fault.Violation {
	before := source[:offset]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	const shown = 24
	v := fault.New(fault.CodeSyntax, "", fmt.Sprintf("%s (line %d, column %d)", complaint, line, column),
		"", []byte(fault.Clip(source[offset:], shown)))
	v.Stage, v.Line, v.Column = fault.StageParse, line, column
	return v
}

// ByteOrderMark reports the mark that Parse forgives, for text that must not have one.
func ByteOrderMark(text []byte) (v fault.Violation, marked bool) {
	if !bytes.HasPrefix(text, byteOrderMark) {
		return v, false
	}
	return fault.Hinted(syntaxAt(text, 0, "starts with a byte order mark"), "write the JSON as UTF-8 without one: some consumers cannot read it"), true
}
