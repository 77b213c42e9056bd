// Package compat is what the formats' compatibility checks share: findings, and
// a bounded walk over two schemas that may both be recursive.
package compat

import (
	"errors"
	"fmt"
	"slices"

	"schemagate/validate/internal/fault"
)

const (
	// maxFindings is how many findings one comparison lists.
	maxFindings = 20
	maxSteps    = 2_000_000
	maxDepth    = 2_000
	maxPlace    = 300
)

// ErrTooComplex means that a comparison was given up, with no verdict.
var ErrTooComplex = errors.New("the schemas are too intricate to compare within the limit on steps and depth")

// Names are what findings call the two schemas, such as "version 3".
type Names struct{ Reader, Writer string }

// Finding is one reason why the reader cannot read all that the writer allows.
type Finding struct {
	// Place is empty for the value that was compared.
	Place, Text string
}

// Findings is empty if the two are compatible.
type Findings []Finding

// Found returns one finding about the value being compared.
func Found(format string, args ...any) Findings {
	return Findings{{Text: fmt.Sprintf(format, args...)}}
}

// Add takes in findings about the same value. It drops repeats, and all past maxFindings.
func (f *Findings) Add(more Findings) {
	for _, finding := range more {
		if len(*f) < maxFindings && !slices.Contains(*f, finding) {
			*f = append(*f, finding)
		}
	}
}

// AddUnder takes in findings about a member of the value. "*" stands for any member.
func (f *Findings) AddUnder(member string, more Findings) {
	for _, finding := range more {
		finding.Place = fault.Clip(fault.Field("", member)+finding.Place, maxPlace)
		f.Add(Findings{finding})
	}
}

// Walk compares each pair of a reader's and a writer's parts once. The zero value is ready.
type Walk[Pair comparable] struct {
	known map[Pair]Findings
	// fitting lists the pairs taken for compatible, in the order they were met.
	fitting      []Pair
	steps, depth int
}

// Compare returns what compare finds. A pair that is met again inside itself
// counts as compatible there, since any fault shows where it was first met.
func (w *Walk[Pair]) Compare(pair Pair, compare func() Findings) Findings {
	if w.depth >= maxDepth {
		w.steps = maxSteps
	}
	if !w.Spend(1) {
		return nil
	}
	if found, ok := w.known[pair]; ok {
		return found
	}
	if w.known == nil {
		w.known = map[Pair]Findings{}
	}
	mark := len(w.fitting)
	w.known[pair], w.fitting = nil, append(w.fitting, pair)
	w.depth++
	found := slices.Clip(compare())
	w.depth--
	if len(found) > 0 {
		// What seemed to fit meanwhile may have rested on this pair's fitting.
		for _, doubtful := range w.fitting[mark:] {
			delete(w.known, doubtful)
		}
		w.known[pair], w.fitting = found, w.fitting[:mark]
	}
	return found
}

// Spend takes steps from the budget. Once it returns false, findings mean nothing.
func (w *Walk[Pair]) Spend(steps int) bool {
	w.steps += steps
	return w.steps <= maxSteps
}

// Result returns the findings of the whole walk, unless it was cut short.
func (w *Walk[Pair]) Result(found Findings) (Findings, error) {
	if w.steps > maxSteps {
		return nil, ErrTooComplex
	}
	return found, nil
}
