package avro

import "schemagate/validate/internal/jsontape"

// explainUnion reports a value that fits no branch: by the faults of the branch
// that the producer evidently meant, if there is one.
func (e *encoder) explainUnion(n *node, v jsontape.Value) {
	if !e.fail() || e.run.Exhausted() {
		return
	}
	u := n.union
	if meant, ok := e.meant(u, v); ok {
		e.branch(u, meant, v)
	} else if len(u.bare[shapeOf(v)]) > 0 {
		e.refuse(n, v, noBranch)
	} else if v.Kind() == jsontape.Object && v.Len() == 1 {
		e.refuse(n, v, wrongWrapper)
	} else {
		e.refuse(n, v, wrongType)
	}
}

func (e *encoder) meant(u *union, v jsontape.Value) (reading, bool) {
	if wrapped, ok := u.unwrap(v); ok && rank(u.branches[wrapped.branch], shapeOf(wrapped.value)) != never {
		return wrapped, true
	}
	best, bestScore, tied := reading{}, 0, false
	for _, i := range u.bare[shapeOf(v)] {
		switch score := e.likeness(u.branches[i], v); {
		case score > bestScore:
			best, bestScore, tied = reading{i, v}, score, false
		case score == bestScore:
			tied = true
		}
	}
	// Records that tie share the fields that were sent, and so mostly the faults.
	return best, bestScore > 0 && (!tied || v.Kind() != jsontape.String)
}

// likeness scores how much v looks meant for n. Zero is not at all.
func (e *encoder) likeness(n *node, v jsontape.Value) int {
	switch {
	case n.kind == kindRecord && v.Kind() == jsontape.Object:
		return e.recordLikeness(n, v)
	case v.Kind() == jsontape.Number: // the widest type says best what is allowed
		return 1 + int(min(n.kind, kindDouble))
	case n.kind == kindFloat || n.kind == kindDouble:
		return 0
	}
	return 1
}

func (e *encoder) recordLikeness(n *node, v jsontape.Value) int {
	// A symbol counts most, since an enum field is how records are told apart.
	const perName, perShape, perSymbol, perMissing = 4, 2, 8, 1
	if !e.run.Spend(v.Len() + len(n.fields)) {
		return 0
	}
	score, missing := 0, 0
	for _, f := range n.fields {
		if f.defaultState != defaultUsable {
			missing++
		}
	}
	for name, member := range v.Members() {
		i, ok := n.numberOf(name)
		if !ok {
			continue
		}
		f := n.fields[i]
		score += perName
		if f.defaultState != defaultUsable {
			missing--
		}
		switch s := shapeOf(member); {
		case f.node.kind == kindEnum && !e.try(f.node, member).failed:
			score += perSymbol
		case f.node.kind == kindUnion && len(f.node.union.bare[s]) > 0, rank(f.node, s) != never:
			score += perShape
		}
	}
	return max(score-missing*perMissing, score/2)
}
