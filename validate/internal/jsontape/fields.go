package jsontape

import (
	"encoding/binary"
	"math"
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
	// after has, at a field's number plus one, the name that was first seen to
	// follow it. Producers keep to one order, so that is the next name to try.
	after []atomic.Pointer[expectedName]
}

// expectedName is how a member starts, through its colon, with a mask for those bytes.
type expectedName struct {
	text, mask    shortName
	length, index int
}

// noName stands for a name that is too long to expect. No text matches it.
var noName = &expectedName{text: shortName{1, 1}}

// shortName is the 16 bytes after a name's opening quote, zeroed past the closing one.
type shortName struct{ head, tail uint64 }

type fieldSlot struct {
	shortName
	index int
}

// NewFields numbers names, which must all differ, from 0.
func NewFields(names []string) *Fields {
	f := &Fields{byName: make(map[string]int, len(names)), slots: make([]fieldSlot, 1<<bits.Len(uint(4*len(names))))}
	f.after = make([]atomic.Pointer[expectedName], len(names)+1)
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

// Of returns the number of the field that an object's member is, or -1.
func (f *Fields) Of(member Value) int {
	source, name := member.tape.source, member.Key()
	if at := int(member.tape.nodes[name.index].start) + 1; at+16 <= len(source) {
		short, length := readShortName((*[16]byte)(source[at:]))
		if slot := f.slot(short); slot.shortName == short && length <= 16 {
			return slot.index
		}
	}
	return f.named(name.Text())
}

func (f *Fields) named(name []byte) int {
	if index, declared := f.byName[string(name)]; declared {
		return index
	}
	return -1
}

func (f *Fields) slot(name shortName) *fieldSlot {
	const goldenRatio = 0x9E3779B97F4A7C15
	hash := (name.head + name.tail*31) * goldenRatio
	return &f.slots[bits.ReverseBytes64(hash)&uint64(len(f.slots)-1)]
}

// readShortName also returns the name's length with its closing quote. If the
// text has no quote, what it returns is no name's.
func readShortName(text *[16]byte) (name shortName, length int) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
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

// Field is Name for an object with declared fields. It returns the field's number,
// or else -1 and the name. previous is what it returned for the member before, or -1.
func (s *Stream) Field(fields *Fields, previous, at int) (index int, undeclared []byte, value int) {
	if expected := fields.after[previous+1].Load(); expected != nil && at != refused && at+16 <= len(s.source) {
		if wordsOf((*[16]byte)(s.source[at:]), expected.mask) == expected.text {
			return expected.index, nil, (*Tape)(s).skipSpace(at + expected.length)
		}
	}
	return s.unexpectedField(fields, previous, at)
}

func wordsOf(text *[16]byte, mask shortName) shortName {
	return shortName{binary.LittleEndian.Uint64(text[:]) & mask.head, binary.LittleEndian.Uint64(text[8:]) & mask.tail}
}

func (s *Stream) unexpectedField(fields *Fields, previous, at int) (index int, undeclared []byte, value int) {
	if at != refused && at+20 <= len(s.source) {
		text := (*[20]byte)(s.source[at:])
		name, length := readShortName((*[16]byte)(text[1:]))
		if slot := fields.slot(name); slot.shortName == name && length <= 16 && text[0] == '"' && text[1+length] == ':' {
			if expected := &fields.after[previous+1]; expected.Load() == nil {
				expected.Store(expect(text[:length+2], slot.index))
			}
			return slot.index, nil, (*Tape)(s).skipSpace(at + length + 2)
		}
	}
	undeclared, value = s.Name(at)
	return fields.named(undeclared), undeclared, value
}

func expect(start []byte, index int) *expectedName {
	var text, mask [16]byte
	if copy(text[:], start) < len(start) {
		return noName
	}
	for i := range start {
		mask[i] = 0xFF
	}
	everyBit := shortName{math.MaxUint64, math.MaxUint64}
	return &expectedName{wordsOf(&text, everyBit), wordsOf(&mask, everyBit), len(start), index}
}
