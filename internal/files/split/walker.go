package split

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Walker steps through the JSON around records, such as an array or a batch's envelope, and
// returns the records as slices of the text. It allows repeated names and bad UTF-8, because
// those make one record invalid, not the whole body.
type Walker struct {
	text []byte
	at   int
	// skimmed is set while a record's syntax is unchecked, and malformed once Confirm has found a fault.
	skimmed   bool
	malformed error
	input     bytes.Buffer // The decoder reads a bytes.Buffer in place.
	decoder   jsontext.Decoder
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// NewWalker returns a walker at the start of text.
func NewWalker(text []byte) *Walker { return &Walker{text: bytes.TrimPrefix(text, byteOrderMark)} }

// Value reads the next value whole.
func (w *Walker) Value() (jsontext.Value, error) {
	w.peek()
	value, err := w.decode(w.text[w.at:])
	if err != nil {
		return nil, w.syntaxError()
	}
	return w.take(w.at + len(value)), nil
}

// Record is Value for text that will be checked anyway. It finds where an array or an object ends,
// without checking its syntax. Unless every such record then proves to be JSON, call Confirm.
func (w *Walker) Record() (jsontext.Value, error) {
	if next := w.peek(); next != '{' && next != '[' {
		return w.Value()
	}
	end := skim(w.text, w.at)
	if end < 0 {
		return nil, w.syntaxError()
	}
	w.skimmed = true
	return w.take(end), nil
}

// Confirm fails if the text is not JSON in a place that Record has passed over.
func (w *Walker) Confirm() error {
	if w.skimmed {
		w.skimmed = false
		if _, err := w.decode(w.text[:w.at]); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			w.malformed = w.syntaxError()
		}
	}
	return w.malformed
}

// SkipNull reads the next value if it is null.
func (w *Walker) SkipNull() bool {
	isNull := w.peek() == 'n' && bytes.HasPrefix(w.text[w.at:], []byte("null"))
	if isNull {
		w.at += len("null")
	}
	return isNull
}

// Array calls element, which must read one value, for each of the next value's
// elements. what names that value in the error if it is not an array.
func (w *Walker) Array(what string, element func() error) error {
	if !w.skip('[') {
		return w.mismatch(what + " must be a JSON array")
	}
	return w.each(']', element)
}

// Object is like Array, for an object's members.
func (w *Walker) Object(what string, member func(name string) error) error {
	if !w.skip('{') {
		return w.mismatch(what + " must be a JSON object")
	}
	return w.each('}', func() error {
		name, err := w.name(what)
		if err != nil {
			return err
		}
		if !w.skip(':') {
			return w.syntaxError()
		}
		return member(name)
	})
}

func (w *Walker) name(what string) (string, error) {
	if w.peek() != '"' {
		return "", w.syntaxError()
	}
	// Nearly every record of an envelope has this member, and most have no other.
	if bytes.HasPrefix(w.text[w.at:], []byte(`"value"`)) {
		w.at += len(`"value"`)
		return "value", nil
	}
	quoted, err := w.Value()
	if err != nil {
		return "", err
	}
	name, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return "", fmt.Errorf("%s has a name that is not UTF-8 text", what)
	}
	return string(name), nil
}

func (w *Walker) each(closing byte, read func() error) error {
	for first := true; !w.skip(closing); first = false {
		if !first && !w.skip(',') {
			return w.syntaxError()
		}
		if err := read(); err != nil {
			return cmp.Or(w.Confirm(), err) // After a record that is not JSON, nothing was read as it was meant.
		}
	}
	return nil
}

// End fails if anything follows the outermost value.
func (w *Walker) End() error {
	if w.peek(); w.at < len(w.text) {
		return cmp.Or(w.Confirm(), w.errorAt(w.at, "has more text after its JSON value"))
	}
	return nil
}

// peek skips white space, and returns the next byte or 0.
func (w *Walker) peek() byte {
	for ; w.at < len(w.text); w.at++ {
		if c := w.text[w.at]; c > ' ' || strings.IndexByte(whiteSpace, c) < 0 {
			return c
		}
	}
	return 0
}

func (w *Walker) skip(punctuation byte) bool {
	found := w.peek() == punctuation
	if found {
		w.at++
	}
	return found
}

func (w *Walker) take(end int) jsontext.Value {
	start := w.at
	w.at = end
	return w.text[start:end:end]
}

// decode checks the first value of some text.
func (w *Walker) decode(text []byte) (jsontext.Value, error) {
	w.input = *bytes.NewBuffer(text)
	w.decoder.Reset(&w.input, lenient...)
	return w.decoder.ReadValue()
}

// mismatch is for a next value of the wrong kind. There may be no value at all.
func (w *Walker) mismatch(complaint string) error {
	if next := w.peek(); next != '{' && next != '[' {
		if _, err := w.Value(); err != nil {
			return err
		}
	}
	return errors.New(complaint)
}

// syntaxError places the first fault of the text. It does not use the decoder's message, which
// would quote the producer's data.
func (w *Walker) syntaxError() error {
	_, err := w.decode(w.text)
	syntactic, placed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !placed || errors.Is(err, io.ErrUnexpectedEOF):
		return w.errorAt(len(w.text), "ends before its JSON is complete")
	case !utf8.Valid(w.text):
		return w.errorAt(int(syntactic.ByteOffset), "is not JSON in UTF-8")
	}
	return w.errorAt(int(syntactic.ByteOffset), "is not valid JSON")
}

func (w *Walker) errorAt(offset int, complaint string) error {
	before := w.text[:min(offset, len(w.text))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("the body %s (line %d, column %d)", complaint, line, column)
}

// RecordPlace names an element of an envelope's "records", for errors.
func RecordPlace(index int) string { return "records[" + strconv.Itoa(index) + "]" }
