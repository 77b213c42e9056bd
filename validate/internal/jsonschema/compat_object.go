package jsonschema

import (
	"cmp"
	"maps"
	"slices"

	"schemagate/validate/internal/compat"
)

func (c *comparison) objects(r *node, w *view) (found compat.Findings) {
	if r.object == nil && r.unevaluatedProperties == nil {
		return nil
	}
	names, patterns := map[string]bool{}, map[string]bool{}
	for _, n := range append([]*node{r}, w.parts...) {
		if n.object == nil {
			continue
		}
		for _, name := range n.object.names {
			names[name] = true
		}
		for _, p := range n.object.patterns {
			patterns[p.pattern.String()] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		found.AddUnder(name, c.property(r, w, name))
	}
	for _, source := range slices.Sorted(maps.Keys(patterns)) {
		matching := func(n *node) []*node { return []*node{n.forPattern(source)} }
		found.AddUnder("("+source+")", c.covers(r.forPattern(source), c.member(w, matching)))
	}
	found.Add(c.otherProperties(r, w))
	if r.object != nil {
		found.Add(c.objectAsWhole(r.object, w))
	}
	return found
}

// property words the two changes that surprise people: a property added to an
// open object, and one removed from a closed object.
func (c *comparison) property(r *node, w *view, name string) (found compat.Findings) {
	written := c.writtenProperty(w, name)
	for _, read := range c.forProperty(r, name) {
		switch faults := c.covers(read, written); {
		case len(faults) == 0:
		case read.never && read == r.forOthers():
			found.Add(compat.Found("%s has this property, but %s does not and allows no others (a closed content model)", c.Writer, c.Reader))
		case len(written.parts) == 0:
			found.Add(compat.Found(`%s restricts this property, but %s does not list it and allows any value in it (an open content model: no "additionalProperties": false)`, c.Reader, c.Writer))
		default:
			found.Add(faults)
		}
	}
	return found
}

func (c *comparison) writtenProperty(w *view, name string) *view {
	return c.member(w, func(n *node) []*node { return c.forProperty(n, name) })
}

// forProperty returns the schemas that a node itself applies to a property.
func (c *comparison) forProperty(n *node, name string) (applied []*node) {
	c.walk.Spend(1)
	if n.object != nil {
		if declared := n.object.fields.byName[name].schema; declared != nil {
			applied = append(applied, declared)
		}
		for _, p := range n.object.patterns {
			if c.accepts(&node{types: anyType, text: &stringRules{length: unbounded, pattern: p.pattern}}, jsonText(name)) {
				applied = append(applied, p.schema)
			}
		}
	}
	others := n.forOthers()
	if len(applied) > 0 || others == nil || others == n.unevaluatedProperties && shapeOf(n).fields[name] != nil {
		return applied
	}
	return []*node{others}
}

// forPattern assumes that two different patterns never match the same name.
func (n *node) forPattern(source string) *node {
	if n.object != nil {
		for _, p := range n.object.patterns {
			if p.pattern.String() == source {
				return p.schema
			}
		}
	}
	return n.forOthers()
}

func (n *node) forOthers() *node {
	if n.object == nil {
		return n.unevaluatedProperties
	}
	return cmp.Or(n.object.additional, n.unevaluatedProperties)
}

func (c *comparison) otherProperties(r *node, w *view) (found compat.Findings) {
	faults := c.covers(r.forOthers(), c.member(w, func(n *node) []*node { return []*node{n.forOthers()} }))
	if len(faults) > 0 && r.forOthers().never {
		return compat.Found("%s allows no properties besides those that it lists, and %s does", c.Reader, c.Writer)
	}
	found.AddUnder("*", faults)
	return found
}

func (c *comparison) objectAsWhole(r *objectRules, w *view) (found compat.Findings) {
	written := w.objectRules()
	for _, name := range r.required {
		if declared := r.fields.byName[name].schema; !requires(written, name) && !c.hasDefault(declared) {
			found.AddUnder(name, compat.Found("%s requires this property and has no default for it, and %s does not require it", c.Reader, c.Writer))
		}
	}
	found.Add(c.spans("Properties", r.size, tightest(written, func(o *objectRules) span { return o.size })))
	for _, wanted := range r.dependencies {
		found.Add(c.dependency(wanted, w))
	}
	names := &view{types: typeString}
	for _, rules := range written {
		names = c.narrowed(*names, rules.propertyNames)
	}
	if r.propertyNames != nil {
		found.AddUnder("(property names)", c.covers(r.propertyNames, c.intern(names)))
	}
	return found
}

func requires(all []*objectRules, name string) bool {
	return slices.ContainsFunc(all, func(rules *objectRules) bool { return rules.fields.byName[name].required })
}

func (c *comparison) hasDefault(n *node) bool {
	return slices.ContainsFunc(c.viewOf(n).parts, func(part *node) bool { return part.hasDefault })
}

func (c *comparison) dependency(wanted dependency, w *view) (found compat.Findings) {
	if c.writtenProperty(w, wanted.trigger).types == 0 {
		return nil
	}
	written, present := w.objectRules(), []string{wanted.trigger}
	triggered := c.intern(&view{w.types & typeObject, w.parts, w.choices})
	for _, rules := range written {
		for _, d := range rules.dependencies {
			if d.trigger == wanted.trigger {
				present, triggered = append(present, d.required...), c.narrowed(*triggered, d.schema)
			}
		}
	}
	for _, name := range wanted.required {
		if !slices.Contains(present, name) && !requires(written, name) {
			found.AddUnder(name, compat.Found("%s requires this property wherever there is %q, and %s does not", c.Reader, wanted.trigger, c.Writer))
		}
	}
	found.Add(c.covers(wanted.schema, triggered))
	return found
}
