package ingest

import (
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// Counter hears what became of records. Its methods must not block.
type Counter interface {
	Add(series stats.Series, records int)
	AddInvalid(series stats.Series, violations []validate.Violation)
}

// count tells the counters what this attempt settled, so that a record counts
// once however often its request is repeated under one idempotency key. What an
// outage kept from being written does not count, nor do replays, whose records
// were counted when they first came.
func (b *batch) count(err error) {
	if b.request.Replay || b.request.DryRun && !b.request.Trial {
		return
	}
	// Rejections in a request that then met an outage will be seen again when it is resent.
	answered := err == nil || problem.Of(err).Kind == problem.InvalidRecords
	var (
		run      stats.Series // of valid records, which are counted together
		length   int
		accepted int
	)
	for i := range b.results {
		result := &b.results[i]
		outcome := b.outcomeOf(result.Status)
		if outcome == "" || result.Status == Rejected && !answered || b.earlier != nil && b.earlier[i].settled() {
			continue
		}
		series := stats.Series{Topic: b.request.Topic, Producer: b.request.Producer, Outcome: outcome}
		if schema := result.Value.Schema; schema != nil {
			series.SchemaID, series.Version = schema.ID, schema.Version
		}
		if result.Invalid() {
			b.pipeline.CountInvalid(series, result.Violations)
			continue
		}
		if series != run {
			b.pipeline.countValid(run, length)
			run, length = series, 0
		}
		length++
		if outcome == stats.Accepted {
			accepted++
		}
	}
	b.pipeline.countValid(run, length)
	if accepted > 0 && b.request.ValueSchema.Version != 0 {
		b.rollouts().CountPinned(b.request.Topic, b.request.Producer, b.value.name.ID, accepted)
	}
}

func (b *batch) outcomeOf(status Status) stats.Outcome {
	switch {
	case status == Accepted:
		return stats.Accepted
	case status == DeadLettered:
		return stats.DeadLettered
	case status == Dropped:
		return stats.Dropped
	case status == Valid && b.request.DryRun:
		return stats.TrialValid
	case status == Rejected && b.request.DryRun:
		return stats.TrialInvalid
	case status == Rejected:
		return stats.Rejected
	}
	return ""
}

func (p *Pipeline) countValid(series stats.Series, records int) {
	if records == 0 {
		return
	}
	for _, counter := range p.options.Counters {
		counter.Add(series, records)
	}
}

// CountInvalid counts one invalid record. The pipeline counts its own; this is
// exported for those that consumers report.
func (p *Pipeline) CountInvalid(series stats.Series, violations []validate.Violation) {
	for _, counter := range p.options.Counters {
		counter.AddInvalid(series, violations)
	}
}
