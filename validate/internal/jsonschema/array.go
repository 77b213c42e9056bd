package jsonschema

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"schemagate/validate/internal/jsontape"
)

func (w *walker) checkArray(n *node, v jsontape.Value, track bool) bool {
	rules := n.array
	size := rules.size
	closed := rules.rest != nil && rules.rest.never
	if closed && (size.most < 0 || size.most > len(rules.prefix)) {
		size.most = len(rules.prefix)
	}
	if !size.holds(v.Len()) && !w.refuse(miss{kind: missLength, value: v, name: "item", count: v.Len(), span: size}) {
		return false
	}
	for i, element := range v.Elements() {
		applied := rules.rest
		if i < len(rules.prefix) {
			applied = rules.prefix[i]
		} else if applied == nil || closed {
			break
		}
		if !w.check(applied, element, false) {
			return false
		}
		if track {
			w.evaluated = append(w.evaluated, int32(i))
		}
	}
	return (rules.contains == nil || w.checkContains(rules, v, track)) && (!rules.unique || w.checkUnique(v))
}

func (w *walker) checkContains(rules *arrayRules, v jsontape.Value, track bool) bool {
	track = track && rules.containsEvaluates
	matched := 0
	for i, element := range v.Elements() {
		if w.halted() {
			return false
		}
		if !w.fits(rules.contains, element, false) {
			continue
		}
		if matched++; track {
			w.evaluated = append(w.evaluated, int32(i))
		} else if rules.matches.most < 0 && matched >= rules.matches.least {
			break
		}
	}
	return rules.matches.holds(matched) ||
		w.refuse(miss{kind: missContains, node: rules.contains, value: v, count: matched, span: rules.matches})
}

// elementKey places an element's canonical form in the canonicalizer's text.
type elementKey struct{ index, start, end int32 }

// checkUnique sorts the elements' canonical forms, so that equal ones meet.
func (w *walker) checkUnique(v jsontape.Value) bool {
	if !w.run.Spend(v.Len()*bits.Len(uint(v.Len()))/2 + len(v.Raw())/4) {
		return false
	}
	w.canon.text, w.keys = w.canon.text[:0], w.keys[:0]
	for i, element := range v.Elements() {
		start := len(w.canon.text)
		w.canon.add(element)
		w.keys = append(w.keys, elementKey{int32(i), int32(start), int32(len(w.canon.text))})
	}
	text := w.canon.text
	compare := func(a, b elementKey) int { return bytes.Compare(text[a.start:a.end], text[b.start:b.end]) }
	slices.SortFunc(w.keys, func(a, b elementKey) int { return cmp.Or(compare(a, b), cmp.Compare(a.index, b.index)) })

	var repeats map[int]int // the index of each repeat, to that of its first appearance
	for first, i := 0, 1; i < len(w.keys); i++ {
		switch {
		case compare(w.keys[first], w.keys[i]) != 0:
			first = i
		case !w.listing:
			return false
		case repeats == nil:
			repeats = map[int]int{}
			fallthrough
		default:
			repeats[int(w.keys[i].index)] = int(w.keys[first].index)
		}
	}
	if repeats == nil {
		return true
	}
	for i, element := range v.Elements() {
		if first, ok := repeats[i]; ok && !w.refuse(miss{kind: missRepeat, value: element, count: first}) {
			return false
		}
	}
	return true
}
