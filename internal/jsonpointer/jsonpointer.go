// Package jsonpointer picks one value out of JSON text without decoding the rest.
package jsonpointer

import (
	"bytes"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

type finder struct {
	input   bytes.Buffer // the decoder reads a bytes.Buffer in place
	decoder jsontext.Decoder
	name    []byte
}

var (
	finders = sync.Pool{New: func() any { return new(finder) }}
	lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true)}
)

// Find returns the part of document that pointer names, or nil if there is none.
func Find(document []byte, pointer jsontext.Pointer) jsontext.Value {
	f := finders.Get().(*finder)
	defer func() {
		f.input = bytes.Buffer{}
		f.decoder.Reset(&f.input)
		finders.Put(f)
	}()
	f.input = *bytes.NewBuffer(document)
	f.decoder.Reset(&f.input, lenient...)

	for step := range pointer.Tokens() {
		if !f.enter(step) {
			return nil
		}
	}
	value, err := f.decoder.ReadValue()
	if err != nil {
		return nil
	}
	end := int(f.decoder.InputOffset())
	return document[end-len(value) : end]
}

// enter moves the decoder to one member or element of the next value.
func (f *finder) enter(step string) bool {
	opening, err := f.decoder.ReadToken()
	if err != nil {
		return false
	}
	switch opening.Kind() {
	case '{':
		for f.decoder.PeekKind() == '"' {
			quoted, err := f.decoder.ReadValue()
			if err != nil {
				return false
			}
			if f.name, _ = jsontext.AppendUnquote(f.name[:0], quoted); string(f.name) == step {
				return true
			}
			if f.decoder.SkipValue() != nil {
				return false
			}
		}
	case '[':
		index, err := strconv.ParseUint(step, 10, 31)
		for ; err == nil && index > 0; index-- {
			err = f.decoder.SkipValue()
		}
		return err == nil
	}
	return false
}

// IsIndex reports whether a segment is all digits, and so may stand for an element of an array.
func IsIndex(segment string) bool {
	return segment != "" && !strings.ContainsFunc(segment, func(r rune) bool { return r < '0' || r > '9' })
}

// WithoutIndexes writes "*" for each array index, so that one fault in any item has one path.
func WithoutIndexes(pointer string) string {
	general, found := make([]byte, 0, 64), false
	for segment := range strings.SplitSeq(pointer, "/") {
		if IsIndex(segment) {
			segment, found = "*", true
		}
		general = append(append(general, segment...), '/')
	}
	if !found {
		return pointer
	}
	return string(general[:len(general)-1])
}
