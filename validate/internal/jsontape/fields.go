package jsontape

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"sync/atomic"
)

// Fields finds the names that a schema declares for an object. Names are half of
// a record's tokens, so short ones are matched as they stand in the text, as two
// machine words, without being scanned first.
type Fields struct {
	byName map[string]int
	// slots has a power of two of entries. Of the names that share one, it holds one.
	slots []fieldSlot
	// after has the name that was first seen to follow each field, and to follow an undeclared
	// name and the opening brace. Producers keep to one order, so that is the next name to try.
	// It is never replaced, or producers of two orders would keep writing to it. Another order only takes longer.
	after []atomic.Pointer[expectedName]
}

// shortName is the 16 bytes after a name's opening quote, zeroed past the closing one.
type shortName struct{ head, tail uint64 }

type fieldSlot struct {
	shortName
	index int
}

// NewFields numbers names, which must all differ, from 0.
func NewFields(names []string) *Fields {
	f := &Fields{byName: make(map[string]int, len(names)), slots: make([]fieldSlot, 1<<bits.Len(uint(4*len(names))))}
	f.after = make([]atomic.Pointer[expectedName], len(names)-Opening)
	for index, name := range names {
		f.byName[name] = index
		needsEscapes := strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' })
		if len(name) < 16 && !needsEscapes {
			var text [16]byte
			copy(text[:], name+`"`)
			short, _ := readShortName(&text)
			*f.slot(short) = fieldSlot{short, index}
		}
	}
	return f
}

// Of returns the number of the field that an object's member is, or Undeclared.
func (f *Fields) Of(member Value) int {
	source, name := member.tape.source, member.Key()
	if at := int(member.tape.nodes[name.index].start) + 1; at+16 <= len(source) {
		short, length := readShortName((*[16]byte)(source[at:]))
		if slot := f.slot(short); slot.shortName == short && length <= 16 {
			return slot.index
		}
	}
	return f.Named(name.Text())
}

// Named returns the number of the field with a name, or Undeclared.
func (f *Fields) Named(name []byte) int {
	if index, declared := f.byName[string(name)]; declared {
		return index
	}
	return Undeclared
}

func (f *Fields) slot(name shortName) *fieldSlot {
	const goldenRatio = 0x9E3779B97F4A7C15
	hash := (name.head + name.tail*31) * goldenRatio
	return &f.slots[bits.ReverseBytes64(hash)&uint64(len(f.slots)-1)]
}

// readShortName also returns the name's length with its closing quote. If the
// text has no quote, what it returns is no name's.
func readShortName(text *[16]byte) (name shortName, length int) {
	head, tail := binary.LittleEndian.Uint64(text[:]), binary.LittleEndian.Uint64(text[8:])
	// The lowest bit of found is the high bit of the first quote; found^(found-1) is all bits up to it.
	quotes := head ^ ones*'"'
	if found := (quotes - ones) &^ quotes & highBits; found != 0 {
		return shortName{head & (found ^ (found - 1)), 0}, bits.TrailingZeros64(found)/8 + 1
	}
	quotes = tail ^ ones*'"'
	found := (quotes - ones) &^ quotes & highBits
	return shortName{head, tail & (found ^ (found - 1))}, bits.TrailingZeros64(found)/8 + 9
}

// Symbol reads a string, and returns its number among the fields, or Undeclared. UndeclaredName then has the string.
func (s *Stream) Symbol(symbols *Fields, at int) (index, end int) {
	if at != refused && at+17 <= len(s.source) && s.source[at] == '"' {
		name, length := readShortName((*[16]byte)(s.source[at+1:]))
		if slot := symbols.slot(name); slot.shortName == name && length <= 16 {
			return slot.index, at + 1 + length
		}
	}
	s.undeclared, end = s.String(at)
	return symbols.Named(s.undeclared), end
}
