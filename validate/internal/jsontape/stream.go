package jsontape

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// Stream reads JSON text front to back without indexing it, which takes about
// half as long. It is for a first try at a record, and explains nothing: where
// it is refused, Parse says why, or finds that the text is good after all.
//
// Methods take the offset of what they read, and return the offset of what
// follows, or Refused. Given Refused, they return it.
type Stream Tape

// Refused is the offset of what cannot be read.
const Refused = refused

// Stream starts on text, and returns the offset of its value. That ends the life
// of the tape's values.
func (t *Tape) Stream(text []byte, limits Limits) (s *Stream, at int) {
	t.source, t.limits = text, limits
	t.unescaped, t.names, t.spaced, t.longestName = t.unescaped[:0], t.names[:0], false, 0
	if len(text) > math.MaxInt32 {
		return (*Stream)(t), refused
	}
	return (*Stream)(t), t.skipSpace(0)
}

// Ends reports whether only white space is left.
func (s *Stream) Ends(at int) bool {
	return at == len(s.source) || at != refused && len(bytes.TrimLeft(s.source[at:], whiteSpace)) == 0
}

// Kind guesses a value's kind from its first byte. It is 0 where no value can start.
func (s *Stream) Kind(at int) Kind { return kindOfByte[(*Tape)(s).byteAt(at)] }

var kindOfByte = func() (kinds [256]Kind) {
	for _, kind := range []Kind{Null, False, True, String, Object, Array} {
		kinds[kind] = kind
	}
	for _, c := range "-0123456789" {
		kinds[c] = Number
	}
	return kinds
}()

// String reads a string, and returns its content unescaped.
func (s *Stream) String(at int) (text []byte, end int) {
	source := s.source
	if uint(at) >= uint(len(source)) || source[at] != '"' {
		return nil, refused
	}
	if end = skipPlainText(source, at+1); end < len(source) && source[end] == '"' {
		return source[at+1 : end], end + 1
	}
	text, _, end = (*Tape)(s).readText(at, end)
	return text, end
}

// Number reads a number. whole says that it has neither a point nor an exponent.
func (s *Stream) Number(at int) (text []byte, whole bool, end int) {
	if end, whole = (*Tape)(s).numberEnd(at); end == refused {
		return nil, false, refused
	}
	return s.source[at:end], whole, end
}

// ShortNumberLimit is above every number that ShortNumber reads.
const ShortNumberLimit = 1e15

// ShortNumber reads only the usual count, id or price: up to 15 characters and 8 places,
// with no sign or exponent. whole is its part before the point, digits is all of them
// as one integer, and places is how many follow the point.
func (s *Stream) ShortNumber(start int) (whole, digits int64, places, end int) {
	const longest, window = 15, 24
	if start == refused || start+window > len(s.source) || s.limits.NumberLength < longest {
		return 0, 0, 0, refused
	}
	text := (*[window]byte)(s.source[start:])
	whole, at := leadingDigits(binary.LittleEndian.Uint64(text[:]))
	if at == 8 {
		more, count := leadingDigits(binary.LittleEndian.Uint64(text[8:]))
		whole, at = whole*powersOfTen[count]+more, at+count
	}
	if digits = whole; at == 0 || at > longest || at > 1 && text[0] == '0' {
		return 0, 0, 0, refused
	}
	if text[at] == '.' {
		var fraction int64
		fraction, places = leadingDigits(binary.LittleEndian.Uint64(text[at+1:]))
		if digits, at = whole*powersOfTen[places]+fraction, at+1+places; places == 0 || at > longest {
			return 0, 0, 0, refused
		}
	}
	if continuesNumber[text[at]] {
		return 0, 0, 0, refused
	}
	return whole, digits, places, start + at
}

var (
	powersOfTen     = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
	continuesNumber = [256]bool{'.': true, 'e': true, 'E': true, '0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true}
)

// leadingDigits reads the digits that a word starts with. It has no loop, because the
// processor cannot foresee where one over a number would end.
func leadingDigits(word uint64) (value int64, count int) {
	word ^= ones * '0'
	count = bits.TrailingZeros64((word|(word+ones*(0x80-10)))&highBits) / 8
	word <<= 64 - 8*uint(count)
	// Neighbouring digits are joined into pairs, then into fours, and then into one number.
	word = word * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return int64(word * (10000<<32 + 1) >> 32), count
}

// Literal reads null, false or true.
func (s *Stream) Literal(at int) (end int) {
	if at == refused {
		return refused
	}
	switch rest := s.source[at:]; {
	case len(rest) >= 4 && (string(rest[:4]) == "null" || string(rest[:4]) == "true"):
		return at + 4
	case len(rest) >= 5 && string(rest[:5]) == "false":
		return at + 5
	}
	return refused
}

// Index reads any value onto the tape, in place of the last that it read. depth
// is how many arrays and objects are around the value.
func (s *Stream) Index(at, depth int) (v Value, end int) {
	if at == refused {
		return Value{}, refused
	}
	s.nodes, s.suspects = s.nodes[:0], s.suspects[:0]
	if end = (*Tape)(s).scanValue(at, depth); end == refused || len(s.suspects) > 0 {
		return Value{}, refused
	}
	return Value{tape: (*Tape)(s)}, end
}

// Enter steps into the array or object that starts at the offset, and ends with
// closing. With more, next is its first element or member; without, what follows it.
func (s *Stream) Enter(at, depth int, closing byte) (next int, more bool) {
	if depth >= s.limits.Nesting {
		return refused, false
	}
	if at = (*Tape)(s).skipSpace(at + 1); (*Tape)(s).byteAt(at) == closing {
		return at + 1, false
	}
	return at, true
}

// Next is like Enter, from the end of an element or of a member's value.
func (s *Stream) Next(at int, closing byte) (next int, more bool) {
	if uint(at) < uint(len(s.source)-1) && s.source[at] == ',' && s.source[at+1] > ' ' {
		return at + 1, true
	}
	return s.nextAmidSpace(at, closing)
}

func (s *Stream) nextAmidSpace(at int, closing byte) (next int, more bool) {
	t := (*Tape)(s)
	switch at = t.skipSpace(at); t.byteAt(at) {
	case ',':
		return t.skipSpace(at + 1), true
	case closing:
		return at + 1, false
	}
	return refused, false
}

// AppendCompact appends the whole text, once it is read, as Value.AppendCompact would.
func (s *Stream) AppendCompact(dst []byte) []byte {
	if last := len(s.source) - 1; !s.spaced && s.source[last] > ' ' {
		return append(dst, s.source...)
	}
	return appendCompact(dst, s.source)
}
