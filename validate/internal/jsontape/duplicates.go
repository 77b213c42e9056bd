package jsontape

import (
	"bytes"

	"schemagate/validate/internal/fault"
)

// manyMembers is the size past which comparing names in pairs could be slow.
const manyMembers = 256

// reportDuplicates adds one violation for each name that an object repeats.
func (t *Tape) reportDuplicates(faults *fault.List) (found bool) {
	for index := range t.nodes {
		n := &t.nodes[index]
		if n.kind != Object || n.size < 2 {
			continue
		}
		object := Value{t, int32(index)}
		if !mayRepeatNames(object) {
			continue
		}
		seen := make(map[string]int, n.size)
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

// mayRepeatNames rules out repeats without allocating, where that is cheap.
func mayRepeatNames(object Value) bool {
	if object.Len() > manyMembers {
		return true
	}
	// One bit per cheap hash of a name: only a name whose bit is already set
	// needs comparing with those before it.
	var hashes [16]uint64
	for name, member := range object.Members() {
		hash := uint(len(name))
		if len(name) > 0 {
			hash = hash*131 + uint(name[0])*31 + uint(name[len(name)/2])*7 + uint(name[len(name)-1])
		}
		word, bit := &hashes[hash/64%16], uint64(1)<<(hash%64)
		if *word&bit != 0 && namedEarlier(object, name, member) {
			return true
		}
		*word |= bit
	}
	return false
}

func namedEarlier(object Value, name []byte, member Value) bool {
	for earlierName, earlier := range object.Members() {
		if earlier == member {
			break
		}
		if bytes.Equal(earlierName, name) {
			return true
		}
	}
	return false
}
