// Package split cuts request bodies into records. It does not check them. A piece that is not
// JSON is a record too, which the caller refuses like any other invalid one.
package split

import (
	"bytes"
	"iter"

	"schemagate/internal/files/recordfile"
)

const whiteSpace = " \t\r\n"

var byteOrderMark = []byte("\uFEFF")

// Piece is one record's text.
type Piece struct {
	Text []byte
	// Line is where it starts, counting from 1.
	Line int
}

// Lines yields the records of NDJSON text: one a line, without the line's end,
// and skipping blank lines. A line that holds only an opening bracket starts a
// pretty-printed record, which ends where it would in a file given to gateway send.
func Lines(text []byte) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		pretty := recordfile.NewText(text)
		for start, number := 0, 1; start < len(text); {
			end := start + lineLength(text[start:])
			if line := text[start:end]; len(line) > 3 && line[0] == '{' && line[len(line)-2] == '}' && line[len(line)-1] == '\n' {
				// The usual line needs no trimming.
				if !yield(Piece{Text: line[:len(line)-1], Line: number}) {
					return
				}
				start, number = end, number+1
				continue
			}
			unmarked := bytes.TrimPrefix(text[start:end], byteOrderMark)
			content := bytes.Trim(unmarked, whiteSpace)
			if string(content) == "{" || string(content) == "[" {
				indent := bytes.IndexByte(unmarked, content[0])
				end = pretty.End(end-len(unmarked)+indent, indent)
			}
			if len(content) > 0 && !yield(Piece{Text: bytes.TrimRight(text[start:end], "\r\n"), Line: number}) {
				return
			}
			start, number = end, number+bytes.Count(text[start:end], []byte("\n"))
		}
	}
}

// lineLength includes the line's end.
func lineLength(text []byte) int {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return end + 1
	}
	return len(text)
}
