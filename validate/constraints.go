package validate

import (
	"google.golang.org/protobuf/proto"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/constraint"
	"schemagate/validate/internal/fault"
)

// Protovalidate says what becomes of a record that breaks a buf.validate
// constraint of its Protobuf schema. The zero value means ProtovalidateOff.
type Protovalidate string

// The values of Options.Protovalidate.
const (
	ProtovalidateWarn    Protovalidate = "warn"
	ProtovalidateEnforce Protovalidate = "enforce"
	ProtovalidateOff     Protovalidate = "off"
)

// CompileConstraints says why one of the schema's buf.validate constraints cannot
// be run, or returns nil. Under ProtovalidateEnforce that is the error of every
// check. Under ProtovalidateWarn it is a warning, and the other constraints run.
func (s *Schema) CompileConstraints() error {
	if s.constraints == nil {
		return nil
	}
	return s.constraints.Compile()
}

// applyRules runs the business rules and the constraints on a payload that fits
// the schema. sent is the JSON that it was made from, or nil for binary input.
func (s *Schema) applyRules(payload, sent []byte, options *Options, run *codec.Run) error {
	err := options.Rules.evaluate(s, payload, sent, options.Now, run)
	switch {
	case err != nil || s.constraints == nil || run.Exhausted():
		return err
	case options.Protovalidate == ProtovalidateEnforce:
		if err := s.CompileConstraints(); err != nil {
			return err
		}
		return s.runConstraints(payload, sent, run, &run.Faults)
	case options.Protovalidate == ProtovalidateWarn:
		// Nothing that goes wrong here may change the verdict.
		for _, err := range []error{s.CompileConstraints(), s.runConstraints(payload, sent, run, &run.Warnings)} {
			if err != nil {
				run.Warnings.Add(constraint.NotRun(err))
			}
		}
	}
	return nil
}

// runConstraints has a budget of its own, so that warnings cannot make a record invalid.
func (s *Schema) runConstraints(payload, sent []byte, run *codec.Run, found *fault.List) error {
	decoding := startRun(&Options{Limits: run.Limits})
	defer endRun(decoding)
	message, err := s.codec.RuleInput(payload, decoding)
	if err != nil {
		return err
	}
	if decoding.Exhausted() {
		found.Add(constraint.TooCostly())
		return nil
	}
	return s.constraints.Run(message.(proto.Message), run.Limits.Steps, s.locator(sent, run), found)
}
