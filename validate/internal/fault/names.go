package fault

import (
	"math"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Names is a schema's fields or allowed values, among which a misspelling is
// looked for. They are indexed when the first record needs a hint, so a schema
// that gets only valid records pays nothing. It is safe for concurrent use.
type Names struct {
	list []string

	once  sync.Once
	index *nameIndex
}

// NewNames keeps list. Of two names that are equally near, the earlier one is suggested.
func NewNames(list []string) *Names { return &Names{list: list} }

// Summary lists the names, or the first of many.
func (n *Names) Summary() string { return n.indexed().summary }

// nameIndex knows names by their number in the list.
type nameIndex struct {
	summary string
	numbers map[string]int
	byPlain map[string][]int
	letters map[rune]letter
	blocks  []block
}

// letter numbers the characters of the names from 1. Zero is equal to no
// character. It also stands for those past the 255th, which bounds an index's size.
type letter uint8

const blockSize = 64

// block describes up to blockSize names by sets, in which each has a bit.
type block struct {
	all      uint64
	longest  int
	ofLength []uint64
	// having has a row for each letter, and in it the names that have the letter at each place.
	having []uint64
}

// A row has empty places at both ends, for a word that is longer or shorter than any name.
func (b *block) rowLength() int { return b.longest + 3*maxEdits }

// band has a set of names for each place from maxEdits before some place to maxEdits after it.
type band [2*maxEdits + 1]uint64

// around returns the names that have l at and near a place.
func (b *block) around(l letter, place int) *band {
	return (*band)(b.having[int(l)*b.rowLength()+place:])
}

func (n *Names) indexed() *nameIndex {
	n.once.Do(func() { n.index = newNameIndex(n.list) })
	return n.index
}

func newNameIndex(list []string) *nameIndex {
	x := &nameIndex{numbers: make(map[string]int, len(list)), byPlain: make(map[string][]int, len(list)), letters: map[rune]letter{}}
	x.summary = summarize(list)
	words := make([][]letter, len(list))
	for number, name := range list {
		x.numbers[name] = number
		plain := string(appendPlain(nil, name))
		if utf8.RuneCountInString(plain) > maxComparedBytes+maxEdits {
			continue // no word that is compared can be near it
		}
		x.byPlain[plain] = append(x.byPlain[plain], number)
		for _, r := range plain {
			if x.letters[r] == 0 && len(x.letters) < math.MaxUint8 {
				x.letters[r] = letter(len(x.letters) + 1)
			}
			words[number] = append(words[number], x.letters[r])
		}
	}
	for some := range slices.Chunk(words, blockSize) {
		x.blocks = append(x.blocks, newBlock(some, len(x.letters)))
	}
	return x
}

func newBlock(words [][]letter, letters int) (b block) {
	for _, word := range words {
		b.longest = max(b.longest, len(word))
	}
	b.ofLength, b.having = make([]uint64, b.longest+1), make([]uint64, (letters+1)*b.rowLength())
	for i, word := range words {
		b.all |= 1 << i
		b.ofLength[len(word)] |= 1 << i
		for place, l := range word {
			if l != 0 {
				b.around(l, place)[maxEdits] |= 1 << i
			}
		}
	}
	return b
}

// appendPlain appends name in lower case, without word separators and quotes.
func appendPlain(dst []byte, name string) []byte {
	for _, r := range name {
		switch {
		case r == '_', r == '-', r == ' ', r == '"':
		case r >= utf8.RuneSelf || 'A' <= r && r <= 'Z':
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		default:
			dst = append(dst, byte(r))
		}
	}
	return dst
}
