package config

import "schemagate/reject"

// Handling is what a policy does with a request that has invalid records. In the
// zero value, they go back to the producer, and the request's valid records are
// written only if it asks for a partial write.
type Handling struct {
	// DeadLetters stores the invalid records, and Drops throws them away.
	DeadLetters, Drops bool
	// Halts stops the topic or the producer. It allows no partial write.
	Halts bool
}

// policies is the one place that says what each value of on_invalid does.
var policies = map[reject.Policy]Handling{
	reject.PolicyReject:     {},
	reject.PolicyDeadLetter: {DeadLetters: true},
	reject.PolicyDrop:       {Drops: true},
	reject.PolicyHalt:       {Halts: true},
}

// Handling returns what the topic's policy does.
func (s *TopicSettings) Handling() Handling { return policies[s.OnInvalid] }

// TakesInvalid reports whether the producer is done with its invalid records, so that the request succeeds.
func (h Handling) TakesInvalid() bool { return h.DeadLetters || h.Drops }

// WritesValid reports whether the valid records are written although others in the request are invalid.
func (h Handling) WritesValid(partial bool) bool { return h.TakesInvalid() || partial && !h.Halts }

// AllowsPartial reports whether a request's valid records may be written without its invalid ones.
func (s *TopicSettings) AllowsPartial() bool { return !s.Ordered && s.Handling().WritesValid(true) }
