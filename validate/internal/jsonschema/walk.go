package jsonschema

import (
	"errors"
	"fmt"
	"sync"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
	"schemagate/validate/internal/pattern"
)

// walker applies nodes to one record.
//
// Its checking methods return whether to go on. While it is only deciding, the
// first fault stops it, so that is also whether the value is valid. While it
// is listing, it notes each fault and goes on until the list is full.
type walker struct {
	run     *codec.Run
	listing bool
	misses  []miss
	err     error // why there is no verdict

	depth    int
	glimpsed int             // see soleBranch
	scopes   []*dynamicScope // outermost first
	// evaluated logs the ordinals of the members or elements that keywords have
	// covered, for as long as an unevaluated* keyword is waiting to know.
	evaluated []int32

	matcher pattern.Matcher

	digits []byte
	canon  canonicalizer
	keys   []elementKey
}

const (
	// bytesPerStep is how much text a simple scan covers for one step of the budget.
	bytesPerStep = 32
	// maxDepth keeps a loop of dynamic references from overflowing the stack.
	maxDepth = 20_000
)

var errTooDeep = errors.New("the schema's references lead on without end")

var walkers = sync.Pool{New: func() any { return new(walker) }}

// judge decides whether a record is valid, and if not adds its faults to the run.
func judge(root *node, record jsontape.Value, run *codec.Run) (valid bool, err error) {
	if run.Tape.HasNameOver(maxNameBytes) {
		if refuseLongNames(record, &run.Faults); run.Faults.Any() {
			return false, nil
		}
	}
	w := startWalk(run)
	defer w.end(&valid, &err)
	valid = w.check(root, record, false)
	if !valid && !w.halted() {
		w.listing = true
		complete := w.check(root, record, false)
		if !w.halted() {
			w.report(record, complete)
		}
	}
	return valid && !w.halted(), w.err
}

func startWalk(run *codec.Run) *walker {
	w := walkers.Get().(*walker)
	w.run = run
	return w
}

// end must be deferred. It turns a panic into an error.
func (w *walker) end(valid *bool, err *error) {
	// The cause's text could quote the record, and errors are logged.
	if cause := recover(); cause != nil {
		*valid, *err = false, fmt.Errorf("checking the record failed with an internal %T", cause)
		return
	}
	const kept = 16 << 10
	if max(cap(w.evaluated), cap(w.canon.text), cap(w.canon.members), cap(w.keys)) > kept {
		return
	}
	clear(w.misses)
	w.misses, w.scopes, w.evaluated = w.misses[:0], w.scopes[:0], w.evaluated[:0]
	w.run, w.listing, w.err, w.depth, w.glimpsed, w.matcher = nil, false, nil, 0, 0, pattern.Matcher{}
	walkers.Put(w)
}

// halted reports whether the walk was cut short, which voids what it found.
func (w *walker) halted() bool { return w.err != nil || w.run.Exhausted() }

// exhaust spends what is left of the budget, which stops every check under way.
func (w *walker) exhaust() bool { return w.run.Spend(w.run.Limits.Steps) && w.run.Spend(1) }

// refuse notes a fault and returns whether to go on.
func (w *walker) refuse(m miss) bool {
	if !w.listing {
		return false
	}
	w.misses = append(w.misses, m)
	// Several subschemas often find the same fault, so gather more than will be listed.
	return len(w.misses)/4 <= w.run.Limits.Violations
}

// fits decides whether v is valid against n, without listing why not.
func (w *walker) fits(n *node, v jsontape.Value, track bool) bool {
	listing, logged := w.listing, len(w.evaluated)
	w.listing = false
	ok := w.check(n, v, track)
	w.listing = listing
	if !ok {
		w.evaluated = w.evaluated[:logged]
	}
	return ok
}

// check applies n to v. With track, it logs which of v's children it evaluated.
func (w *walker) check(n *node, v jsontape.Value, track bool) bool {
	if n == nil {
		return true
	}
	if w.err != nil || !w.run.Spend(1) {
		return false
	}
	if n.never {
		return w.refuse(miss{kind: missForbidden, value: v})
	}
	kind := v.Kind()
	if n.types&typeOfKind[kind] == 0 && (kind != jsontape.Number || n.types&typeInteger == 0 || !w.isInteger(v.Raw())) {
		return w.refuse(miss{kind: missType, node: n, value: v})
	}
	for i, allowed := range n.enums {
		if !w.isAmong(allowed, v) && !w.refuse(miss{kind: missEnum, value: v, sets: n.enums[i : i+1]}) {
			return false
		}
	}
	switch kind {
	case jsontape.Object, jsontape.Array:
		return w.checkNested(n, v, track)
	case jsontape.String:
		if n.text != nil && !w.checkString(n.text, v.Text(), v) {
			return false
		}
	case jsontape.Number:
		if n.number != nil && !w.checkNumber(n.number, v.Raw(), v) {
			return false
		}
	}
	return n.inPlace == nil || w.checkNested(n, v, false)
}

// checkNested applies the keywords that lead to other nodes.
func (w *walker) checkNested(n *node, v jsontape.Value, track bool) bool {
	if w.depth >= maxDepth {
		w.err = errTooDeep
		return false
	}
	w.depth++
	scopes, logged := len(w.scopes), len(w.evaluated)
	if n.scope != nil && (scopes == 0 || w.scopes[scopes-1] != n.scope) {
		w.scopes = append(w.scopes, n.scope)
	}

	var unevaluated *node
	goOn := true
	switch v.Kind() {
	case jsontape.Object:
		unevaluated = n.unevaluatedProperties
		goOn = n.object == nil || w.checkObject(n, v, track || unevaluated != nil)
	case jsontape.Array:
		unevaluated = n.unevaluatedItems
		goOn = n.array == nil || w.checkArray(n, v, track || unevaluated != nil)
	}
	goOn = goOn && (n.inPlace == nil || w.checkInPlace(n, v, track || unevaluated != nil))
	goOn = goOn && (unevaluated == nil || w.checkUnevaluated(n, v, logged))

	if !track {
		w.evaluated = w.evaluated[:logged]
	}
	w.scopes = w.scopes[:scopes]
	w.depth--
	return goOn
}
