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
	// which is less than wording 50 violations does.
	fullSearches = 5
	maxEffort    = 2000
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
	if number, ok := c.names.indexed().numbers[name]; ok {
		c.RemoveAt(number)
	}
}

// RemoveAt is a quicker Remove, for a caller that knows the name's place in the list.
func (c *Candidates) RemoveAt(number int) {
	if c.removed == nil {
		c.removed = make([]uint64, len(c.names.list)/blockSize+1)
	}
	c.removed[number/blockSize] |= 1 << (number % blockSize)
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
// After i letters of word, near[e][maxEdits+d] has the names whose first i+d
// letters are at most e edits from those. It is empty unless d is from -e to e.
func (b *block) within(edits int, word []letter, among uint64, record *effort) (found uint64) {
	shortest, longest := len(word)-edits, min(len(word)+edits, b.longest)
	var ofLength uint64
	for length := shortest; length <= longest; length++ {
		ofLength |= b.ofLength[length]
	}
	if among &= ofLength; among == 0 {
		return 0
	}
	var near [maxEdits + 1]band
	for e := range edits + 1 {
		for d := range e + 1 {
			near[e][maxEdits+d] = among
		}
	}
	for i, l := range word {
		record.spent += edits
		if advance(&near, b.around(l, i), edits) == 0 {
			return 0
		}
	}
	for length := shortest; length <= longest; length++ {
		found |= near[edits][maxEdits+length-len(word)] & b.ofLength[length]
	}
	return found
}

// advance takes the table past one letter, which the names in same have. It
// returns the names that can still match. Each cell is reached by an equal letter,
// or from one edit fewer by a changed, a dropped or an added one. It is
// written out because loops over so few cells take three times as long.
func advance(near *[maxEdits + 1]band, same *band, edits int) (left uint64) {
	a3, b, c, d := near[0][3], &near[1], &near[2], &near[3]
	newA3 := a3 & same[3]
	b2, b3, b4 := b[2], b[3], b[4]
	near[0][3], b[2], b[3], b[4] = newA3, b2&same[2]|a3, b3&same[3]|a3, b4&same[4]|newA3
	if edits == 1 {
		return b[2] | b[3] | b[4]
	}
	c1, c2, c3, c4, c5 := c[1], c[2], c[3], c[4], c[5]
	c[1] = c1&same[1] | b2
	c[2] = c2&same[2] | b2 | b3
	c[3] = c3&same[3] | b3 | b4 | b[2]
	c[4] = c4&same[4] | b4 | b[3]
	c[5] = c5&same[5] | b[4]
	if edits == 2 {
		return c[1] | c[2] | c[3] | c[4] | c[5]
	}
	d[0] = d[0]&same[0] | c1
	d[1] = d[1]&same[1] | c1 | c2
	d[2] = d[2]&same[2] | c2 | c3 | c[1]
	d[3] = d[3]&same[3] | c3 | c4 | c[2]
	d[4] = d[4]&same[4] | c4 | c5 | c[3]
	d[5] = d[5]&same[5] | c5 | c[4]
	d[6] = d[6]&same[6] | c[5]
	return d[0] | d[1] | d[2] | d[3] | d[4] | d[5] | d[6]
}
