package avro

import (
	"bytes"
	"cmp"
	"slices"

	"schemagate/validate/internal/jsontape"
)

// shape is what can be told of a JSON value at a glance.
type shape uint8

const (
	shapeNull shape = iota
	shapeBoolean
	shapeInteger  // a number written without a point or an exponent
	shapeFraction // any other number
	shapeString
	shapeArray
	shapeObject
	shapeCount
)

func shapeOf(v jsontape.Value) shape {
	return shapeOfKind(v.Kind(), v.Kind() == jsontape.Number && !bytes.ContainsAny(v.Raw(), ".eE"))
}

func shapeOfKind(kind jsontape.Kind, whole bool) shape {
	switch kind {
	case jsontape.Null:
		return shapeNull
	case jsontape.String:
		return shapeString
	case jsontape.Object:
		return shapeObject
	case jsontape.Array:
		return shapeArray
	case jsontape.Number:
		if whole {
			return shapeInteger
		}
		return shapeFraction
	}
	return shapeBoolean
}

// union is a union's branches, indexed for choosing among them.
type union struct {
	branches []*node
	// bare lists the branches that may take a value of each shape, the best first.
	bare [shapeCount][]int
	// wrappers finds a branch by the name in {"name": value}.
	wrappers map[string]int
	// firstIndex is the index that is written for the first branch. It is zero
	// unless the union was narrowed to one branch.
	firstIndex int
}

func newUnion(branches []*node) *union {
	u := &union{branches: branches}
	for s := range shapeCount {
		for i, branch := range branches {
			if rank(branch, s) != never {
				u.bare[s] = append(u.bare[s], i)
			}
		}
		slices.SortStableFunc(u.bare[s], func(a, b int) int { return cmp.Compare(rank(branches[a], s), rank(branches[b], s)) })
	}
	u.wrappers = wrapperNames(branches, len(u.bare[shapeObject]) > 0)
	return u
}

func wrapperNames(branches []*node, takesObjects bool) map[string]int {
	names, shortUses := map[string]int{}, map[string]int{}
	for _, branch := range branches {
		_, short := splitName(branch.label)
		shortUses[short]++
	}
	for i, branch := range branches {
		if _, short := splitName(branch.label); branch.name != "" && shortUses[short] == 1 {
			names[short] = i
		}
		if branch.name == "" && branch.logical != plain {
			names[branch.label+"."+branch.logicalName] = i // as goavro and hamba write it
		}
	}
	for i, branch := range branches {
		// The specification never wraps null, so {"null":null} is rather a map or a record.
		if branch.kind != kindNull || !takesObjects {
			names[branch.label] = i
		}
	}
	return names
}

// onlyValue returns the one branch that is not null, or nil if there is not just one.
func (u *union) onlyValue() *node {
	if len(u.branches)-len(u.bare[shapeNull]) != 1 {
		return nil
	}
	return u.branches[slices.IndexFunc(u.branches, func(n *node) bool { return n.kind != kindNull })]
}

const never = -1

// rank orders the types that can take a bare value: first the one that reads
// it most literally and loses least. Equals keep the schema's order.
func rank(n *node, s shape) int {
	integer := n.kind == kindInt || n.kind == kindLong
	exact := n.kind == kindDouble || n.isDecimal()
	var order []bool
	switch s {
	case shapeNull:
		order = []bool{n.kind == kindNull}
	case shapeBoolean:
		order = []bool{n.kind == kindBoolean}
	case shapeInteger:
		order = []bool{integer, n.isDecimal(), n.kind == kindDouble, n.kind == kindFloat, n.variableScale}
	case shapeFraction:
		order = []bool{exact, n.kind == kindFloat, integer, n.variableScale}
	case shapeString:
		order = []bool{
			n.kind == kindEnum, n.kind == kindString, n.logical != plain,
			n.kind == kindFixed, n.kind == kindBytes, n.kind == kindDouble, n.kind == kindFloat, n.variableScale,
		}
	case shapeArray:
		order = []bool{n.kind == kindArray}
	default:
		order = []bool{n.kind == kindRecord, n.kind == kindMap}
	}
	return slices.Index(order, true)
}

// reading is one way to take a JSON value as a union's: a branch, and either
// the value itself or what it wraps.
type reading struct {
	branch int
	value  jsontape.Value
}

// unwrap reads v as {"branch name": value}.
func (u *union) unwrap(v jsontape.Value) (reading, bool) {
	if v.Kind() == jsontape.Object && v.Len() == 1 {
		for name, member := range v.Members() {
			if branch, ok := u.wrappers[string(name)]; ok {
				return reading{branch, member}, true
			}
		}
	}
	return reading{}, false
}

// hasPlaceFor reports whether a record or map could hold a wrapper's one member
// as its own. Without this test, dropping unknown fields could drop the value.
func hasPlaceFor(n *node, wrapped reading) bool {
	_, isField := n.numberOf(wrapped.value.Key().Text())
	return isField || n.kind == kindMap
}
