// Package listing lays a record's key or value out in lines, with each violation
// beside the text that it is about. A listing stays small whatever the record.
package listing

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

const (
	// maxLines is how many lines are listed in full. After those, only lines with violations are.
	maxLines  = 300
	maxRunes  = 400
	maxIndent = 16
	dumpBytes = 512
)

// Line is one line of a listing: Before, Marked and After, in that order.
type Line struct {
	Indent                string
	Before, Marked, After string
	// Missing says that Marked names a field that the record lacks.
	Missing bool
	// Position says that Marked is the one character at which the text stops being JSON.
	Position bool
	// Elided says that the line stands for text that is left out.
	Elided     bool
	Violations []validate.Violation
}

var (
	byteOrderMark = []byte("\uFEFF")
	// A repeated name is a violation to show, so it must not stop the listing.
	asSent = jsontext.AllowDuplicateNames(true)
	elided = Line{Before: "…", Elided: true}
)

// Text lists JSON a field to a line, and other text as it is.
func Text(text []byte, violations []validate.Violation) []Line {
	text = bytes.TrimPrefix(text, byteOrderMark)
	if jsontext.Value(text).IsValid(asSent) {
		return listJSON(text, violations)
	}
	return listPlain(string(text), violations)
}

// Binary lists the first bytes in hexadecimal, and the violations after them.
func Binary(data []byte, violations []validate.Violation) (lines []Line) {
	for row := range strings.Lines(hex.Dump(data[:min(len(data), dumpBytes)])) {
		lines = append(lines, Line{Before: strings.TrimSuffix(row, "\n")})
	}
	return append(lines, Line{Before: fmt.Sprintf("%d bytes in all", len(data)), Elided: true, Violations: violations})
}

func listPlain(text string, violations []validate.Violation) (lines []Line) {
	last, number := strings.Count(text, "\n")+1, 0
	byLine := map[int][]validate.Violation{}
	for _, violation := range violations {
		at := min(max(violation.Line, 1), last)
		byLine[at] = append(byLine[at], violation)
	}
	for row := range strings.SplitSeq(text, "\n") {
		number++
		row = strings.TrimSuffix(row, "\r")
		switch here := byLine[number]; {
		case len(here) > 0:
			lines = append(lines, markColumn([]rune(row), here))
		case number <= maxLines:
			lines = append(lines, Line{Before: clip(row)})
		case !lines[len(lines)-1].Elided:
			lines = append(lines, elided)
		}
	}
	return lines
}

func markColumn(row []rune, violations []validate.Violation) Line {
	if violations[0].Column < 1 {
		return Line{Marked: clip(string(row)), Violations: violations}
	}
	at := min(violations[0].Column-1, len(row))
	line := Line{Before: string(row[:at]), Marked: " ", Position: true, Violations: violations} // a space shows where the text ends too soon
	if at > maxRunes {
		line.Before = "…" + string(row[at-maxRunes:at])
	}
	if at < len(row) {
		line.Marked, line.After = string(row[at]), clip(string(row[at+1:]))
	}
	return line
}

func clip(text string) string {
	if short := fmt.Sprintf("%.*s", maxRunes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// Editable returns text as a person would edit it: JSON is indented, with
// numbers and strings spelt as they were, unless that would make it huge.
func Editable(text []byte) string {
	const largest = 64 << 10
	value := jsontext.Value(bytes.TrimPrefix(text, byteOrderMark)).Clone()
	if len(value) <= largest && value.IsValid(asSent) && isShallow(value) {
		_ = value.Indent(jsontext.WithIndent("  ")) // it is valid
	}
	return string(value)
}

func isShallow(value []byte) bool {
	for decoder := jsontext.NewDecoder(bytes.NewReader(value), asSent); decoder.StackDepth() <= maxIndent; {
		if _, err := decoder.ReadToken(); err != nil {
			return true
		}
	}
	return false
}
