package infer

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// sampleReader counts the values of samples into a tree. The judge has passed each sample, so its
// depth and size are bounded.
type sampleReader struct {
	decoder jsontext.Decoder
	at      *origin
	// values counts the values of the last sample.
	values int
	// paths is at least the number of nodes in the tree.
	paths int
	// fields counts all the fields that were ever added.
	fields int
}

func (r *sampleReader) read(root *shape, sample []byte, at *origin) error {
	// The judge has looked for repeated names, and it lets half a surrogate pair through.
	r.decoder.Reset(bytes.NewBuffer(sample), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	r.at, r.values = at, 0
	return r.value(root)
}

func (r *sampleReader) value(s *shape) error {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	r.values++
	var seen kind
	switch token.Kind() {
	case '{':
		seen, err = kindObject, r.members(s)
	case '[':
		seen, err = kindArray, r.items(s)
	case '"':
		seen = kindString
		s.addString(token.String(), r.at)
	case '0':
		seen = s.addNumber(token.String(), r.at)
	case 'n':
		seen = kindNull
	default:
		seen = kindBoolean
	}
	s.kinds[seen].add(tally{1, r.at})
	return err
}

func (r *sampleReader) items(s *shape) error {
	for r.decoder.PeekKind() != ']' {
		if s.items == nil {
			s.items = new(shape)
			r.paths++
		}
		if err := r.value(s.items); err != nil {
			return err
		}
	}
	_, err := r.decoder.ReadToken()
	return err
}

func (r *sampleReader) members(s *shape) error {
	name, members := "", 0
	for ; r.decoder.PeekKind() != '}'; members++ {
		token, err := r.decoder.ReadToken()
		if err != nil {
			return err
		}
		name = token.String()
		if err := r.value(r.member(s, name)); err != nil {
			return err
		}
	}
	if members == 1 && slices.Contains(avroWrappers, name) {
		s.addLoneKey(name, r.at)
	}
	for _, f := range s.fields {
		// This object is not counted yet, so a field that no object lacks is one ahead.
		if f.firstAbsent == nil && f.count() <= s.kinds[kindObject].count {
			f.firstAbsent = r.at
		}
	}
	_, err := r.decoder.ReadToken()
	return err
}

// member returns the shape that the value of a key is counted into.
func (r *sampleReader) member(s *shape, name string) *shape {
	if f := s.byName[name]; f != nil {
		return &f.shape
	}
	if s.values == nil {
		r.paths++
	}
	if s.becomeMapIfFull(name); s.values != nil {
		return s.values
	}
	r.fields++
	return &s.addField(name, r.fields).shape
}

// addNumber goes by the spelling: a producer that writes 10.0 will soon write 10.5.
func (s *shape) addNumber(text string, at *origin) kind {
	if strings.ContainsAny(text, ".eE") {
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			s.pastDouble = earlier(s.pastDouble, at)
		}
		return kindNumber
	}
	// Past 64 bits, the value is the nearest one that fits.
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		s.integerDigits = max(s.integerDigits, len(strings.TrimPrefix(text, "-")))
	}
	s.pastExactDouble = s.pastExactDouble || value > 1<<53 || value < -1<<53
	return kindInteger
}
