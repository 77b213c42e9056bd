package fault

import (
	"math/bits"
)

// Bounds on the search for a hint, since callers choose the names and how often to send them.
const (
	maxComparedBytes = 64
	maxCandidates    = 500
	maxEdits         = 3
	// A record's first fullSearches misspellings are always looked for. The
	// others are only while all its searches have cost less than maxEffort,
	// which is about as much as wording 50 violations does.
	fullSearches = 5
	maxEffort    = 8000
)

// effort is what one record has spent on searches. It is counted and not timed,
// so a record always gets the same hints.
type effort struct{ searches, spent int }

// Candidates are those of some Names that a misspelling can be of. The zero value has none.
type Candidates struct {
	names *Names
	// removed has a bit for each name, or is nil while no name is removed.
	removed []uint64
}

// Candidates returns all the names, to be narrowed with Remove.
func (n *Names) Candidates() Candidates { return Candidates{names: n} }

// Remove takes a name out, if it is one of them.
func (c *Candidates) Remove(name string) {
	index := c.names.indexed()
	if number, ok := index.numbers[name]; ok {
		if c.removed == nil {
			c.removed = make([]uint64, len(index.blocks))
		}
		c.removed[number/blockSize] |= 1 << (number % blockSize)
	}
}

func (c Candidates) removedFrom(block int) uint64 {
	if c.removed == nil {
		return 0
	}
	return c.removed[block]
}

// Nearest returns the candidate that name is most likely a misspelling of.
// Case and word separators do not count, so orderId finds order_id. It indexes
// the candidates for this one search: on a record's path, keep a Names.
func Nearest(name string, candidates []string) (string, bool) {
	return NewNames(candidates).Candidates().nearest(name, new(effort))
}

// nearest returns the first of the candidates that take the fewest edits to become name.
func (c Candidates) nearest(name string, record *effort) (string, bool) {
	if c.names == nil || len(name) > maxComparedBytes {
		return "", false
	}
	var buffer [maxComparedBytes]byte
	index, plain := c.names.indexed(), appendPlain(buffer[:0], name)
	// This costs one look-up, so a record in another naming style gets every hint.
	for _, number := range index.byPlain[string(plain)] {
		if c.removedFrom(number/blockSize)>>(number%blockSize)&1 == 0 {
			return c.names.list[number], c.names.list[number] != ""
		}
	}
	if record.searches >= fullSearches && record.spent >= maxEffort {
		return "", false
	}
	record.searches++
	var letterBuffer [maxComparedBytes]letter
	letters := letterBuffer[:0]
	for _, r := range string(plain) {
		letters = append(letters, index.letters[r])
	}
	// Most misspellings are one edit away, and a search for few edits costs far less.
	for edits := 1; edits <= min((len(letters)+1)/3, maxEdits); edits++ {
		for i, seen := 0, 0; i < len(index.blocks) && seen < maxCandidates; i++ {
			among := index.blocks[i].all &^ c.removedFrom(i)
			for seen += bits.OnesCount64(among); seen > maxCandidates; seen-- {
				among &^= 1 << (bits.Len64(among) - 1)
			}
			if found := index.blocks[i].within(edits, letters, among, record); found != 0 {
				return c.names.list[i*blockSize+bits.TrailingZeros64(found)], true
			}
		}
	}
	return "", false
}

// within returns those among the block's names that at most the given number of
// edits turn into word. An edit adds, drops or changes one letter.
//
// It fills in Levenshtein's table for all 64 names at once, with a bit for each.
// After i letters of word, near[e][middle+d] has the names whose first i+d
// letters are at most e edits from those. It is empty unless d is from -e to e.
func (b *block) within(edits int, word []letter, among uint64, record *effort) (found uint64) {
	if len(word) > b.longest+edits {
		return 0
	}
	var ofLength uint64
	for length := len(word) - edits; length <= min(len(word)+edits, b.longest); length++ {
		ofLength |= b.ofLength[length]
	}
	if among &= ofLength; among == 0 {
		return 0
	}
	const middle = maxEdits + 1
	var tables [2][maxEdits + 1][2*middle + 1]uint64
	near, next := &tables[0], &tables[1]
	for e := range edits + 1 {
		for d := range e + 1 {
			near[e][middle+d] = among
		}
	}
	for i, l := range word {
		record.spent += (edits + 1) * (edits + 1)
		same := b.around(l, i)
		next[0][middle] = near[0][middle] & same[maxEdits]
		var left uint64
		for e := 1; e <= edits; e++ {
			for at := middle - e; at <= middle+e; at++ {
				next[e][at] = near[e][at]&same[at-1] | near[e-1][at] | near[e-1][at+1] | next[e-1][at-1]
				left |= next[e][at]
			}
		}
		if near, next = next, near; left == 0 {
			return 0
		}
	}
	for length := len(word) - edits; length <= min(len(word)+edits, b.longest); length++ {
		found |= near[edits][middle+length-len(word)] & b.ofLength[length]
	}
	return found
}
