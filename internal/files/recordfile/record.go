package recordfile

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/jsonpointer"
)

// Position is a place in a file. Both count from 1, and columns count characters.
type Position struct{ Line, Column int }

// Record is one record, and where it starts.
type Record struct {
	Position
	// Text is a copy of the record as it is in the file. It is nil if the record is over Options.MaxRecordBytes.
	Text []byte
	Size int
}

// Multiline reports whether the record has line breaks.
func (r Record) Multiline() bool { return bytes.IndexByte(r.Text, '\n') >= 0 }

// InFile turns a position in the record's text into one in the file.
func (r Record) InFile(within Position) Position {
	if within.Line == 1 {
		within.Column += r.Column - 1
	}
	within.Line += r.Line - 1
	return within
}

// LineOf returns the line of the field that a JSON Pointer names. For a field
// that is missing, it is the line of the object that lacks it.
func (r Record) LineOf(pointer string) int {
	if !r.Multiline() {
		return r.Line
	}
	for p := jsontext.Pointer(pointer); p != ""; p = p.Parent() {
		if value := jsonpointer.Find(r.Text, p); value != nil {
			return r.after(r.Text[:cap(r.Text)-cap(value)]).Line // value is a slice of Text
		}
	}
	return r.Line
}

// OneLine returns the record without line breaks. A valid record stays valid, and an invalid
// one stays invalid.
func (r Record) OneLine() []byte {
	if !r.Multiline() {
		return r.Text
	}
	var compact bytes.Buffer
	if json.Compact(&compact, r.Text) == nil {
		return compact.Bytes()
	}
	// A line break inside a string is invalid. A space in its place would hide that, and a tab is invalid too.
	lines := bytes.Split(r.Text, []byte("\n"))
	for i, line := range lines {
		lines[i] = bytes.Trim(line, " \t\r")
	}
	return bytes.Join(lines, []byte("\t"))
}
