package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/halt"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
)

// Order is an operator's request to halt or resume.
type Order struct {
	Topic string
	// Producer narrows the order to one producer.
	Producer string
	By       string
	Reason   string
}

// checkProducer refuses a name that no caller can have, since a halt of it would stop nobody.
func checkProducer(name string) error {
	if name == "" || config.IsCallerName(name) && name == strings.Trim(name, " ") {
		return nil
	}
	return problem.BadRequest.New("no producer can have the name %.128q: a name is UTF-8 text of at most %d bytes, with no control characters and no spaces around it",
		name, config.LongestName)
}

func (p *Pipeline) audit(ctx context.Context, action access.Action, order Order, err error, result slog.Attr) {
	access.AuditEvent{Action: action, Topic: order.Topic, By: order.By, Err: err}.Log(ctx, p.options.Logger,
		slog.String("reason", order.Reason), result, slog.String("producer", order.Producer))
}

// Halt stops a topic or a producer, whatever the topic's policy. If it is
// halted already, the first cause stays. It returns the topic's halts, and a
// warning if the producer's name looks like a mistake.
func (p *Pipeline) Halt(ctx context.Context, order Order) (halts []halt.Halt, warning string, _ error) {
	if err := cmp.Or(access.CheckReason(order.Reason), checkProducer(order.Producer)); err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, p.options.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	stored, err := p.addHalt(ctx, order)
	p.audit(ctx, access.ActionHalt, order, err, slog.Bool("already", err == nil && !stored))
	if err != nil {
		return nil, "", err
	}
	if halts, err = p.haltsOf(ctx, order.Topic); err == nil && order.Producer != "" && p.hasSentNothing(ctx, order.Topic, order.Producer) {
		warning = fmt.Sprintf("no record from producer %q has been counted on this topic in the last %.0f days, so this halt may stop nobody; check the name",
			order.Producer, stats.HoursKept.Hours()/24)
	}
	return halts, warning, err
}

// hasSentNothing is false if the counts cannot be read.
func (p *Pipeline) hasSentNothing(ctx context.Context, topic, producer string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if p.options.Stats.Sync(ctx) != nil {
		return false
	}
	sent := func(s stats.Series) bool { return s.Topic == topic && s.Producer == producer }
	return len(p.options.Stats.Periods(stats.Hours, time.Time{}, sent)) == 0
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
	if err := p.checkResume(ctx, order); err != nil {
		return nil, nil, err
	}
	if lifted, err = p.options.Halts.Lift(ctx, order.Topic, order.Producer); err != nil {
		err = problem.HaltUnconfirmed.New("topic %.249q may still be halted; ask again: %v", order.Topic, err)
	} else if len(lifted) == 0 { // a halt can outlive its topic, and must still be open to lifting
		err = p.checkExists(ctx, order.Topic)
	}
	p.audit(ctx, access.ActionResume, order, err, slog.Int("lifted", len(lifted)))
	if err != nil {
		return nil, nil, err
	}
	left, err = p.haltsOf(ctx, order.Topic)
	return lifted, left, err
}

// checkResume takes any name that is halted, since the state topic may hold one that Halt would refuse.
func (p *Pipeline) checkResume(ctx context.Context, order Order) error {
	err := checkProducer(order.Producer)
	if err != nil {
		halts, _ := p.haltsOf(ctx, order.Topic) // If they are not known, the name stays refused.
		if slices.ContainsFunc(halts, func(h halt.Halt) bool { return h.Producer == order.Producer }) {
			err = nil
		}
	}
	return cmp.Or(access.CheckReason(order.Reason), err)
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
	if _, err := p.options.Kafka.Topic(ctx, name); errors.Is(err, kafka.ErrUnknownTopic) {
		return problem.UnknownTopic.New("topic %s does not exist in Kafka", name)
	}
	return nil
}
