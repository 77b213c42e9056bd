package jsontape

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"

	"schemagate/validate/internal/fault"
)

// maxScans is how often an object's names are scanned before it is cheaper to hash them all.
const maxScans = 4

// nameFilter rules out repeated names in an object without allocating. It has
// one bit for each cheap hash of a name, and only a name whose bit is already
// set is compared with those before it.
type nameFilter struct {
	hashes    [8]uint64
	scans     int
	suspected bool
}

// note takes the name just scanned.
func (f *nameFilter) note(t *Tape, object int32) {
	latest := int32(len(t.nodes) - 1)
	name := Value{t, latest}.Text()
	hash := uint(len(name))
	if len(name) > 0 {
		hash = hash*131 + uint(name[0])*31 + uint(name[len(name)/2])*7 + uint(name[len(name)-1])
	}
	word, bit := &f.hashes[hash/64%uint(len(f.hashes))], uint64(1)<<(hash%64)
	if *word&bit != 0 && !f.suspected {
		if f.scans++; f.scans > maxScans || t.namedEarlier(object, latest) {
			f.suspected, t.suspects = true, append(t.suspects, object)
		}
	}
	*word |= bit
}

func (t *Tape) namedEarlier(object, latest int32) bool {
	name := Value{t, latest}.Text()
	for earlier := object + 1; earlier < latest; earlier = t.nodes[earlier+1].next {
		if bytes.Equal(Value{t, earlier}.Text(), name) {
			return true
		}
	}
	return false
}

// reportDuplicates adds one violation for each name that an object repeats.
func (t *Tape) reportDuplicates(faults *fault.List) (found bool) {
	slices.Sort(t.suspects)
	for _, index := range t.suspects {
		object := Value{t, index}
		size := 1 << bits.Len(uint(2*object.Len()))
		t.seen = append(t.seen[:0], make([]seenName, size)...)
		for name, member := range object.Members() {
			if t.count(name, member.index-1) == 2 {
				found = true
				if faults.Add(fault.DuplicateField(member.Pointer())); faults.Truncated {
					return true
				}
			}
		}
	}
	return found
}

// seenName is a slot in a hash table of one object's names. Unlike a map, that copies none of them.
type seenName struct{ node, count int32 }

// count notes the name at a node, and returns how often it has come.
func (t *Tape) count(name []byte, node int32) int32 {
	for at := maphash.Bytes(nameSeed, name); ; at++ {
		slot := &t.seen[at&uint64(len(t.seen)-1)]
		if slot.count == 0 || bytes.Equal(Value{t, slot.node}.Text(), name) {
			*slot = seenName{node, slot.count + 1}
			return slot.count
		}
	}
}
