package jsonschema

import (
	"cmp"
	"slices"
)

// A record that is streamed is read once, so only one node can be applied to each value. A node's
// flat form allows the same values, with its $ref and allOf worked in. It has no keywords that apply
// other schemas in place, unless it is nothing but types and one union.

const (
	// mostMergedFields bounds the memory of a schema's flat forms. Past it, allOf is not streamed.
	mostMergedFields = 20_000
	// longestChain bounds the references in a row, and the parts of one allOf, that are worked in.
	// So a flat form cannot make a large difference to how near a record comes to maxDepth.
	longestChain = 32
)

type flattener struct {
	chains       map[*node]int // how many nodes in a row each finished one applies, itself included
	mergedFields int
}

// flatten sets n.flat, if n has a flat form. The nodes must be free of loops.
func (f *flattener) flatten(n *node) {
	if f.chains[n] > 0 {
		return
	}
	longest := 0
	if n.inPlace != nil {
		for _, part := range n.inPlace.all {
			f.flatten(part)
			longest = max(longest, f.chains[part])
		}
	}
	if f.chains[n] = longest + 1; longest < longestChain {
		n.flat = f.flatForm(n)
	}
}

func (f *flattener) flatForm(n *node) *node {
	if n.never || n.scope != nil || n.unevaluatedProperties != nil || n.unevaluatedItems != nil {
		return nil
	}
	r := n.inPlace
	if r == nil {
		return readyToStream(n)
	}
	if r.dynamic != nil || r.not != nil || r.condition != nil || r.anyOf != nil && r.oneOf != nil ||
		len(r.anyOf)+len(r.oneOf) > mostStreamedBranches || len(r.all) > longestChain {
		return nil
	}
	flat := &node{types: n.types, enums: n.enums, text: n.text, number: n.number, object: n.object, array: n.array}
	if r.anyOf != nil || r.oneOf != nil {
		flat = f.merge(flat, &node{types: anyType, union: slices.Concat(r.anyOf, r.oneOf)})
	}
	for _, part := range r.all {
		flat = f.merge(flat, part.flat)
	}
	if flat == nil {
		return nil
	}
	return readyToStream(flat)
}

func readyToStream(n *node) *node {
	n.streamed = streamedTypes(n)
	n.sure = sureValues(n)
	return n
}

func (n *node) hasOnlyTypes() bool {
	return n.enums == nil && n.text == nil && n.number == nil && n.object == nil && n.array == nil && n.union == nil
}

// merge returns a flat node for what two flat nodes both allow, or nil. Only their rules for objects may overlap.
func (f *flattener) merge(a, b *node) *node {
	switch {
	case a == nil || b == nil:
		return nil
	case a.hasOnlyTypes() && a.types&b.types == b.types:
		return b
	case a.union != nil && !b.hasOnlyTypes(), b.union != nil && !a.hasOnlyTypes(),
		a.enums != nil && b.enums != nil, a.text != nil && b.text != nil, a.number != nil && b.number != nil, a.array != nil && b.array != nil:
		return nil
	}
	merged := &node{
		types: a.types & b.types, enums: slices.Concat(a.enums, b.enums), union: slices.Concat(a.union, b.union),
		text: cmp.Or(a.text, b.text), number: cmp.Or(a.number, b.number), array: cmp.Or(a.array, b.array), object: cmp.Or(a.object, b.object),
	}
	if a.object != nil && b.object != nil {
		if merged.object = f.mergeObjects(a.object, b.object); merged.object == nil {
			return nil
		}
	}
	return merged
}

func (f *flattener) mergeObjects(a, b *objectRules) *objectRules {
	if f.mergedFields += 1 + len(a.fields.list) + len(b.fields.list); f.mergedFields > mostMergedFields ||
		!a.canStream() || !b.canStream() || a.size != unbounded && b.size != unbounded {
		return nil
	}
	merged := &objectRules{size: a.size, additional: both(a.additional, b.additional)}
	if a.size == unbounded {
		merged.size = b.size
	}
	fields := map[string]field{}
	for _, rules := range []*objectRules{a, b} {
		for name := range rules.fields.byName {
			fields[name] = field{schema: both(a.appliedTo(name), b.appliedTo(name)), required: a.fields.byName[name].required || b.fields.byName[name].required}
		}
	}
	for name, f := range fields {
		if f.required {
			merged.required = append(merged.required, name)
		}
	}
	merged.fields = newFieldTable(fields)
	return merged
}

// appliedTo returns the schema of a member, in an object that has no patternProperties.
func (o *objectRules) appliedTo(name string) *node {
	return cmp.Or(o.fields.byName[name].schema, o.additional)
}

// both returns a node that applies two. It has no flat form, since making one might never end in a recursive schema.
func both(a, b *node) *node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &node{types: anyType, inPlace: &inPlaceRules{all: []*node{a, b}}}
}
