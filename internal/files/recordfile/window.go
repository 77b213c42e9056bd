package recordfile

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"
)

const (
	// endOfInput is what peek returns when there is no byte, for whatever reason.
	endOfInput = -1
	readBytes  = 64 << 10
)

// window holds the input from the start of the current record. It waits for more input only
// when asked for a byte that it lacks, so a complete record from a slow pipe is not delayed.
type window struct {
	source io.Reader
	err    error // why source has no more

	buffer []byte
	start  int      // of the record, in buffer
	cursor int      // the next byte to look at, in buffer
	at     Position // of start

	limit int
	// spilled counts the bytes that were dropped from the current record because it is over limit.
	spilled int
	// passed counts the bytes before start. reread counts all the bytes that rewind has moved back over.
	passed, reread int
}

func (w *window) peek() int {
	if w.cursor == len(w.buffer) && !w.fill() {
		return endOfInput
	}
	return int(w.buffer[w.cursor])
}

// startsWith reports whether text is at the cursor.
func (w *window) startsWith(text string) bool {
	for i := range len(text) {
		if w.cursor+i == len(w.buffer) && !w.fill() || w.buffer[w.cursor+i] != text[i] {
			return false
		}
	}
	return true
}

func (w *window) fill() bool {
	if w.err != nil {
		return false
	}
	if w.cursor-w.start > w.limit {
		w.spilled += w.cursor - w.start
		w.advance()
	}
	if cap(w.buffer)-len(w.buffer) < readBytes {
		kept := copy(w.buffer, w.buffer[w.start:])
		w.buffer, w.cursor, w.start = slices.Grow(w.buffer[:kept], max(2*readBytes, kept/2)), w.cursor-w.start, 0
	}
	n, err := io.ReadAtLeast(w.source, w.buffer[len(w.buffer):][:readBytes], 1)
	w.buffer, w.err = w.buffer[:len(w.buffer)+n], err
	return n > 0
}

// text returns the record up to the cursor. The slice is valid until the next peek.
func (w *window) text() []byte { return w.buffer[w.start:w.cursor] }

// offset is how far the cursor is into the record.
func (w *window) offset() int { return w.spilled + w.cursor - w.start }

// rewind moves the cursor back to an offset or, if that has been dropped, to the first byte that is left.
func (w *window) rewind(offset int) {
	target := w.start + max(offset-w.spilled, 0)
	w.cursor, w.reread = target, w.reread+w.cursor-target
}

// mayLookAhead is false once the input has been read again too often. Without it, many lines
// that each open a bracket and never close it would take quadratic time.
func (w *window) mayLookAhead() bool {
	const mostReadings = 4
	return w.reread/mostReadings <= w.limit+w.passed
}

func (w *window) advance() {
	w.passed += w.cursor - w.start
	w.at, w.start = w.at.after(w.text()), w.cursor
}

// drop starts a new record at the cursor.
func (w *window) drop() {
	w.advance()
	w.spilled = 0
}

// skipBlanks moves along the line, and returns the byte that stopped it.
func (w *window) skipBlanks() int {
	for ; ; w.cursor++ {
		if c := w.peek(); c != ' ' && c != '\t' && c != '\r' {
			return c
		}
	}
}

// skipSpace is like skipBlanks, across lines.
func (w *window) skipSpace() int {
	for ; ; w.cursor++ {
		if c := w.skipBlanks(); c != '\n' {
			return c
		}
	}
}

// skipLine moves to the end of the line. It returns the last byte that is not blank, and the
// number of such bytes.
func (w *window) skipLine() (last, count int) {
	for c := w.skipBlanks(); !endsLine(c); c = w.skipBlanks() {
		last, count = c, count+1
		w.cursor++
	}
	return last, count
}

func endsLine(c int) bool { return c == '\n' || c == endOfInput }

func (p Position) after(text []byte) Position {
	if lastBreak := bytes.LastIndexByte(text, '\n'); lastBreak >= 0 {
		p, text = Position{Line: p.Line + bytes.Count(text, []byte("\n")), Column: 1}, text[lastBreak+1:]
	}
	p.Column += utf8.RuneCount(text)
	return p
}
