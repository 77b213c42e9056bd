package jsonschema

import (
	"slices"

	"schemagate/validate/internal/jsontape"
)

// refuseUnion lists the faults of a value that fits no branch: those of the
// branch that the producer evidently meant, or else one for the whole union.
// The choice looks only one level down, so that listing stays linear.
func (w *walker) refuseUnion(branches []*node, v jsontape.Value, track bool) bool {
	if !w.listing || w.halted() {
		return false
	}
	candidates := slices.DeleteFunc(slices.Clone(branches), func(branch *node) bool {
		return branch.shape.types&typesFor(v.Kind()) == 0
	})
	found, isListed := w.unlistedValue(candidates, v)
	if !isListed && len(candidates) > 1 && v.Kind() == jsontape.Object {
		found, isListed = w.unlistedTag(candidates, v)
	}
	if !isListed {
		if meant := w.meantBranch(candidates, v); meant != nil {
			return w.check(meant, v, track)
		}
		if found = (miss{kind: missNoBranch, value: v, branches: candidates}); len(candidates) == 0 {
			found = miss{kind: missBranchType, value: v, branches: branches}
		}
	}
	if track && w.run.Spend(v.Len()) {
		w.markAllEvaluated(v) // or each field would be called unknown as well
	}
	return w.refuse(found)
}

// unlistedValue treats a union of constants as the enum that it stands for.
func (w *walker) unlistedValue(candidates []*node, v jsontape.Value) (miss, bool) {
	var sets []*valueSet
	for _, branch := range candidates {
		if branch.shape.allowed == nil || w.isAmong(branch.shape.allowed, v) {
			return miss{}, false
		}
		sets = append(sets, branch.shape.allowed)
	}
	return miss{kind: missEnum, value: v, sets: sets}, len(sets) > 1
}

// unlistedTag finds a discriminator whose value selects no branch.
func (w *walker) unlistedTag(candidates []*node, v jsontape.Value) (miss, bool) {
	for _, tag := range candidates[0].shape.tags {
		member, ok := w.member(v, tag.name)
		if !ok {
			continue
		}
		var sets []*valueSet
		differ := false
		for _, branch := range candidates {
			if allowed := branch.shape.tagNamed(tag.name); allowed != nil && !w.isAmong(allowed, member) {
				sets, differ = append(sets, allowed), differ || !slices.Equal(allowed.texts, tag.allowed.texts)
			}
		}
		if differ && len(sets) == len(candidates) {
			return miss{kind: missEnum, value: member, sets: sets}, true
		}
	}
	return miss{}, false
}

// meantBranch returns the one candidate that v resembles most, or nil.
func (w *walker) meantBranch(candidates []*node, v jsontape.Value) *node {
	if len(candidates) == 1 {
		return candidates[0]
	}
	if v.Kind() != jsontape.Object {
		return nil
	}
	tagged := map[string]int{}
	for _, branch := range candidates {
		for _, tag := range branch.shape.tags {
			tagged[tag.name]++
		}
	}
	given := make(map[string]bool, v.Len())
	for name := range v.Members() {
		given[string(name)] = true
	}
	var best *node
	bestScore := 0
	for _, branch := range candidates {
		if score := w.resemblance(branch.shape, v, given, tagged); score > bestScore {
			best, bestScore = branch, score
		} else if score == bestScore {
			best = nil
		}
	}
	return best
}

// resemblance is above zero if there is any sign that the object was meant for
// the shape. given has the object's names, and tagged counts the branches that have a tag of each name.
func (w *walker) resemblance(s *shape, object jsontape.Value, given map[string]bool, tagged map[string]int) int {
	const discriminatorWeight, fieldWeight = 1 << 16, 1 << 6
	if !w.run.Spend(object.Len() + len(s.required)) {
		return 0
	}
	score := 0
	for name, member := range object.Members() {
		if declared := s.fields[string(name)]; declared != nil {
			if score += fieldWeight; declared.shape.types&typesFor(member.Kind()) != 0 {
				score += fieldWeight / 2
			}
		}
	}
	for _, name := range s.required {
		if !given[name] {
			score--
		} else if s.fields[name] == nil {
			score += fieldWeight
		}
	}
	for _, tag := range s.tags {
		member, ok := w.member(object, tag.name)
		switch {
		case !ok || tagged[tag.name] < 2:
		case w.isAmong(tag.allowed, member):
			score += discriminatorWeight
		case len(tag.allowed.texts) == 1:
			score -= discriminatorWeight
		}
	}
	return score
}
