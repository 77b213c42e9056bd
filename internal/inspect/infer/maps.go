package infer

import (
	"slices"
	"strings"
	"unicode"

	"schemagate/validate"
)

// These numbers tell maps from records. docs/reference/infer.md states them.
const (
	maxFields    = 1000
	maxNameBytes = 255
	// idDigits is high enough for names such as address2, p99 and sha256.
	idDigits = 4
	// Keys are rare if there are manyKeys, and the average one is in at most one of rareOneIn objects.
	manyKeys  = 20
	rareOneIn = 5
)

// settle turns into maps the records at and below s that look like maps. It returns how many nodes are left.
func (s *shape) settle() (paths int) {
	switch {
	case s.keysAreData():
		s.becomeMap("its keys look like ids or other data")
	case s.keysAreRare():
		s.becomeMap("it has many rare keys, with values of one type")
	}
	for _, f := range s.fields {
		paths += f.settle()
	}
	for _, child := range []*shape{s.items, s.values} {
		if child != nil {
			paths += child.settle()
		}
	}
	return paths + 1
}

func (s *shape) keysAreData() bool {
	data := 0
	for _, f := range s.fields {
		if looksLikeData(f.name) {
			data++
		}
	}
	return data > 0 && 2*data >= len(s.fields)
}

func looksLikeData(key string) bool {
	digits := 0
	for _, r := range key {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits >= idDigits || digits > 0 && !strings.ContainsFunc(key, unicode.IsLetter) ||
		slices.ContainsFunc(stringFormats, func(f stringFormat) bool { return f.language == validate.JSONSchema && f.fits(key) })
}

func (s *shape) keysAreRare() bool {
	if len(s.fields) < manyKeys {
		return false
	}
	var values shape
	for _, f := range s.fields {
		for k, seen := range f.kinds {
			values.kinds[k].add(seen)
		}
	}
	return !values.mixed() && rareOneIn*values.count() <= len(s.fields)*s.kinds[kindObject].count
}

// becomeMapIfFull bounds a record that is about to get a value for the key.
func (s *shape) becomeMapIfFull(key string) {
	switch {
	case len(key) > maxNameBytes:
		s.becomeMap("it has a key of more than 255 bytes")
	case len(s.fields) == maxFields && s.byName[key] == nil:
		s.becomeMap("it has more than 1,000 different keys")
	}
}

func (s *shape) becomeMap(reason string) {
	if s.values == nil {
		s.values, s.mapReason = s.mergedFields(), reason
		s.fields, s.byName = nil, nil
	}
}

func (s *shape) mergedFields() *shape {
	values := new(shape)
	for _, f := range s.fields {
		values.merge(&f.shape)
	}
	return values
}
