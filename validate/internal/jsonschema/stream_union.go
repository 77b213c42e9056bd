package jsonschema

import (
	"math/bits"

	"schemagate/validate/internal/jsontape"
)

// mostStreamedBranches is how many bits a set of branches has.
const mostStreamedBranches = 64

// soleBranch returns the one branch of a union that the value at an offset may fit, or nil if
// that cannot be told from the start of the value. Every other branch surely refuses the value,
// so anyOf and oneOf mean the same.
func (w *walker) soleBranch(branches []*node, text *jsontape.Stream, at int) *node {
	// This work is not taken from the step budget, or it could make a valid record pass that limit.
	if w.glimpsed += len(branches); w.glimpsed > w.run.Limits.Steps {
		return nil
	}
	var left uint64
	kind := text.Kind(at)
	for i, branch := range branches {
		if branch.shape.types&typesOfKind[kind] != 0 {
			left |= 1 << i
		}
	}
	if kind == jsontape.Object && bits.OnesCount64(left) > 1 {
		for name, value := range text.Glimpse(at) {
			w.glimpsed += len(branches)
			for i, branch := range branches {
				if left&(1<<i) != 0 && branch.refusesMember(name, value) {
					left &^= 1 << i
				}
			}
			if bits.OnesCount64(left) <= 1 {
				break
			}
		}
	}
	if bits.OnesCount64(left) != 1 {
		return nil
	}
	return branches[bits.TrailingZeros64(left)]
}

// refusesMember reports whether an object with this member is surely invalid. value is JSON text without escapes.
func (n *node) refusesMember(name, value []byte) bool {
	for _, tag := range n.shape.tags {
		if tag.name == string(name) && len(value) > 1 && value[0] == '"' && !tag.allowed.strings[string(value[1:len(value)-1])] {
			return true
		}
	}
	if n.flat == nil || n.flat.object == nil || n.flat.object.patterns != nil {
		return false
	}
	rules := n.flat.object
	return rules.additional != nil && rules.additional.never && rules.fields.byName[string(name)].schema == nil
}
