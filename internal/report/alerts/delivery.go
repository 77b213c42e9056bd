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
	// giveUpAfter limits how long a dead destination keeps messages in the state topic.
	giveUpAfter = 24 * time.Hour
	// When the term ends, a message in progress gets sendGrace to arrive, and then
	// receiptGrace for its receipt, so that the next sender does not repeat it. A
	// draining replica does not read the receipt back, so it waits all of receiptGrace.
	sendGrace    = kafka.TermMargin * 3 / 4
	receiptGrace = kafka.TermMargin / 8
)

// refusal is an error from a destination that says whether and when to retry.
type refusal struct {
	reason string
	// final says that the destination will never accept this message. It may accept others.
	final      bool
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.reason }

// unsent returns the messages of a notice for which a destination has no receipt.
func (s *Service) unsent(n *notice, to *destination) []message {
	got, _ := s.receipts.Get(n.ID + "/" + to.id)
	return slices.DeleteFunc(to.messagesOf(n), func(m message) bool { return m.number <= got.Messages })
}

// deliverUntilReload runs deliver for each destination, until the term ends or a
// reload changes the destinations. The next call continues from the receipts.
func (s *Service) deliverUntilReload(term context.Context) {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	ctx, cancel := context.WithCancel(term)
	defer cancel()
	settings, replaced := s.options.Config.Watch()
	for _, to := range s.destinations(settings) {
		deliveries.Go(func() { s.deliver(ctx, to) })
	}
	for latest := settings; reflect.DeepEqual(latest.Teams, settings.Teams) && reflect.DeepEqual(latest.Alerts, settings.Alerts); {
		select {
		case <-replaced:
			latest, replaced = s.options.Config.Watch()
		case <-term.Done():
			return
		}
	}
}

// deliver sends one destination its messages, oldest first, until the term ends.
func (s *Service) deliver(term context.Context, to *destination) {
	for term.Err() == nil {
		changed := s.notices.NextChange()
		if s.options.State.CaughtUp(term) != nil {
			continue // the state topic is being read from its start, so receipts may be missing
		}
		for _, m := range s.queueOf(to) {
			if !s.send(term, to, m) {
				return
			}
			s.pause(term, to.gap)
		}
		select {
		case <-changed:
		case <-term.Done():
		}
	}
}

func (s *Service) queueOf(to *destination) (queue []message) {
	for id, n := range s.notices.All() {
		unsent := s.unsent(n, to)
		// cleanUp may just have removed the notice and its receipts. It would then look unsent.
		if current, found := s.notices.Get(id); found && !current.delivered() {
			queue = append(queue, unsent...)
		}
	}
	slices.SortFunc(queue, func(a, b message) int {
		return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.number, b.number), cmp.Compare(a.notice, b.notice))
	})
	return queue
}

// send retries until the message is delivered or given up, and then stores its
// receipt. It returns false if the term ended first.
func (s *Service) send(term context.Context, to *destination, m message) bool {
	logger := s.options.Logger.With("to", to.name, "id", m.id())
	for backoff := firstBackoff; term.Err() == nil; backoff = min(2*backoff, longestBackoff) {
		attempt, cancel := withGrace(term, sendGrace)
		err := to.send(attempt, m)
		cancel()
		refused, _ := errors.AsType[*refusal](err)
		refused = cmp.Or(refused, &refusal{})
		switch {
		case err == nil:
			defer logger.Debug("a message was delivered")
			return s.storeReceipt(term, to, m)
		case term.Err() != nil:
			return false
		case refused.final || s.clock.Since(m.time) > giveUpAfter:
			logger.Error("a message is given up", "cause", err)
			return s.storeReceipt(term, to, m)
		}
		wait := max(backoff+rand.N(backoff/4), refused.retryAfter)
		logger.Warn("a message could not be delivered yet", "cause", err, "retry_in", wait.Round(time.Second))
		s.pause(term, wait)
	}
	return false
}

// storeReceipt blocks while Kafka is down, so that the message is not sent again.
func (s *Service) storeReceipt(term context.Context, to *destination, m message) bool {
	for {
		attempt, cancel := withGrace(term, receiptGrace)
		err := s.options.State.Put(attempt, s.receipts.Set(m.notice+"/"+to.id, receipt{m.number}))
		cancel()
		if err == nil || !kafka.Pause(term, time.Second) {
			return err == nil
		}
	}
}

// withGrace returns a context for one attempt. It ends after attemptTimeout, or
// when grace has passed since the end of the term.
func withGrace(term context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(term), attemptTimeout)
	stop := context.AfterFunc(term, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}
