package jsonschema

import (
	"maps"
	"slices"

	"schemagate/validate/internal/fault"
)

// closedObjects keeps what the unknown fields of one object have in common, so
// that it is worked out once however many they are.
type closedObjects map[closedKey]closedObject

type closedKey struct {
	shape    *shape
	position int
}

type closedObject struct {
	path   string
	absent fault.Candidates
}

func (known closedObjects) unknownField(m *miss, faults *fault.List) fault.Violation {
	key := closedKey{m.node.shape, m.parent.Position()}
	object, ok := known[key]
	if !ok {
		object = closedObject{m.parent.Pointer(), m.node.shape.fieldNames().Candidates()}
		for name := range m.parent.Members() {
			object.absent.Remove(string(name))
		}
		known[key] = object
	}
	name := string(m.value.Key().Text())
	return faults.UnknownField(fault.Field(object.path, name), name, object.absent)
}

// fieldNames may make the names twice if two records first need them at the same time.
func (s *shape) fieldNames() *fault.Names {
	names := s.hintNames.Load()
	if names == nil {
		names = fault.NewNames(slices.Sorted(maps.Keys(s.fields)))
		s.hintNames.Store(names)
	}
	return names
}

// setNames is the values of some sets, with each only once.
type setNames struct {
	sets  []*valueSet
	names *fault.Names
}

// allowedNames returns the values of an enum, or of a union of constants. The
// first set keeps the last answer, since it nearly always comes with the same others.
func allowedNames(sets []*valueSet) *fault.Names {
	if last := sets[0].hintNames.Load(); last != nil && slices.Equal(last.sets, sets) {
		return last.names
	}
	names := fault.NewNames(allowedTexts(sets))
	sets[0].hintNames.Store(&setNames{sets, names})
	return names
}

func allowedTexts(sets []*valueSet) []string {
	if len(sets) == 1 {
		return sets[0].texts
	}
	var texts []string
	seen := map[string]bool{}
	for _, set := range sets {
		for _, text := range set.texts {
			if !seen[text] {
				texts, seen[text] = append(texts, text), true
			}
		}
	}
	return texts
}
