package jsontape

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"
)

// These stand in for the number of a field.
const (
	Undeclared = -1 - iota // a name that is not among the fields
	Opening                // no member has been read yet
	Closed                 // the object has ended, or cannot be read
)

// Open returns the offset of an object as it is, or Refused if the object is nested too deeply.
// The caller must know from Kind that an object starts there.
func (s *Stream) Open(at, depth int) int {
	if depth >= s.limits.Nesting {
		return refused
	}
	return at
}

// expectedName is the text that leads to a member's value: a brace or a comma, the name, and the colon.
type expectedName struct {
	// words is that text if it fits, with a mask for its bytes. Otherwise nothing matches it.
	words, mask shortName
	text        string
	index       int
}

// longestExpected bounds the text of an expectedName.
const longestExpected = 64

func expect(text []byte, index int) *expectedName {
	expected := &expectedName{words: shortName{1, 1}, text: string(text), index: index}
	if words := [16]byte{}; copy(words[:], text) == len(text) {
		var mask [16]byte
		copy(mask[:], bytes.Repeat([]byte{0xFF}, len(text)))
		expected.words, expected.mask = wordsOf(&words), wordsOf(&mask)
	}
	return expected
}

func wordsOf(text *[16]byte) shortName {
	return shortName{binary.LittleEndian.Uint64(text[:]), binary.LittleEndian.Uint64(text[8:])}
}

// Member reads up to the value of an object's next member, and returns that member's number
// among the fields. For the first, pass Opening and what Open returned. For each later one, pass
// the last number and the end of its value. With Closed, it returns what follows the object.
//
// The caller must see to it that no name comes twice.
func (s *Stream) Member(fields *Fields, previous, at int) (index, value int) {
	if expected := fields.after[previous-Opening].Load(); expected != nil && at != refused && at+16 < len(s.source) {
		text := (*[17]byte)(s.source[at:])
		if words := wordsOf((*[16]byte)(text[:])); words.head&expected.mask.head == expected.words.head && words.tail&expected.mask.tail == expected.words.tail {
			if length := len(expected.text); text[length] > ' ' {
				return expected.index, at + length
			}
		}
	}
	if previous != Opening && (*Tape)(s).byteAt(at) == '}' {
		return Closed, at + 1
	}
	return s.unexpectedMember(fields, previous, at)
}

func (s *Stream) unexpectedMember(fields *Fields, previous, start int) (index, value int) {
	if start == refused {
		return Closed, refused
	}
	t, place := (*Tape)(s), &fields.after[previous-Opening]
	expected := place.Load()
	if expected != nil {
		if end := start + len(expected.text); end <= len(s.source) && string(s.source[start:end]) == expected.text {
			return expected.index, t.skipSpace(end)
		}
	}
	var at int
	var more bool
	if previous == Opening {
		at, more = s.Enter(start, 0, '}')
	} else {
		at, more = s.Next(start, '}')
	}
	if !more {
		return Closed, at
	}
	index, end := s.Symbol(fields, at)
	if value = s.colon(at, end); value == refused {
		return Closed, refused
	}
	// Text with white space is not expected, since reading it must set s.spaced.
	if expected == nil && index != Undeclared && at == start+1 && s.source[end] == ':' && end-start < longestExpected {
		place.Store(expect(s.source[start:end+1], index))
	}
	return index, value
}

// UndeclaredName is the name for which Member or Symbol last returned Undeclared.
func (s *Stream) UndeclaredName() []byte { return s.undeclared }

// Name reads a member's name and its colon. The caller must see to it that no name comes twice.
func (s *Stream) Name(at int) (name []byte, value int) {
	name, end := s.String(at)
	return name, s.colon(at, end)
}

// colon follows the name that is between two offsets.
func (s *Stream) colon(name, end int) (value int) {
	t := (*Tape)(s)
	t.longestName = max(t.longestName, end-name)
	if end = t.skipSpace(end); t.byteAt(end) != ':' {
		return refused
	}
	return t.skipSpace(end + 1)
}

// Names marks where an object's names start among those that IsNew has noted.
type Names int

// OpenNames starts an object's names, which CloseNames must end.
func (s *Stream) OpenNames() Names { return Names(len(s.names)) }

// CloseNames forgets an object's names.
func (s *Stream) CloseNames(object Names) { s.names = s.names[:object] }

// manyMembers is the size past which comparing names in pairs could be slow.
const manyMembers = 256

var nameSeed = maphash.MakeSeed()

// IsNew notes a name, and reports whether it is surely the first of its spelling.
func (s *Stream) IsNew(object Names, name []byte) bool {
	earlier, hash := s.names[object:], maphash.Bytes(nameSeed, name)
	s.names = append(s.names, hash)
	return len(earlier) < manyMembers && !slices.Contains(earlier, hash)
}

// Glimpse yields the names of the first few members of the object at an offset, with their values
// as JSON text. It ends before an array, an object or an escape. It checks nothing, and changes nothing.
func (s *Stream) Glimpse(at int) iter.Seq2[[]byte, []byte] {
	const window = 256
	return func(yield func(name, value []byte) bool) {
		for rest := s.source[at:min(at+window, len(s.source))]; ; {
			var name, value []byte
			if name, rest = glimpseToken(rest); len(name) < 2 || name[0] != '"' {
				return
			}
			if value, rest = glimpseToken(rest); value == nil || !yield(name[1:len(name)-1], value) {
				return
			}
		}
	}
}

// glimpseToken skips one byte of punctuation, and then reads a string, a number or a literal.
func glimpseToken(text []byte) (token, rest []byte) {
	if text = trimSpace(text); len(text) == 0 || text[0] == '}' {
		return nil, nil
	}
	if text = trimSpace(text[1:]); len(text) == 0 || text[0] == '{' || text[0] == '[' {
		return nil, nil
	}
	if text[0] != '"' {
		end := max(bytes.IndexAny(text, ",}"), 0)
		return text[:end], text[end:]
	}
	end := 1 + bytes.IndexByte(text[1:], '"')
	if end == 0 || bytes.IndexByte(text[:end], '\\') >= 0 {
		return nil, nil
	}
	return text[:end+1], text[end+1:]
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}
