package jsonschema

import "slices"

// findLoop returns a node that applies itself to the very value that it is
// checking, or nil. v5 notices only some of these.
func findLoop(nodes []*node) *node {
	entered, cleared := map[*node]bool{}, map[*node]bool{nil: true}
	var search func([]*node) *node
	search = func(nodes []*node) *node {
		for _, n := range nodes {
			if cleared[n] {
				continue
			}
			if entered[n] {
				return n
			}
			entered[n] = true
			if looping := search(n.appliedInPlace()); looping != nil {
				return looping
			}
			cleared[n] = true
		}
		return nil
	}
	return search(nodes)
}

// appliedInPlace leaves out dynamic references, whose targets depend on the
// record. It may include nils.
func (n *node) appliedInPlace() []*node {
	var applied []*node
	if r := n.inPlace; r != nil {
		applied = slices.Concat(r.all, r.anyOf, r.oneOf, []*node{r.not, r.condition, r.then, r.otherwise})
	}
	if n.object != nil {
		for _, dependency := range n.object.dependencies {
			applied = append(applied, dependency.schema)
		}
	}
	return applied
}
