package recordfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// ArrayError is a syntax error in an array of records, after which it is not clear where
// records begin. The reader does not guess, because it could take an object inside a record
// for a record.
type ArrayError struct {
	Position
	Complaint string
}

func (e *ArrayError) Error() string {
	return fmt.Sprintf("the array %s; nothing from here on was read", e.Complaint)
}

const (
	cutShort = "ends before its JSON is complete"
	notJSON  = "is not valid JSON"
)

// atArray reports whether the cursor is at a JSON array, and not at a line such as "[INFO] started".
func (r *Reader) atArray() bool {
	if r.peek() != '[' {
		return false
	}
	defer r.rewind(0)
	for r.cursor++; r.offset() < r.limit; r.cursor++ {
		switch c := r.peek(); c {
		case ' ', '\t', '\r':
		case '{', '[', ']', '"', '\n', endOfInput:
			return true
		default:
			start := r.offset()
			r.scanWord(r.limit)
			return isJSON(r.text()[start:])
		}
	}
	return false
}

// scanWord moves past a number or a literal, but not past the offset most.
func (r *Reader) scanWord(most int) {
	for r.offset() < most {
		if c := r.peek(); c <= ' ' || c == ',' || closes(c) {
			return
		}
		r.cursor++
	}
}

// nextElement reads the next element of an array. found is false at the closing bracket.
func (r *Reader) nextElement() (record Record, found bool, err error) {
	c := r.skipToRecord()
	switch comma := r.at; {
	case c == ']':
		r.cursor++
		r.inArray = false
		return Record{}, false, nil
	case r.elements == 0 || c == endOfInput:
	case c != ',':
		return Record{}, false, &ArrayError{r.at, "needs a comma or its closing bracket"}
	default:
		r.cursor++
		if c = r.skipToRecord(); c == ']' {
			return Record{}, false, &ArrayError{comma, "has a comma after its last record"}
		}
	}
	if c == endOfInput {
		return Record{}, false, &ArrayError{r.at, cutShort}
	}
	start := r.at
	if !r.scanElement(c) {
		return Record{}, false, r.elementError()
	}
	r.elements++
	return r.take(start), true, nil
}

// scanElement moves past an element, and reports whether it is clear where that ends. An
// object with a syntax error inside has a clear end if its brackets pair up.
func (r *Reader) scanElement(first int) bool {
	switch {
	case opens(first):
		closed, _ := r.scanBrackets()
		return closed && (first == '{' && bytes.HasSuffix(r.text(), []byte("}")) || r.wellFormed())
	case first == '"':
		r.cursor++
		return r.scanString()
	}
	r.scanWord(r.limit)
	return r.offset() < r.limit && r.wellFormed()
}

func (r *Reader) elementError() error {
	complaint := notJSON
	if r.peek() == endOfInput {
		complaint = cutShort
	}
	text := r.text()
	_, err := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok && r.spilled == 0 && int(syntactic.ByteOffset) < len(text) {
		text, complaint = text[:syntactic.ByteOffset], notJSON
	}
	return &ArrayError{r.at.after(text), complaint}
}
