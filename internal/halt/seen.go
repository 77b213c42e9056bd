package halt

import "schemagate/internal/access"

// SeenBy returns the halt as a scope may see it. If another team's record caused it,
// it does not say whose record that was, or what was wrong with it.
func (h *Halt) SeenBy(scope access.Scope) *Halt {
	if h.Cause != InvalidRecord || scope.HasProducer(h.By) {
		return h
	}
	return &Halt{Producer: h.Producer, Cause: h.Cause, By: access.AnotherTeam, Time: h.Time}
}

// Within returns the halts of the whole topic and of a scope's producers, as it may see them.
func Within(scope access.Scope, halts []Halt) []Halt {
	seen := halts[:0:0]
	for i := range halts {
		if h := &halts[i]; h.Producer == "" || scope.HasProducer(h.Producer) {
			seen = append(seen, *h.SeenBy(scope))
		}
	}
	return seen
}
