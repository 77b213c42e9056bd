package jsonschema

import (
	"cmp"
	"slices"
	"strconv"

	"schemagate/validate/internal/compat"
)

func (c *comparison) arrays(r *node, w *view) (found compat.Findings) {
	if r.array == nil && r.unevaluatedItems == nil {
		return nil
	}
	written := rulesIn(w, func(n *node) *arrayRules { return n.array })
	size := tightest(written, func(a *arrayRules) span { return a.size })
	listed := 0
	for _, n := range append([]*node{r}, w.parts...) {
		if n.array != nil {
			listed = max(listed, len(n.array.prefix))
		}
	}
	// The position after those listed stands for all later ones.
	for i := 0; i <= listed && (size.most < 0 || i < size.most); i++ {
		position := strconv.Itoa(i)
		if i == listed {
			position = "*"
		}
		found.AddUnder(position, c.covers(r.forItem(i), c.member(w, func(n *node) []*node { return []*node{n.forItem(i)} })))
	}
	if r.array == nil {
		return found
	}
	found.Add(c.spans("Items", r.array.size, size))
	if r.array.unique && !slices.ContainsFunc(written, func(a *arrayRules) bool { return a.unique }) {
		found.Add(compat.Found("%s wants the items to be unique, and %s does not", c.Reader, c.Writer))
	}
	if r.array.contains != nil && !slices.ContainsFunc(written, func(a *arrayRules) bool { return c.containsAsMuch(r.array, a) }) {
		found.Add(compat.Found(`%s asks more of the array in "contains" than %s does`, c.Reader, c.Writer))
	}
	return found
}

func (n *node) forItem(position int) *node {
	switch {
	case n.array == nil:
		return n.unevaluatedItems
	case position < len(n.array.prefix):
		return n.array.prefix[position]
	}
	return cmp.Or(n.array.rest, n.unevaluatedItems)
}

func (c *comparison) containsAsMuch(r, w *arrayRules) bool {
	return w.contains != nil && len(c.spans("Contains", r.matches, w.matches)) == 0 &&
		c.includes(r.contains, w.contains) && (r.matches.most < 0 || c.includes(w.contains, r.contains))
}
