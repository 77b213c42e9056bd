package jsonschema

import (
	"slices"

	"schemagate/validate/internal/compat"
)

func (c *comparison) combinations(r *inPlaceRules, w *view) (found compat.Findings) {
	for _, part := range r.parts() {
		found.Add(c.covers(part, w))
	}
	found.Add(c.alternatives(r.anyOf, w))
	found.Add(c.alternatives(r.oneOf, w))
	found.Add(c.exclusiveness(r.oneOf, w))
	if r.not != nil && !c.excludes(w, r.not) {
		found.Add(compat.Found(`%s rules out with "not" some values that %s allows`, c.Reader, c.Writer))
	}
	if r.condition != nil {
		found.Add(c.conditional(r, w))
	}
	return found
}

// includes reports whether one node accepts all that another does.
func (c *comparison) includes(outer, inner *node) bool {
	return len(c.covers(outer, c.viewOf(inner))) == 0
}

// alternatives wants a branch for the writer's values, or one for those of each
// type that it names. Failing that, it reports on the branch that comes nearest.
func (c *comparison) alternatives(branches []*node, w *view) (nearest compat.Findings) {
	if len(branches) == 0 {
		return nil
	}
	for _, branch := range branches {
		if c.apart(w, branch) {
			continue
		}
		found := c.covers(branch, w)
		if len(found) == 0 {
			return nil
		}
		if nearest == nil || len(found) < len(nearest) {
			nearest = found
		}
	}
	if cases := c.byType(w); len(cases) > 1 && w.types != anyType {
		var found compat.Findings
		for _, only := range cases {
			found.Add(c.alternatives(branches, only))
		}
		return found
	}
	if nearest == nil {
		return compat.Found("%s has no alternative for %s that %s allows", c.Reader, valueInWords(w), c.Writer)
	}
	return nearest
}

func valueInWords(w *view) string {
	for _, part := range w.parts {
		if tags := shapeOf(part).tags; w.types == typeObject && len(tags) > 0 {
			return "the object with " + tags[0].name + " " + valuesInWords(tags[0].allowed.texts)
		}
	}
	return "the " + typesInWords(w.types)
}

// apart reports whether a node is evidently meant for other values than the
// view's: it has other types, or other values in a property that tags it.
func (c *comparison) apart(w *view, n *node) bool {
	other := shapeOf(n)
	if !c.walk.Spend(1) || w.types&other.types == 0 {
		return true
	}
	if w.types&other.types != typeObject {
		return false
	}
	for _, t := range other.tags {
		values, listed := c.listedValues(c.writtenProperty(w, t.name))
		allowed := &node{types: anyType, enums: []*valueSet{t.allowed}}
		if listed && len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return c.accepts(allowed, value) }) {
			return true
		}
	}
	return false
}

// exclusiveness finds an anyOf that became a oneOf whose branches overlap.
func (c *comparison) exclusiveness(oneOf []*node, w *view) compat.Findings {
	written := w.inPlaceRules()
	if slices.ContainsFunc(written, func(rules *inPlaceRules) bool { return len(rules.oneOf) > 0 }) ||
		!slices.ContainsFunc(written, func(rules *inPlaceRules) bool { return len(rules.anyOf) > 1 }) {
		return nil
	}
	for i, branch := range oneOf {
		within := c.narrowed(*w, branch)
		if slices.ContainsFunc(oneOf[:i], func(earlier *node) bool { return !c.apart(within, earlier) }) {
			return compat.Found("%s has oneOf, which refuses a value that fits two branches, where %s has anyOf", c.Reader, c.Writer)
		}
	}
	return nil
}

func (c *comparison) excludes(w *view, unwanted *node) bool {
	return w.types&shapeOf(unwanted).types == 0 || slices.ContainsFunc(w.inPlaceRules(), func(rules *inPlaceRules) bool {
		return rules.not != nil && c.includes(rules.not, unwanted)
	})
}

// conditional can rely on the writer's "then" and "else" where its "if" is the same.
func (c *comparison) conditional(r *inPlaceRules, w *view) (found compat.Findings) {
	met, unmet := c.narrowed(*w, r.condition), w
	for _, rules := range w.inPlaceRules() {
		if rules.condition != nil && c.includes(r.condition, rules.condition) && c.includes(rules.condition, r.condition) {
			met, unmet = c.narrowed(*met, rules.then), c.narrowed(*unmet, rules.otherwise)
		}
	}
	found.Add(c.covers(r.then, met))
	if r.otherwise != nil && len(c.covers(r.condition, w)) > 0 {
		found.Add(c.covers(r.otherwise, unmet))
	}
	return found
}
