package alerts

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"schemagate/internal/kafka"
)

const (
	attemptTimeout = 15 * time.Second
	firstBackoff   = time.Second
	longestBackoff = 5 * time.Minute
	// giveUpAfter bounds what a dead destination keeps in the state topic.
	giveUpAfter = 24 * time.Hour
	// A message that is under way when the term ends has finishWithin to arrive
	// and signWithin for its receipt, so that the next sender does not repeat it.
	// On a drain the state topic is no longer read, so signWithin is waited out.
	finishWithin = kafka.TermMargin * 3 / 4
	signWithin   = kafka.TermMargin / 8
)

// refusal is a destination's answer that says more than "not now".
type refusal struct {
	reason string
	// final says that this message will never be taken, though others may be.
	final      bool
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.reason }

// owed returns the messages of a notice that a destination has yet to get.
func (s *Service) owed(n *notice, to *destination) []message {
	got, _ := s.receipts.get(n.ID + "/" + to.id)
	return slices.DeleteFunc(to.messagesOf(n), func(m message) bool { return m.number <= got.Messages })
}

// runCouriers returns when the term ends, or a reload changes the destinations.
// Couriers stop as at a term's end, and the next ones carry on from the receipts.
func (s *Service) runCouriers(term context.Context) {
	var couriers sync.WaitGroup
	defer couriers.Wait()
	shift, end := context.WithCancel(term)
	defer end()
	settings, replaced := s.options.Config.Watch()
	for _, to := range destinationsOf(settings, s.options) {
		couriers.Go(func() { s.deliver(shift, to) })
	}
	for now := settings; reflect.DeepEqual(now.Teams, settings.Teams) && reflect.DeepEqual(now.Alerts, settings.Alerts); {
		select {
		case <-replaced:
			now, replaced = s.options.Config.Watch()
		case <-term.Done():
			return
		}
	}
}

// deliver sends one destination its messages, oldest first, until the term ends.
func (s *Service) deliver(term context.Context, to *destination) {
	for term.Err() == nil {
		changed := s.notices.nextChange()
		if s.options.State.CaughtUp(term) != nil {
			continue // the views are being read again, and may lack receipts
		}
		for _, m := range s.queueOf(to) {
			if !s.send(term, to, m) {
				return
			}
			kafka.Pause(term, to.gap)
		}
		select {
		case <-changed:
		case <-term.Done():
		}
	}
}

func (s *Service) queueOf(to *destination) (queue []message) {
	for id, n := range s.notices.all() {
		owed := s.owed(n, to)
		// A sweep may have cleared the notice and its receipts since it was read.
		if current, found := s.notices.get(id); found && !current.delivered() {
			queue = append(queue, owed...)
		}
	}
	slices.SortFunc(queue, func(a, b message) int {
		return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.number, b.number), cmp.Compare(a.notice, b.notice))
	})
	return queue
}

// send tries until the message is taken or given up, and stores its receipt.
// It reports false if the term ended first.
func (s *Service) send(term context.Context, to *destination, m message) bool {
	logger := s.options.Logger.With("to", to.name, "id", m.id())
	for backoff := firstBackoff; term.Err() == nil; backoff = min(2*backoff, longestBackoff) {
		attempt, cancel := outlast(term, finishWithin)
		err := to.send(attempt, m)
		cancel()
		refused, _ := errors.AsType[*refusal](err)
		refused = cmp.Or(refused, &refusal{})
		switch {
		case err == nil:
			defer logger.Debug("a message was delivered")
			return s.sign(term, to, m)
		case term.Err() != nil:
			return false
		case refused.final || time.Since(m.time) > giveUpAfter:
			logger.Error("a message is given up", "cause", err)
			return s.sign(term, to, m)
		}
		wait := max(backoff+rand.N(backoff/4), refused.retryAfter)
		logger.Warn("a message could not be delivered yet", "cause", err, "retry_in", wait.Round(time.Second))
		kafka.Pause(term, wait)
	}
	return false
}

// sign stores a receipt. Through an outage of Kafka it waits, and does not send again.
func (s *Service) sign(term context.Context, to *destination, m message) bool {
	for {
		attempt, cancel := outlast(term, signWithin)
		err := s.options.State.Put(attempt, s.receipts.set(m.notice+"/"+to.id, receipt{m.number}))
		cancel()
		if err == nil || !kafka.Pause(term, time.Second) {
			return err == nil
		}
	}
}

// outlast returns a context for one attempt, which ends a moment after the term does.
func outlast(term context.Context, moment time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(term), attemptTimeout)
	stop := context.AfterFunc(term, func() { time.AfterFunc(moment, cancel) })
	return ctx, func() { stop(); cancel() }
}
