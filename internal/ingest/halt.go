package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"schemagate/internal/access"
	"schemagate/internal/audit"
	"schemagate/internal/broker"
	"schemagate/internal/config"
	"schemagate/internal/halt"
	"schemagate/internal/problem"
)

// CheckReplay returns why a topic takes no replay from a scope now, as a
// *problem.Error, or nil. A halt of one producer does not stop an operator's
// replay. Anyone else's is stopped by a halt of any of the producers given.
func (p *Pipeline) CheckReplay(ctx context.Context, topic string, scope access.Scope, producers ...string) error {
	settings, err := p.Topic(topic)
	if err != nil {
		return err
	}
	if err := checkOrder(settings, &Request{Topic: topic, Replay: true}); err != nil {
		return err
	}
	if scope.HasEveryone() {
		producers = nil
	}
	for _, producer := range append([]string{""}, producers...) {
		if stopping, err := p.stopping(ctx, topic, producer); err != nil {
			return err
		} else if stopping != nil {
			return haltedError(topic, stopping.SeenBy(scope))
		}
	}
	return nil
}

// checkOrder refuses what would let a record overtake an earlier one.
func checkOrder(topic *config.Topic, request *Request) error {
	switch {
	case topic.Ordered && request.Replay:
		return problem.ReplayBreaksOrder.New("topic %s has ordered: true, and a replayed record would land after records that were sent later; "+
			"discard the dead letters, and have their producer send the current state", request.Topic)
	case topic.Ordered && request.Partial:
		return problem.PartialBreaksOrder.New("topic %s has ordered: true, and a partial write would let later records overtake a rejected one; "+
			"send the request without partial", request.Topic)
	}
	return nil
}

func (p *Pipeline) checkHalts(ctx context.Context, request *Request) error {
	if request.DryRun {
		return nil
	}
	producer := request.Producer
	if request.Replay {
		producer = ""
	}
	stopping, err := p.stopping(ctx, request.Topic, producer)
	if stopping == nil {
		return err
	}
	return haltedError(request.Topic, stopping.SeenBy(p.scopeOf(request.Producer)))
}

func (p *Pipeline) stopping(ctx context.Context, topic, producer string) (*halt.Halt, error) {
	stopping, err := p.options.Halts.Stopping(ctx, topic, producer)
	if err != nil {
		return nil, problem.NotReady.New("whether topic %s is halted is not known: %v", topic, err)
	}
	return stopping, nil
}

func haltedError(topic string, stopping *halt.Halt) error {
	return &halt.Error{Halt: stopping, Problem: problem.Halted.New("%s is halted until an operator resumes it: %s", stopping.Stops(topic), stopping.Why())}
}

// scopeOf returns what a reply to a producer may tell of other producers.
func (p *Pipeline) scopeOf(producer string) access.Scope {
	settings := p.options.Config.Now()
	if settings.Auth.Disabled {
		return access.Everything()
	}
	return (&access.Caller{Name: producer, Role: config.Producer}).Scope(settings)
}

// halt stops the topic or the producer for the batch's first invalid record,
// and returns the request's error. Nothing of the batch is written either way.
func (b *batch) halt(ctx context.Context, consequence string) error {
	options, request := &b.pipeline.options, b.request
	first := &b.results[slices.IndexFunc(b.results, func(r Result) bool { return r.Status == Rejected })]
	schemaID := 0
	if first.Value.Schema != nil {
		schemaID = first.Value.Schema.ID
	}
	wanted := halt.ForRecord(request.Producer, schemaID, first.Violations)
	if b.topic.HaltScope == config.HaltProducer {
		wanted.Producer = request.Producer
	}

	// A producer that hangs up has still sent the record.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), options.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	inForce, stored, err := options.Halts.Add(ctx, request.Topic, wanted)
	if errors.Is(err, halt.ErrTooManyProducers) {
		// This producer must stop, and the only way left is to stop them all.
		wanted.Producer, wanted.Reason = "", err.Error()
		inForce, stored, err = options.Halts.Add(ctx, request.Topic, wanted)
	}
	if err != nil {
		return problem.HaltUnconfirmed.New("%v, but %s may not be halted: %v", b.invalidError(consequence), wanted.Stops(request.Topic), err)
	}
	if stored {
		options.Logger.Warn("halted by an invalid record", "topic", request.Topic, "stops", inForce.Stops(request.Topic), "cause", inForce.Why())
	}
	return &halt.Error{Halt: inForce.SeenBy(b.pipeline.scopeOf(request.Producer)), Problem: b.invalidError(
		fmt.Sprintf("%s, and %s is halted until an operator resumes it", consequence, inForce.Stops(request.Topic)))}
}

// Order is an operator's word to halt or resume.
type Order struct {
	Topic string
	// Producer narrows the order to one producer.
	Producer string
	By       string
	Reason   string
}

func (p *Pipeline) audit(ctx context.Context, action audit.Action, order Order, err error, result slog.Attr) {
	audit.Event{Action: action, Topic: order.Topic, By: order.By, Err: err}.Log(ctx, p.options.Logger,
		slog.String("reason", order.Reason), result, slog.String("producer", order.Producer))
}

// Halt stops a topic or a producer, whatever the topic's policy. If it is
// halted already, the first cause stays. It returns the topic's halts.
func (p *Pipeline) Halt(ctx context.Context, order Order) ([]halt.Halt, error) {
	ctx, cancel := context.WithTimeout(ctx, p.options.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	stored, err := p.addHalt(ctx, order)
	p.audit(ctx, audit.Halt, order, err, slog.Bool("already", err == nil && !stored))
	if err != nil {
		return nil, err
	}
	return p.haltsOf(ctx, order.Topic)
}

func (p *Pipeline) addHalt(ctx context.Context, order Order) (stored bool, err error) {
	if err := p.checkExists(ctx, order.Topic); err != nil {
		return false, err
	}
	wanted := halt.Halt{Producer: order.Producer, Cause: halt.Manual, By: order.By, Reason: order.Reason}
	_, stored, err = p.options.Halts.Add(ctx, order.Topic, wanted)
	switch {
	case errors.Is(err, halt.ErrTooManyProducers), errors.Is(err, halt.ErrTooManyHalts):
		return false, problem.TooManyHalts.New("%v; resume some first", err)
	case err != nil:
		return false, problem.HaltUnconfirmed.New("%s may not be halted; ask again: %v", wanted.Stops(order.Topic), err)
	}
	return stored, nil
}

// Resume lifts a producer's halt, or with no producer every halt on the topic.
// It returns the halts that it lifted, and those that are left.
func (p *Pipeline) Resume(ctx context.Context, order Order) (lifted, left []halt.Halt, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.options.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	if lifted, err = p.options.Halts.Lift(ctx, order.Topic, order.Producer); err != nil {
		err = problem.HaltUnconfirmed.New("topic %.249q may still be halted; ask again: %v", order.Topic, err)
	} else if len(lifted) == 0 { // a halt can outlive its topic, and must still be open to lifting
		err = p.checkExists(ctx, order.Topic)
	}
	p.audit(ctx, audit.Resume, order, err, slog.Int("lifted", len(lifted)))
	if err != nil {
		return nil, nil, err
	}
	left, err = p.haltsOf(ctx, order.Topic)
	return lifted, left, err
}

func (p *Pipeline) haltsOf(ctx context.Context, topic string) ([]halt.Halt, error) {
	halts, err := p.options.Halts.InForce(ctx, topic)
	if err != nil {
		return nil, problem.NotReady.New("%v", err)
	}
	return halts, nil
}

// checkExists keeps a misspelt name that happens to match a glob from passing
// for the topic that the operator meant to stop.
func (p *Pipeline) checkExists(ctx context.Context, name string) error {
	topic, err := p.Topic(name)
	if err != nil || !topic.IsGlob() {
		return err
	}
	if _, err := p.options.Kafka.Topic(ctx, name); errors.Is(err, broker.ErrUnknownTopic) {
		return problem.UnknownTopic.New("topic %s does not exist in Kafka", name)
	}
	return nil
}
