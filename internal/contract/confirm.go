package contract

import (
	"context"
	"fmt"

	"schemagate/internal/jsonpointer"
	"schemagate/internal/problem"
	"schemagate/registry"
	"schemagate/validate"
)

// confirm reports whether the verdicts still hold against what the registry has
// now. A producer may have registered a version just before it sent the request.
// refusal is the error of the whole request, or nil if only records are invalid.
func (c *Check) confirm(ctx context.Context, refusal error) (bool, error) {
	for _, part := range []Part{Value, Key} {
		if question, needed := c.questionFor(part, refusal); needed && question.Subject != "" {
			if confirmed, err := c.askRegistry(ctx, question); !confirmed {
				return false, err
			}
		}
	}
	if refusal != nil || c.value == nil || c.request.ValueSchema != (SchemaChoice{}) {
		return true, nil //nolint:nilerr // the refusal is confirmed, and the caller returns it
	}
	c.refreshVersions(ctx)
	return c.versions.Active == c.value.version, nil
}

func (c *Check) askRegistry(ctx context.Context, question registry.Refusal) (confirmed bool, err error) {
	question.Judged = c.passStarted
	// The cache limits how often the same violations lead to a look at the registry. But
	// whoever makes a dry run or a replay has often just changed the schema. So a dry
	// run gets a few more looks, and a replay, by listing no violations, always gets one.
	question.Eager = question.Eager || c.request.DryRun
	if c.request.Replay {
		question.Faults = nil
	}
	if confirmed, err = c.judge.options.Registry.Confirm(ctx, question); err != nil {
		return false, problem.RegistryUnavailable.New("the request does not fit the cached versions of subject %q, and the gateway could not look for a newer one: %v",
			question.Subject, err)
	}
	return confirmed, nil
}

// questionFor lists the violations that a new version of one part's subject might
// cure. If there are none, the registry does not need to be asked.
func (c *Check) questionFor(part Part, refusal error) (question registry.Refusal, needed bool) {
	subject, contract, partName := c.subject, c.value, ""
	if part == Key {
		subject, contract, partName = Key.Subject(c.request.Target.Topic), c.key, string(Key)
	}
	choice := c.choiceOf(part)
	chosen := choice != (SchemaChoice{})
	if refusal != nil {
		// A refusal of the whole request does not say which subject it is about.
		return registry.Refusal{Subject: subject, Faults: []string{refusal.Error() + choice.Text}, Eager: true}, part == Value || chosen
	}
	if chosen {
		return question, false // The request names its version, and a version never changes.
	}

	type kind struct {
		path, rule string
		code       validate.Code
	}
	kinds := map[kind]bool{}
	for _, record := range c.invalid {
		for _, v := range record.verdict.Violations {
			switch unknownID := v.Code == validate.CodeSchemaID; {
			case v.Part != partName || v.Code == validate.CodeSyntax || unknownID && v.Stage == validate.StageParse:
				// It is the other part's violation, or no version could read the bytes.
			case unknownID:
				kinds[kind{path: v.Got, code: v.Code}], question.Eager = true, true
			case contract != nil:
				kinds[kind{jsonpointer.WithoutIndexes(v.Path), v.Rule, v.Code}] = true
			}
		}
	}
	schemaID := 0
	if contract != nil {
		schemaID = contract.ID
	}
	for k := range kinds {
		question.Faults = append(question.Faults, fmt.Sprintf("%d %s %q %s", schemaID, k.code, k.rule, k.path))
	}
	question.Subject = subject
	return question, len(kinds) > 0
}

// newSchemaMayCure reports whether registering a schema could end the refusal of a whole request.
func newSchemaMayCure(refusal error) bool {
	return problem.Is(refusal, problem.UnknownSchema, problem.UnknownTopic, problem.SchemaUnusable)
}
