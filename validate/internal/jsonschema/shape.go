package jsonschema

import (
	"cmp"
	"slices"
	"sync/atomic"

	"schemagate/validate/internal/fault"
)

// shape is what can be told of a node's values at a glance, through its
// references and allOf. It tells a union's branches apart, and words faults.
type shape struct {
	types    typeSet
	allowed  *valueSet        // its const or enum, if any
	fields   map[string]*node // those that it, or any branch of it, declares
	required []string
	tags     []tag
	title    string

	hintNames atomic.Pointer[fault.Names] // of fields, once a record has needed them
}

// tag is a field that may only have listed values.
type tag struct {
	name    string
	allowed *valueSet
}

// maxTags bounds the look-ups made for each branch of a union.
const maxTags = 8

// shapeOf works a node's shape out once. The nodes must be free of loops.
func shapeOf(n *node) *shape {
	if n.shape != nil {
		return n.shape
	}
	s := &shape{types: n.types, allowed: allowedBy(n), title: n.title}
	n.shape = s
	if n.never || n.inPlace != nil && allowsAll(n.inPlace.not) { // zod writes undefined as {"not":{}}
		s.types = 0
	}
	if s.allowed != nil {
		s.types &= s.allowed.types
	}
	if n.object != nil {
		s.required = slices.Clone(n.object.required)
		for _, name := range n.object.names {
			declared := n.object.fields.byName[name].schema
			s.declare(name, declared)
			if allowed := allowedBy(declared); allowed != nil {
				s.tags = append(s.tags, tag{name, allowed})
			}
		}
	}
	if n.inPlace != nil {
		for _, part := range n.inPlace.all {
			s.addPart(shapeOf(part))
		}
		s.addBranches(n.inPlace.anyOf)
		s.addBranches(n.inPlace.oneOf)
	}
	// The fewer values a field allows, the likelier it is the discriminator.
	slices.SortStableFunc(s.tags, func(a, b tag) int { return len(a.allowed.texts) - len(b.allowed.texts) })
	s.tags = s.tags[:min(len(s.tags), maxTags)]
	return s
}

// allowsAll reports whether n is a schema without any constraint.
func allowsAll(n *node) bool {
	return n != nil && !n.never && n.types == anyType && n.enums == nil && n.text == nil && n.number == nil &&
		n.object == nil && n.array == nil && n.inPlace == nil && n.unevaluatedProperties == nil && n.unevaluatedItems == nil
}

// allowedBy returns the const or enum of a node, or of what it first refers to.
func allowedBy(n *node) *valueSet {
	for len(n.enums) == 0 {
		if n.inPlace == nil || len(n.inPlace.all) == 0 {
			return nil
		}
		n = n.inPlace.all[0]
	}
	return n.enums[0]
}

func (s *shape) declare(name string, declared *node) {
	if s.fields == nil {
		s.fields = map[string]*node{}
	}
	s.fields[name] = cmp.Or(s.fields[name], declared)
}

func (s *shape) addPart(part *shape) {
	s.types &= part.types
	s.title = cmp.Or(s.title, part.title)
	s.tags = append(s.tags, part.tags...)
	for _, name := range part.required {
		if !slices.Contains(s.required, name) {
			s.required = append(s.required, name)
		}
	}
	for name, declared := range part.fields {
		s.declare(name, declared)
	}
}

func (s *shape) addBranches(branches []*node) {
	if branches == nil {
		return
	}
	var types typeSet
	for _, branch := range branches {
		types |= shapeOf(branch).types
		for name, declared := range branch.shape.fields {
			s.declare(name, declared)
		}
	}
	s.types &= types
}

func (s *shape) tagNamed(name string) *valueSet {
	for _, tag := range s.tags {
		if tag.name == name {
			return tag.allowed
		}
	}
	return nil
}
