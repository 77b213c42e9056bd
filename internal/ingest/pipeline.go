// Package ingest takes the records of an HTTP request or a replay through three
// steps: it admits them, has package contract judge them, and writes them. Every
// such write calls Pipeline.Ingest, and nothing in a Request can switch the check off.
// A Kafka client's batch takes the first two steps in Pipeline.Screen, and its own connection writes it.
package ingest

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/halt"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/ingest/quota"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/rejection"
	"schemagate/internal/report/stats"
	"schemagate/internal/rollout"
	"schemagate/internal/tracing"
)

// Options are what a Pipeline works with.
type Options struct {
	Judge *contract.Judge
	Kafka *kafka.Client
	Halts *halt.Board
	// Rejections is needed only for topics with keep_rejections.
	Rejections *rejection.Store
	// Rollout is given accepted records, to try them against a newer version.
	Rollout  *rollout.Manager
	Counters []stats.Counter
	Quotas   *quota.Ledger
	// Budget is for requests that bring no reservation of their own.
	Budget      *inflight.Budget
	Idempotency config.Idempotency
	// Tracer is nil while tracing is off.
	Tracer *tracing.Tracer
	// OnOverQuota, if it is set, is called for each request that a quota refuses. It must not block.
	OnOverQuota func(topic, producer string)
	// OnEviction, if it is set, is called for each answer that leaves the idempotency window
	// early. stored says that a repeat of its request may now store records twice. It must not block.
	OnEviction func(producer string, stored bool)
	// CreateProducerTopics is for gateway dev. In production, topics belong to
	// whoever runs Kafka.
	CreateProducerTopics bool
}

// Pipeline checks and writes records. It is safe for concurrent use.
type Pipeline struct {
	options Options
	window  *idempotencyWindow
	// deadLettersFailed has the time at which a Kafka client's dead letters last could not be stored, by topic.
	deadLettersFailed sync.Map
	publicLetters     sync.Map // letterAllowance to *rate.Limiter
}

// New returns a pipeline. It starts nothing.
func New(options Options) *Pipeline {
	return &Pipeline{options: options, window: newIdempotencyWindow(options.Idempotency, options.OnEviction)}
}

// Ingest blocks until Kafka has acknowledged every write, or the delivery timeout
// has passed. The error, if any, holds a *problem.Error. If records were refused or
// writing had begun, the error comes with a result for each record. A repeat of
// the request may get the same results, so do not change them.
func (p *Pipeline) Ingest(ctx context.Context, settings *config.Config, request *Request) ([]Result, error) {
	topic, err := settings.Topic(request.Topic)
	if err != nil {
		return nil, err
	}
	if err := checkRequest(request, topic, settings.Limits); err != nil {
		return nil, cmp.Or(request.malformed(), err) // Stray quotes can make one huge record of many.
	}
	defer p.leave(request)
	if err := p.enter(request); err != nil {
		return nil, err
	}
	if request.IdempotencyKey == "" && request.Identities == nil || request.DryRun {
		return p.attempt(ctx, settings, topic, request, nil)
	}
	// A body that is not JSON must not use up its key, and a repeat is not checked.
	if err := request.malformed(); err != nil {
		return nil, err
	}
	try := func(earlier []Result) ([]Result, error) {
		// A repeat may be waiting for this answer, so the work goes on even if this caller hangs up.
		results, err := p.attempt(context.WithoutCancel(ctx), settings, topic, request, earlier)
		return results, problem.Genuine(err)
	}
	if request.Identities != nil {
		return p.window.eachOnce(ctx, request, 2*settings.Kafka.DeliveryTimeout, try) // for its records, and then its dead letters
	}
	return p.window.once(ctx, request, try)
}

// attempt is one try at a request. If there was an earlier one under the same
// idempotency key, the records that it may have stored are not written again.
func (p *Pipeline) attempt(ctx context.Context, settings *config.Config, topic *config.Topic, request *Request, earlier []Result) ([]Result, error) {
	b := p.newBatch(settings, topic, request, earlier)
	defer b.release()
	err := b.admit(ctx)
	if err == nil {
		err = b.judge(ctx)
	}
	// Only valid records prove that the body was JSON. If it was not, that is the error to give, and no
	// record may be dead-lettered. A request that is turned away is not worth reading again to find out.
	if err == nil && b.check.Invalid() > 0 || err != nil && !TurnedAway(err) {
		err = cmp.Or(request.malformed(), err)
	}
	if err != nil {
		return earlier, b.keepIfHalted(err)
	}

	var handling config.Handling // A replayed record that is still invalid is only rejected.
	if b.rejected > 0 && !request.Replay {
		if handling = topic.Handling(); request.Public && !request.DryRun {
			handling = b.publicHandling(handling)
		}
	}
	switch {
	case request.DryRun:
		err = b.invalidError("this was a dry run")
	case b.rejected > 0 && !handling.WritesValid(request.Partial):
		err = b.refuse(ctx, handling, "nothing was written")
	default:
		// Checking can take seconds, and a halt may have come meanwhile.
		if err := b.checkHalts(ctx); err != nil {
			return earlier, b.keepIfHalted(err)
		}
		err = b.outcome(b.write(ctx, handling))
	}
	b.count(err)
	b.keepRejections()
	b.shadow(Accepted)
	b.repeats.shareOutcomes()
	return b.results, err
}

// refuse answers a batch that has invalid records, and writes nothing of it.
func (b *batch) refuse(ctx context.Context, handling config.Handling, consequence string) error {
	b.mark(Valid, Skipped)
	if slices.ContainsFunc(b.earlier, func(r Result) bool { return r.mayBeStored() }) {
		consequence = "nothing more was written"
	}
	if b.request.Public && b.topic.Handling().DeadLetters {
		consequence += ", because this key is past limits.public_dead_letters"
	}
	refusal := b.invalidError(consequence)
	if !handling.Halts {
		return refusal
	}
	first := &b.results[slices.IndexFunc(b.results, func(r Result) bool { return r.Status == Rejected })]
	wanted := halt.ForRecord(b.topic.HaltScope, b.request.Producer, first.SchemaID(), first.Violations)
	return b.pipeline.options.Halts.AfterInvalid(ctx, b.settings, b.request.Topic, wanted, b.producerScope(), refusal)
}

// write stores the outgoing records, and does with the rejected ones what the policy says.
func (b *batch) write(ctx context.Context, handling config.Handling) error {
	if !handling.TakesInvalid() {
		return b.writeValid(ctx)
	}
	// The invalid records wait until the valid ones are written. So a request that meets
	// an outage has usually stored and counted nothing, and can simply be sent again.
	b.mark(Rejected, Failed)
	err := b.writeValid(ctx)
	switch {
	case err != nil:
	case handling.DeadLetters:
		err = b.writeDeadLetters(ctx)
	case handling.Drops:
		b.mark(Failed, Dropped)
	}
	b.explainFailed(err)
	return err
}
