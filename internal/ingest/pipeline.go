// Package ingest is the one way in: records enter, each is checked, and each
// gets a verdict. Every route that writes to a producer's topic calls
// Pipeline.Ingest, and nothing in a Request can switch the check off.
package ingest

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"schemagate/internal/config"
	"schemagate/internal/halt"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/ingest/quota"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
	"schemagate/internal/rollout"
	"schemagate/registry"
	"schemagate/reject"
)

// Options are what a Pipeline works with.
type Options struct {
	Config   *config.Live
	Kafka    *kafka.Client
	Registry *registry.Cache
	Halts    *halt.Board
	Rollout  *rollout.Manager
	// Stats says which producers have sent records.
	Stats    *stats.Stats
	Counters []Counter
	Logger   *slog.Logger
	// Budget is for requests that bring no claim. If it is nil, they have one to themselves.
	Budget *inflight.Budget
	// OnOverQuota, if set, hears of each request that a quota refuses. It must not block.
	OnOverQuota func(topic, producer string)
	// CreateProducerTopics is for gateway dev. In production, topics belong to
	// whoever runs Kafka.
	CreateProducerTopics bool
}

// Pipeline checks and writes records. It is safe for concurrent use.
type Pipeline struct {
	options   Options
	contracts contractCache
	window    *idempotencyWindow
	drops     dropCounts
	quotas    *quota.Ledger
	turns     *turns
	running   atomic.Int64
}

// New returns a pipeline. It starts nothing.
func New(options Options) *Pipeline {
	if options.Budget == nil {
		options.Budget = inflight.New(options.Config)
	}
	return &Pipeline{
		options: options,
		window:  newIdempotencyWindow(options.Config.Now().Idempotency),
		drops:   dropCounts{byTopic: map[string]int64{}},
		quotas:  quota.New(options.Config),
		turns:   newTurns(),
	}
}

// Ingest blocks until Kafka has acknowledged every write, or the delivery
// timeout has passed. The error, if any, holds a *problem.Error. Results come
// with it, one for each record, if records were refused or writing had begun.
// They may be shared with a repeat of the request: do not change them.
func (p *Pipeline) Ingest(ctx context.Context, request *Request) ([]Result, error) {
	settings := p.options.Config.Now()
	topic, err := findTopic(settings.Topics, request.Topic)
	if err != nil {
		return nil, err
	}
	if err := checkOrder(topic, request); err != nil {
		return nil, err
	}
	if err := checkRequest(request, settings.Limits); err != nil {
		return nil, err
	}
	defer p.leave(request)
	if err := p.admit(request, settings.Limits); err != nil {
		return nil, err
	}
	if request.IdempotencyKey == "" || request.DryRun {
		return p.run(ctx, settings, topic, request, nil)
	}
	return p.window.once(ctx, request, func(earlier []Result) ([]Result, error) {
		// A repeat may be waiting for this answer, so it is reached even if this caller hangs up.
		results, err := p.run(context.WithoutCancel(ctx), settings, topic, request, earlier)
		return results, problem.Genuine(err)
	})
}

// Topic returns the settings of a topic that is open to producers.
func (p *Pipeline) Topic(name string) (*config.Topic, error) {
	return findTopic(p.options.Config.Now().Topics, name)
}

func findTopic(topics config.Topics, name string) (*config.Topic, error) {
	if topic, ok := topics.Find(name); ok {
		return topic, nil
	}
	if topics.IsDeadLetterTopic(name) {
		return nil, problem.UnknownTopic.New("%.249q is a dead-letter topic, which only the gateway writes to", name)
	}
	return nil, problem.UnknownTopic.New("the gateway's config does not open topic %.249q", name)
}

// run takes a request through its three steps. Records that an earlier attempt
// settled keep their results and are not written again.
func (p *Pipeline) run(ctx context.Context, settings *config.Config, topic *config.Topic, request *Request, earlier []Result) ([]Result, error) {
	if err := p.checkHalts(ctx, request); err != nil {
		return earlier, err
	}
	batch := newBatch(p, settings, topic, request, earlier)
	defer batch.release()

	// Memory comes first, so that a producer does not pay for the gateway's overload.
	usage := usageOf(request, earlier)
	if err := batch.reserve(usage.Bytes); err != nil {
		return earlier, err
	}
	if err := p.chargeQuota(request, usage); err != nil {
		return earlier, err
	}
	if err := batch.check(ctx); err != nil {
		return earlier, err
	}
	policy := topic.OnInvalid
	if request.Replay {
		policy = reject.PolicyReject
	}
	var err error
	switch {
	case request.DryRun:
		err = batch.invalidError("this was a dry run")
	case batch.invalid > 0 && (policy == reject.PolicyHalt || policy == reject.PolicyReject && !request.Partial):
		err = batch.refuse(ctx, policy)
	default:
		// Checking can take seconds, in which a halt may have come.
		if err := p.checkHalts(ctx, request); err != nil {
			return earlier, err
		}
		err = batch.outcome(batch.write(ctx, policy))
	}
	batch.count(err)
	batch.shadow()
	return batch.results, err
}

// refuse writes nothing of a batch that has invalid records.
func (b *batch) refuse(ctx context.Context, policy reject.Policy) error {
	b.mark(Valid, Skipped)
	consequence := "nothing was written"
	if slices.ContainsFunc(b.earlier, func(r Result) bool { return r.settled() }) {
		consequence = "nothing more was written"
	}
	if policy == reject.PolicyHalt {
		return b.halt(ctx, consequence)
	}
	return b.invalidError(consequence)
}

// write stores the valid records, and does with the others what the policy says.
func (b *batch) write(ctx context.Context, policy reject.Policy) error {
	if b.invalid == 0 || policy == reject.PolicyReject {
		return b.writeValid(ctx)
	}
	// Invalid records wait for the valid ones, so that a request that meets an
	// outage has usually stored and counted nothing, and can simply be sent again.
	b.mark(Rejected, Failed)
	err := b.writeValid(ctx)
	if err == nil && policy == reject.PolicyDrop {
		b.drop()
	} else if err == nil {
		err = b.writeDeadLetters(ctx)
	}
	b.explainFailed(err)
	return err
}
