package recordfile

import "io"

// Text finds where records end in input that is all in memory. It follows the same rules as a Reader.
type Text struct{ reader Reader }

// NewText does not copy or change input.
func NewText(input []byte) *Text {
	return &Text{Reader{window: window{buffer: input, err: io.EOF, limit: len(input)}}}
}

// End returns the offset after the record whose first byte is at start, on a line with that
// indent. Call it for the records in their order.
func (t *Text) End(start, indent int) int {
	r := &t.reader
	r.start, r.cursor, r.passed, r.at.Column = start, start, start, indent+1
	r.scanRecord()
	return r.cursor
}
