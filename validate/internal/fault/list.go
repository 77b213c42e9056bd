package fault

// List collects a record's violations, up to a limit.
type List struct {
	// Limit is how many violations are kept.
	Limit int
	// Items are the violations kept, in the order found.
	Items []Violation
	// Truncated says that the record has more violations than Items holds.
	Truncated bool

	hints effort
}

// Add keeps v if there is room.
func (l *List) Add(v Violation) {
	if len(l.Items) >= l.Limit {
		l.Truncated = true
		return
	}
	l.Items = append(l.Items, v)
}

// Any reports whether a violation was added.
func (l *List) Any() bool { return len(l.Items) > 0 || l.Truncated }
