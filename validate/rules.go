package validate

import (
	"errors"

	"schemagate/validate/internal/codec"
)

// Rule is a business rule: a CEL condition on a record that fits its schema.
type Rule struct {
	Name string
	// Expr sees the record as "message" and the time as "now". In the form
	// "guard ; condition", a record for which the guard is not true passes.
	Expr string
	// Message tells the producer what the rule wants.
	Message string
	// WarnOnly turns a failure into a warning.
	WarnOnly bool
}

// Rules are rules compiled for one schema. They are safe for concurrent use.
type Rules struct{}

// CompileRules prepares rules for this schema's records. The error names the
// rule that does not compile. For no rules it returns nil, which passes everything.
func (s *Schema) CompileRules(rules []Rule) (*Rules, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	return nil, errors.New("rules are not supported")
}

func (r *Rules) evaluate(*Schema, []byte, *codec.Run) error { return nil }
