package avro

import (
	"slices"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

// Reaches implements codec.Outline.
func (s *schema) Reaches(path []codec.Step) (ok bool, declared []string) {
	reached, declared := s.typesAt(path)
	return len(reached) > 0, declared
}

// Kinds implements codec.Outline.
func (s *schema) Kinds(path []codec.Step) (usual, other codec.Kinds) {
	reached, _ := s.typesAt(path)
	for holder := range reached {
		for _, n := range holder.alternatives() {
			usual, other = usual|n.usualKinds(), other|n.logicalKinds()
		}
	}
	return usual, other
}

var ruleKinds = [...]codec.Kinds{
	kindNull: codec.Null, kindBoolean: codec.Bool, kindInt: codec.Int, kindLong: codec.Int, kindFloat: codec.Double, kindDouble: codec.Double,
	kindBytes: codec.Bytes, kindFixed: codec.Bytes, kindString: codec.String, kindEnum: codec.String,
	kindArray: codec.List, kindMap: codec.Map, kindRecord: codec.Record,
}

// usualKinds is what RuleInput gives for a type that is not a union.
func (n *node) usualKinds() codec.Kinds {
	if n.usuallyConverted() {
		return n.convertedKind()
	}
	return ruleKinds[n.kind]
}

// logicalKinds is what RegistryRuleInput gives for it.
func (n *node) logicalKinds() codec.Kinds { return ruleKinds[n.kind] | n.convertedKind() }

func (s *schema) typesAt(path []codec.Step) (reached map[*node]bool, declared []string) {
	reached = map[*node]bool{s.root: true}
	for _, step := range path {
		next := map[*node]bool{}
		declared = nil
		for holder := range reached {
			for _, n := range holder.alternatives() {
				if n.kind == kindMap || n.kind == kindArray && step.Any {
					next[n.element] = true
				}
				for _, f := range n.fields {
					if declared = append(declared, f.name); step.Any || f.name == step.Name {
						next[f.node] = true
					}
				}
			}
		}
		reached = next
	}
	return reached, declared
}

// alternatives returns a union's branches, or else n alone.
func (n *node) alternatives() []*node {
	if n.kind == kindUnion {
		return n.union.branches
	}
	return []*node{n}
}

// Locate implements codec.Locator: rules do not see the wrappers of unions.
func (s *schema) Locate(v jsontape.Value, path []string, _ *codec.Run) (jsontape.Value, []string) {
	for n := s.root; len(path) > 0; path = path[1:] {
		candidates := n.alternatives()
		if _, bare := v.Child(path[0]); n.kind == kindUnion && !bare {
			if wrapped, ok := n.union.unwrap(v); ok {
				candidates, v = candidates[wrapped.branch:wrapped.branch+1], wrapped.value
			}
		}
		child, sent := v.Child(path[0])
		i := slices.IndexFunc(candidates, func(c *node) bool { return rank(c, shapeOf(v)) != never && c.child(path[0]) != nil })
		if !sent || i < 0 {
			break
		}
		n, v = candidates[i].child(path[0]), child
	}
	return v, path
}

// child returns the type of what a record, map or array holds under key, or nil.
func (n *node) child(key string) *node {
	if i, ok := n.numberOf([]byte(key)); ok && n.kind == kindRecord {
		return n.fields[i].node
	}
	return n.element
}
