package validate

import (
	"schemagate/validate/internal/celrule"
	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
	"schemagate/validate/internal/protobuf"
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
type Rules struct{ set *celrule.Set }

// CompileRules prepares rules for this schema's records. The error names the
// rule that does not compile. For no rules it returns nil, which passes everything.
func (s *Schema) CompileRules(rules []Rule) (*Rules, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	var types celrule.Types
	types.Outline, _ = s.codec.(codec.Outline)
	if schema, ok := s.codec.(*protobuf.Schema); ok {
		types = celrule.Types{Files: schema.Files(), Messages: schema.RecordNames()}
	}
	sources := make([]celrule.Rule, len(rules))
	for i, rule := range rules {
		sources[i] = celrule.Rule(rule)
	}
	set, err := celrule.Compile(sources, types)
	if err != nil {
		return nil, err
	}
	return &Rules{set}, nil
}

// evaluate reads the payload, not the JSON that was sent, so that rules see
// what consumers will: defaults filled in and unknown fields gone. sent is that
// JSON, which is nil for binary input.
func (r *Rules) evaluate(s *Schema, payload, sent []byte, run *codec.Run) error {
	if r == nil {
		return nil
	}
	message, err := s.codec.RuleInput(payload, run)
	if err != nil || !passed(run) {
		return err
	}
	var locate celrule.Locate
	if locator, ok := s.codec.(codec.Locator); ok && sent != nil {
		var record jsontape.Value // indexed only once a rule has failed
		locate = func(path []string) (string, []string) {
			if !record.Exists() {
				record, _ = run.Parse(sent) // it has been found valid
			}
			reached, rest := locator.Locate(record, path, run)
			return reached.Pointer(), rest
		}
	}
	return r.set.Run(message, locate, run)
}
