package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// decodeSource reads a schema's JSON as Java's parser does: comments are
// allowed, and the last of a repeated name counts. Numbers keep their text.
func decodeSource(text string) (any, error) {
	source := blankComments(strings.TrimPrefix(text, "\uFEFF"))
	var syntax *json.SyntaxError
	if err := json.Unmarshal(source, new(json.RawMessage)); errors.As(err, &syntax) {
		before := source[:max(syntax.Offset-1, 0)]
		line := bytes.Count(before, []byte("\n")) + 1
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
		return nil, fmt.Errorf("the schema is not valid JSON (line %d, column %d): %w", line, column, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	var document any
	err := decoder.Decode(&document)
	return document, err
}

// Strings are matched so that a URL inside one is not taken for a comment.
var stringOrComment = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|//[^\r\n]*|/\*.*?(?:\*/|$)`)

// blankComments keeps lines and columns where they were.
func blankComments(text string) []byte {
	return stringOrComment.ReplaceAllFunc([]byte(text), func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return bytes.Map(func(r rune) rune {
			if r == '\n' {
				return r
			}
			return ' '
		}, match)
	})
}
