package recordfile

import "github.com/go-json-experiment/json/jsontext"

// deepestLineBreak is the nesting depth at which scanBrackets stops at a line's end. It bounds
// how far broken lines make the scan look ahead. A valid record that nests deeper is still
// read whole, because scanBroken follows its indentation.
const deepestLineBreak = 256

// scanRecord moves the cursor to the end of the record that starts at it.
func (r *Reader) scanRecord() {
	indent := r.at.Column - 1
	if !opens(r.peek()) {
		r.skipLine()
		return
	}
	if !r.mayLookAhead() {
		r.scanBroken(indent)
		return
	}
	closed, lines := r.scanBrackets()
	if closed {
		end := r.offset()
		next := r.skipBlanks()
		if endsLine(next) && lines == 1 || (endsLine(next) || opens(next)) && r.wellFormed() {
			r.rewind(end)
			return
		}
		if lines == 1 {
			r.skipLine()
			return
		}
	}
	r.rewind(0)
	r.scanBroken(indent)
}

// scanBrackets moves past the bracket that closes the one at the cursor. It
// gives up at a line break that no JSON could have.
func (r *Reader) scanBrackets() (closed bool, lines int) {
	depth, last := 0, 0
	for lines = 1; ; {
		c := r.skipBlanks()
		if c == endOfInput {
			return false, lines
		}
		r.cursor++
		switch {
		case c == '\n':
			next := r.skipBlanks()
			if lines++; depth > deepestLineBreak || next != '\n' && !wantsMore(last) && !continues(next) {
				return false, lines
			}
			continue
		case c == '"' && !r.scanString():
			return false, lines
		case opens(c):
			depth++
		case closes(c):
			if depth--; depth == 0 {
				return true, lines
			}
		}
		last = c
	}
}

// scanString moves past the closing quote, unless the line ends first.
func (r *Reader) scanString() bool {
	for escaped := false; ; {
		c := r.peek()
		if endsLine(c) {
			return false
		}
		r.cursor++
		if c == '"' && !escaped {
			return true
		}
		escaped = c == '\\' && !escaped
	}
}

// scanBroken finds the end of a record that is not JSON. Its brackets cannot be trusted, so
// the layout decides. An NDJSON record ends with its line. A pretty-printed record ends before
// the line that starts another record.
func (r *Reader) scanBroken(indent int) {
	last, count := r.skipLine()
	pretty, indented := count == 1, false
	for end := r.offset(); ; end = r.offset() {
		first, lineIndent := r.skipToNextLine()
		var belongs bool
		switch {
		case first == endOfInput || r.startsWith(byteOrderMark):
		case lineIndent > indent && (pretty || first != '{') || closes(first) || pretty && !opens(first):
			belongs = true
		case wantsMore(last) && (lineIndent > indent || pretty && !indented):
			// The layout does not say whether this bracket belongs to this record or starts the next.
			belongs = last != '{' && !r.standsAlone()
		}
		if !belongs {
			r.rewind(end)
			return
		}
		indented = indented || lineIndent > indent
		last, _ = r.skipLine()
	}
}

// standsAlone reports whether the bracket at the cursor starts a complete value that is not
// part of an outer one. It does not move the cursor.
func (r *Reader) standsAlone() bool {
	if !r.mayLookAhead() {
		return true
	}
	defer r.rewind(r.offset())
	closed, _ := r.scanBrackets()
	return closed && !continues(r.skipSpace())
}

// skipToNextLine moves to the first byte of the next line that is not blank.
func (r *Reader) skipToNextLine() (first, indent int) {
	for first = r.peek(); first == '\n'; {
		r.cursor++
		lineStart := r.offset()
		first = r.skipBlanks()
		indent = r.offset() - lineStart
	}
	return first, indent
}

// wellFormed reports whether the record so far is JSON. It assumes so of one that is too large to keep.
func (r *Reader) wellFormed() bool { return r.spilled > 0 || isJSON(r.text()) }

// isJSON allows repeated names and bad UTF-8, because they do not hide where a record ends.
func isJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func opens(c int) bool     { return c == '{' || c == '[' }
func closes(c int) bool    { return c == '}' || c == ']' }
func wantsMore(c int) bool { return opens(c) || c == ',' || c == ':' }
func continues(c int) bool { return closes(c) || c == ',' || c == ':' }
