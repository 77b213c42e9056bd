package jsonschema

import (
	"slices"

	"schemagate/validate/internal/jsontape"
)

func (w *walker) checkInPlace(n *node, v jsontape.Value, track bool) bool {
	rules := n.inPlace
	for _, applied := range rules.all {
		if !w.check(applied, v, track) {
			return false
		}
	}
	if rules.dynamic != nil && !w.check(w.resolve(rules.dynamic), v, track) ||
		rules.anyOf != nil && !w.checkAnyOf(rules.anyOf, v, track) ||
		rules.oneOf != nil && !w.checkOneOf(rules.oneOf, v, track) {
		return false
	}
	if rules.not != nil && w.fits(rules.not, v, false) && !w.refuse(miss{kind: missNot, node: rules.not, value: v}) {
		return false
	}
	switch {
	case rules.condition == nil:
		return true
	case w.fits(rules.condition, v, track):
		return w.check(rules.then, v, track)
	}
	return w.check(rules.otherwise, v, track)
}

func (w *walker) resolve(ref *dynamicRef) *node {
	for _, scope := range w.scopes {
		if target := scope.anchors[ref.anchor]; target != nil || !w.run.Spend(1) {
			return target
		}
	}
	return ref.fallback
}

func (w *walker) checkAnyOf(branches []*node, v jsontape.Value, track bool) bool {
	matched := false
	for _, branch := range branches {
		if w.branchFits(branch, v, track) {
			// Every branch that fits adds to what is evaluated.
			if matched = true; !track {
				break
			}
		}
	}
	return matched || w.refuseUnion(branches, v, track)
}

func (w *walker) checkOneOf(branches []*node, v jsontape.Value, track bool) bool {
	var matched *node
	for _, branch := range branches {
		if !w.branchFits(branch, v, track) {
			continue
		}
		if matched != nil {
			return w.listing && w.refuse(miss{kind: missManyBranches, value: v, branches: []*node{matched, branch}})
		}
		matched = branch
	}
	return matched != nil || w.refuseUnion(branches, v, track)
}

// branchFits looks at a branch's tags before the rest. In a recursive union
// whose tag comes last in the record, each level would otherwise be checked
// once for every branch, which is exponential.
func (w *walker) branchFits(branch *node, v jsontape.Value, track bool) bool {
	if v.Kind() == jsontape.Object {
		for _, tag := range branch.shape.tags {
			if member, ok := w.member(v, tag.name); ok && !w.isAmong(tag.allowed, member) {
				return false
			}
		}
	}
	return w.fits(branch, v, track)
}

// checkUnevaluated applies n's unevaluated* keyword to the children of v that
// are not in the log from position logged on.
func (w *walker) checkUnevaluated(n *node, v jsontape.Value, logged int) bool {
	if !w.run.Spend(v.Len()/4 + (len(w.evaluated)-logged)/2) {
		return false
	}
	slices.Sort(w.evaluated[logged:])
	// Checking a child may move the log, but leaves these entries as they are.
	covered, ordinal := slices.Compact(w.evaluated[logged:]), int32(-1)
	nextIsCovered := func() bool {
		if ordinal++; len(covered) == 0 || covered[0] != ordinal {
			return false
		}
		covered = covered[1:]
		return true
	}
	if v.Kind() == jsontape.Object {
		for _, member := range v.Members() {
			if !nextIsCovered() && !w.checkUndeclared(n, n.unevaluatedProperties, v, member) {
				return false
			}
		}
	} else {
		for _, element := range v.Elements() {
			if !nextIsCovered() && !w.check(n.unevaluatedItems, element, false) {
				return false
			}
		}
	}
	w.evaluated = w.evaluated[:logged]
	w.markAllEvaluated(v)
	return true
}

func (w *walker) markAllEvaluated(v jsontape.Value) {
	for ordinal := range int32(v.Len()) {
		w.evaluated = append(w.evaluated, ordinal)
	}
}
