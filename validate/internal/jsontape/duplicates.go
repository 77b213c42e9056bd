package jsontape

import (
	"bytes"
	"slices"

	"schemagate/validate/internal/fault"
)

// manyMembers is the size past which comparing names in pairs could be slow.
const manyMembers = 256

// nameFilter rules out repeated names in an object without allocating. It has
// one bit for each cheap hash of a name, and only a name whose bit is already
// set is compared with those before it.
type nameFilter struct {
	hashes    [8]uint64
	suspected bool
}

// note takes the name just scanned, which is the object's size-th.
func (f *nameFilter) note(t *Tape, object int32, size int) {
	latest := int32(len(t.nodes) - 1)
	name := Value{t, latest}.Text()
	hash := uint(len(name))
	if len(name) > 0 {
		hash = hash*131 + uint(name[0])*31 + uint(name[len(name)/2])*7 + uint(name[len(name)-1])
	}
	word, bit := &f.hashes[hash/64%uint(len(f.hashes))], uint64(1)<<(hash%64)
	if *word&bit != 0 && !f.suspected && (size > manyMembers || t.namedEarlier(object, latest)) {
		f.suspected, t.suspects = true, append(t.suspects, object)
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
		seen := make(map[string]int, object.Len())
		for name, member := range object.Members() {
			if seen[string(name)]++; seen[string(name)] == 2 {
				found = true
				if faults.Add(fault.DuplicateField(member.Pointer())); faults.Truncated {
					return true
				}
			}
		}
	}
	return found
}
