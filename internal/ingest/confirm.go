package ingest

import (
	"context"
	"fmt"
	"slices"

	"schemagate/internal/contract"
	"schemagate/internal/jsonpointer"
	"schemagate/internal/problem"
	"schemagate/registry"
	"schemagate/validate"
)

// stands reports whether a verdict holds against what the registry has now. A
// producer may have registered a version just before it sent the request.
// refusal is the error of the whole request, or nil if only records are invalid.
func (b *batch) stands(ctx context.Context, refusal error) (bool, error) {
	for _, role := range []role{valueRole, keyRole} {
		if doubt, ok := b.doubt(role, refusal); ok {
			if stands, err := b.confirm(ctx, doubt); !stands {
				return false, err
			}
		}
	}
	if refusal != nil || b.request.ValueSchema != (contract.SchemaChoice{}) {
		return true, nil //nolint:nilerr // the refusal stands, and the caller returns it
	}
	b.refreshStanding(ctx) // Another replica may just have answered a promotion.
	return b.standing.Active == b.value.version, nil
}

func (b *batch) confirm(ctx context.Context, refusal registry.Refusal) (stands bool, err error) {
	refusal.Judged = b.judged
	// Whoever tries records out or replays them is about to change the schema, or just has.
	refusal.Eager = refusal.Eager || b.request.DryRun
	if b.request.Replay {
		refusal.Faults = nil
	}
	if stands, err = b.registry().Confirm(ctx, refusal); err != nil {
		return false, problem.RegistryUnavailable.New("the request does not fit the cached versions of subject %q, and the gateway could not look for a newer one: %v",
			refusal.Subject, err)
	}
	return stands, nil
}

// doubt lists the faults that a new version of the value or key subject might cure.
// found is false if there are none, so that the registry need not be asked.
func (b *batch) doubt(role role, refusal error) (doubt registry.Refusal, found bool) {
	subject, choice, current, part := b.subject, b.request.ValueSchema, b.value, ""
	if role == keyRole {
		subject, choice, current, part = b.request.Topic+"-key", b.request.KeySchema, b.key, string(keyRole)
	}
	chosen := choice != (contract.SchemaChoice{})
	if refusal != nil {
		// A refusal of the whole request does not say which subject it is about.
		return registry.Refusal{Subject: subject, Faults: []string{refusal.Error() + choice.Text}, Eager: true}, role == valueRole || chosen
	}
	if chosen {
		return doubt, false // The request names its version, and a version never changes.
	}

	type fault struct {
		path, rule string
		code       validate.Code
	}
	faults := map[fault]bool{}
	for i := range b.results {
		if b.results[i].Status != Rejected {
			continue
		}
		for _, v := range b.results[i].Violations {
			switch unknownID := v.Code == validate.CodeSchemaID; {
			case v.Part != part || v.Code == validate.CodeSyntax || unknownID && v.Stage == validate.StageParse:
				// It is the other part's fault, or the bytes cannot be read under any version.
			case unknownID:
				faults[fault{path: v.Got, code: v.Code}], doubt.Eager = true, true
			case current != nil:
				faults[fault{jsonpointer.WithoutIndexes(v.Path), v.Rule, v.Code}] = true
			}
		}
	}
	judgedBy := 0
	if current != nil {
		judgedBy = current.name.ID
	}
	for f := range faults {
		doubt.Faults = append(doubt.Faults, fmt.Sprintf("%d %s %q %s", judgedBy, f.code, f.rule, f.path))
	}
	doubt.Subject = subject
	return doubt, len(faults) > 0
}

// curable reports whether registering a schema could end the refusal of a whole request.
func curable(refusal error) bool {
	return slices.Contains([]problem.Kind{problem.UnknownSchema, problem.UnknownTopic, problem.SchemaUnusable}, problem.Of(refusal).Kind)
}
