// Package split cuts bodies and files into records, without judging them: a
// piece that is not JSON is still a record, to be refused like any other.
package split

import (
	"bytes"
	"iter"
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
// pretty-printed record, which is kept whole.
func Lines(text []byte) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for rest, line := text, 1; len(rest) > 0; line++ {
			var record []byte
			length := lineLength(rest)
			content := bytes.Trim(bytes.TrimPrefix(rest[:length], byteOrderMark), whiteSpace)
			pretty := len(content) == 1 && (content[0] == '{' || content[0] == '[')
			if pretty {
				length = prettyLength(rest)
			}
			record, rest = bytes.TrimRight(rest[:length], "\r\n"), rest[length:]
			if len(content) > 0 && !yield(Piece{Text: record, Line: line}) {
				return
			}
			if pretty {
				line += bytes.Count(text[len(text)-len(rest)-length:][:length-1], []byte("\n"))
			}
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

// prettyLength measures the lines of a pretty-printed record: up to the one
// that closes it, or up to a line that can only be the start of another record,
// so that a record cut short does not swallow its neighbours.
func prettyLength(text []byte) int {
	length, depth, last := 0, 0, byte('[')
	for length < len(text) {
		line := text[length:][:lineLength(text[length:])]
		if length > 0 && line[0] == '{' && startsAnother(line, text[length+len(line):], last) {
			break
		}
		length, depth = length+len(line), depth+depthChange(line)
		if depth <= 0 {
			break
		}
		if content := bytes.TrimRight(line, whiteSpace); len(content) > 0 {
			last = content[len(content)-1]
		}
	}
	return length
}

// startsAnother judges a line that has an opening brace in its first column. It
// does if no value is due after last, or if it is whole and leads nowhere.
func startsAnother(line, rest []byte, last byte) bool {
	if last != '[' && last != ',' && last != ':' {
		return true
	}
	rest = bytes.TrimLeft(rest, whiteSpace)
	whole := bytes.HasSuffix(bytes.TrimRight(line, whiteSpace), []byte("}")) && depthChange(line) == 0
	return whole && (len(rest) == 0 || rest[0] == '{')
}

// depthChange counts the brackets of one line that are outside strings.
func depthChange(line []byte) int {
	change, inString := 0, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			change++
		case c == '}' || c == ']':
			change--
		}
	}
	return change
}
