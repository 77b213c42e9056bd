package jsonschema

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// view is a set of the writer's values: those of its types that satisfy all of
// its parts. Equal views are one pointer, so that a walk can know them again.
type view struct {
	types typeSet
	parts []*node // with all that they bring in through $ref and allOf
	// choices are the parts' anyOf and oneOf that have not been split into their branches.
	choices [][]*node
}

// maxCombinedChoices bounds how many choices are split in combination, which is exponential.
const maxCombinedChoices = 3

func (c *comparison) viewOf(nodes ...*node) *view { return c.narrowed(view{types: anyType}, nodes...) }

// narrowed returns those of a view's values that also satisfy the nodes.
func (c *comparison) narrowed(v view, nodes ...*node) *view {
	v.parts, v.choices = slices.Clone(v.parts), slices.Clone(v.choices)
	for pending := slices.Clone(nodes); len(pending) > 0 && c.walk.Spend(1+len(v.parts)/64); pending = pending[1:] {
		n := pending[0]
		if n == nil || slices.Contains(v.parts, n) {
			continue
		}
		v.parts, v.types = append(v.parts, n), v.types&shapeOf(n).types
		if n.inPlace != nil {
			pending = append(pending, n.inPlace.parts()...)
			for _, branches := range [][]*node{n.inPlace.anyOf, n.inPlace.oneOf} {
				if len(branches) > 0 {
					v.choices = append(v.choices, branches)
				}
			}
		}
	}
	return c.intern(&v)
}

// parts takes a dynamic reference for a plain one.
func (rules *inPlaceRules) parts() []*node {
	if rules.dynamic != nil {
		return append(slices.Clip(rules.all), rules.dynamic.fallback)
	}
	return rules.all
}

func (c *comparison) intern(v *view) *view {
	key := []byte{byte(v.types)}
	for _, group := range append([][]*node{v.parts}, v.choices...) {
		for _, n := range group {
			c.ids[n] = cmp.Or(c.ids[n], len(c.ids)+1)
			key = binary.AppendUvarint(key, uint64(c.ids[n]))
		}
		key = append(key, 0)
	}
	if c.walk.Spend(len(key)/16) && c.views[string(key)] == nil {
		c.views[string(key)] = v
	}
	return cmp.Or(c.views[string(key)], v)
}

// branchesOf splits a view by one of its choices.
func (c *comparison) branchesOf(w *view, choice int) []*view {
	rest := view{types: w.types, parts: w.parts}
	if len(w.choices) <= maxCombinedChoices {
		rest.choices = slices.Delete(slices.Clone(w.choices), choice, choice+1)
	}
	var branches []*view
	for _, branch := range w.choices[choice] {
		branches = append(branches, c.narrowed(rest, branch))
	}
	return branches
}

// byType splits a view into one for each of its types.
func (c *comparison) byType(w *view) []*view {
	var cases []*view
	for _, only := range []typeSet{typeObject, typeArray, typeString, typeNumber | typeInteger, typeBoolean, typeNull} {
		if w.types&only != 0 {
			cases = append(cases, c.intern(&view{w.types & only, w.parts, w.choices}))
		}
	}
	return cases
}

// member returns the view of what lies inside the writer's values, given the
// schemas that each part applies to it.
func (c *comparison) member(w *view, applied func(*node) []*node) *view {
	var nodes []*node
	for _, part := range w.parts {
		nodes = append(nodes, applied(part)...)
	}
	return c.viewOf(nodes...)
}

// rulesIn returns one group of rules from each part that has it.
func rulesIn[Rules any](w *view, group func(*node) *Rules) []*Rules {
	var all []*Rules
	for _, part := range w.parts {
		if rules := group(part); rules != nil {
			all = append(all, rules)
		}
	}
	return all
}

func (w *view) objectRules() []*objectRules {
	return rulesIn(w, func(n *node) *objectRules { return n.object })
}

func (w *view) inPlaceRules() []*inPlaceRules {
	return rulesIn(w, func(n *node) *inPlaceRules { return n.inPlace })
}
