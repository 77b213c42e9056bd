package ingest

import (
	"context"
	"fmt"

	"schemagate/internal/contract"
	"schemagate/internal/rollout"
	"schemagate/registry"
)

// refreshStanding keeps the standing that it has if it can get no better.
func (b *batch) refreshStanding(ctx context.Context) {
	if standing, err := b.rollouts().Fresh(ctx, b.topic, b.request.Topic, b.subject); err == nil {
		b.standing = standing
	}
}

// admit is admitExactly for a version that was named by its id or its text,
// which another version may share.
func (b *batch) admit(ctx context.Context, version *registry.Version, role role) error {
	if role == valueRole && b.standing.Admit(b.topic, version) != nil && b.rollouts().HasTwin(ctx, b.topic, b.standing, version) {
		return nil
	}
	return b.admitExactly(ctx, version, role)
}

// admitExactly holds a version that the producer named to the topic's rollout. A
// refusal is of the whole request: the records are not bad, so none is
// dead-lettered. Keys are not rolled out.
func (b *batch) admitExactly(ctx context.Context, version *registry.Version, role role) error {
	// A dry run may try a version ahead of its promotion. That of a replay must foretell the replay.
	tryingAhead := b.request.DryRun && !b.request.Replay && version.Number > b.standing.Active.Number
	if role == keyRole || tryingAhead || b.standing.Admit(b.topic, version) == nil {
		return nil
	}
	if version.Number > b.standing.Active.Number {
		// Fresh looks for a promotion only if the cache knows of a candidate.
		inactive := registry.Refusal{Subject: b.subject, Faults: []string{fmt.Sprint("inactive version ", version.Number)}}
		if _, err := b.confirm(ctx, inactive); err != nil {
			return err
		}
	}
	b.refreshStanding(ctx) // Another replica may just have answered a promotion.
	return b.standing.Admit(b.topic, version)
}

// hintAtCandidate tells a producer that has shipped before the promotion why its
// records are refused. It is on the request's path, so it tries only a few.
func (b *batch) hintAtCandidate() {
	const mostTried = 10
	if !b.standing.Shadowed() || b.request.ValueSchema != (contract.SchemaChoice{}) {
		return
	}
	for i, tried := 0, 0; i < len(b.results) && tried < mostTried; i++ {
		result, sent := &b.results[i], b.request.Records[i].Value
		if result.Status != Rejected || sent.Encoding != contract.JSON || len(result.Violations) == 0 || result.Violations[0].Part != "" || b.earlier != nil && b.earlier[i].settled() {
			continue
		}
		tried++
		value := rollout.Value{Bytes: sent.Bytes, RecordName: b.request.RecordName, DecimalStringsAreBytes: b.request.DecimalStringsAreBytes}
		if number := b.standing.FitsCandidate(value); number != 0 {
			first := &result.Violations[0]
			hint := fmt.Sprintf("the record fits version %d, which is registered but not active: send it again once that is promoted", number)
			if first.Hint != "" {
				hint += "; or " + first.Hint
			}
			first.Hint = hint
		}
	}
}
