package split

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Walker steps through the JSON around records, such as an array or a batch's envelope, and
// returns the records as slices of the text. It allows repeated names and bad UTF-8, because
// those make one record invalid, not the whole body.
type Walker struct {
	text    []byte
	decoder *jsontext.Decoder
}

// NewWalker returns a walker at the start of text.
func NewWalker(text []byte) *Walker {
	text = bytes.TrimPrefix(text, byteOrderMark)
	return &Walker{text, jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

// Value reads the next value whole.
func (w *Walker) Value() (jsontext.Value, error) {
	value, err := w.decoder.ReadValue()
	if err != nil {
		return nil, w.syntaxError(err)
	}
	end := int(w.decoder.InputOffset())
	return w.text[end-len(value) : end : end], nil
}

// SkipNull reads the next value if it is null.
func (w *Walker) SkipNull() bool {
	return w.decoder.PeekKind() == 'n' && w.decoder.SkipValue() == nil
}

// Array calls element, which must read one value, for each of the next value's
// elements. what names that value in the error if it is not an array.
func (w *Walker) Array(what string, element func() error) error {
	return w.container('[', ']', what+" must be a JSON array", element)
}

// Object is like Array, for an object's members.
func (w *Walker) Object(what string, member func(name string) error) error {
	return w.container('{', '}', what+" must be a JSON object", func() error {
		quoted, err := w.Value()
		if err != nil {
			return err
		}
		name, err := jsontext.AppendUnquote(nil, quoted)
		if err != nil {
			return fmt.Errorf("%s has a name that is not UTF-8 text", what)
		}
		return member(string(name))
	})
}

func (w *Walker) container(opening, closing jsontext.Kind, mismatch string, each func() error) error {
	token, err := w.decoder.ReadToken()
	if err != nil {
		return w.syntaxError(err)
	}
	if token.Kind() != opening {
		return errors.New(mismatch)
	}
	for w.decoder.PeekKind() != closing {
		if err := each(); err != nil {
			return err
		}
	}
	if _, err := w.decoder.ReadToken(); err != nil {
		return w.syntaxError(err)
	}
	return nil
}

// End fails if anything follows the outermost value.
func (w *Walker) End() error {
	if rest := bytes.TrimLeft(w.text[w.decoder.InputOffset():], whiteSpace); len(rest) > 0 {
		return w.errorAt(len(w.text)-len(rest), "has more text after its JSON value")
	}
	return nil
}

// syntaxError does not use the decoder's message, which would quote the producer's data.
func (w *Walker) syntaxError(err error) error {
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
