// Package recordfile reads the records of a file: NDJSON, JSON values in any layout, and JSON
// arrays. Its memory does not grow with the file. It does not check records. Text that is not
// JSON is a record too, which the caller refuses like any other invalid one.
package recordfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Options adjust a Reader.
type Options struct {
	// MaxRecordBytes is the size of the largest record whose text is kept in memory.
	MaxRecordBytes int
	// SplitArrays is called if the input starts with an array. It says whether top-level arrays
	// are lists of records. An error from it ends the reading.
	SplitArrays func() (bool, error)
}

// Reader cuts one input into records.
type Reader struct {
	window
	options Options

	begun, splitting bool
	inArray          bool
	elements         int // read from the current array
}

// NewReader reads UTF-8, or UTF-16 with a byte order mark as PowerShell writes it.
func NewReader(input io.Reader, options Options) *Reader {
	text := transform.NewReader(bufio.NewReaderSize(input, readBytes), unicode.BOMOverride(transform.Nop))
	return &Reader{window: window{source: text, limit: options.MaxRecordBytes, at: Position{1, 1}}, options: options}
}

// Next returns the next record, or io.EOF after the last. After any other
// error, such as an *ArrayError, the rest of the input cannot be read.
func (r *Reader) Next() (Record, error) {
	record, err := r.next()
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		return Record{}, r.err // the record may have been cut short
	}
	return record, err
}

func (r *Reader) next() (Record, error) {
	for {
		if r.inArray {
			if record, found, err := r.nextElement(); found || err != nil {
				return record, err
			}
		}
		if r.skipToRecord() == endOfInput {
			return Record{}, io.EOF
		}
		list, err := r.atList()
		if err != nil {
			return Record{}, err
		}
		if !list {
			start := r.at
			r.scanRecord()
			return r.take(start), nil
		}
		r.cursor++
		r.inArray, r.elements = true, 0
	}
}

const byteOrderMark = "\uFEFF"

// skipToRecord also skips the byte order marks of files that were joined.
func (r *Reader) skipToRecord() int {
	for {
		c := r.skipSpace()
		r.drop()
		if !r.startsWith(byteOrderMark) {
			return c
		}
		r.cursor += len(byteOrderMark)
		r.start = r.cursor
	}
}

// atList reports whether the cursor is at an array that is to be split. Arrays are split only
// if the input starts with one. An array among NDJSON's objects is one record, and probably a
// mistake.
func (r *Reader) atList() (list bool, err error) {
	first := !r.begun
	r.begun = true
	if !first && !r.splitting || !r.atArray() {
		return false, nil
	}
	if first {
		r.splitting, err = r.options.SplitArrays()
	}
	return r.splitting, err
}

// take returns the text before the cursor as a record, and drops it from the window.
func (r *Reader) take(start Position) Record {
	defer r.drop()
	text := bytes.TrimRight(r.text(), " \t\r\n")
	record := Record{Position: start, Size: r.spilled + len(text)}
	if r.spilled == 0 && record.Size <= r.limit {
		record.Text = bytes.Clone(text)
	}
	return record
}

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
