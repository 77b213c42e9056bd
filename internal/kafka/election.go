package kafka

import (
	"context"
	"errors"
	"time"
)

const (
	// heartbeatEvery is also how soon the others notice that a member has left.
	heartbeatEvery = 500 * time.Millisecond
	// leaveTimeout limits how long a Kafka that does not answer can delay a shutdown.
	leaveTimeout = 500 * time.Millisecond
	// TermMargin is the time between the end of a term and the earliest moment at which
	// Kafka could pick another leader.
	TermMargin = 2 * time.Second
)

// Election is a consumer group whose members compete for partition 0 of a topic.
type Election struct {
	Group, Topic string
	// SessionTimeout is how long Kafka waits for a silent member.
	SessionTimeout time.Duration
}

// Lead takes part in an election until ctx ends, and runs work whenever this client has the
// partition. It keeps the partition while other members join and leave.
//
// work gets a context that lasts for one term. The term ends when ctx ends, when the
// partition goes to another member, or when Kafka has not confirmed the membership for the
// session timeout minus TermMargin. Lead waits for work to return before it leaves the group
// or starts another term.
func (c *Client) Lead(ctx context.Context, election Election, work func(term context.Context)) {
	m := &membership{kgo: c.kgo, Election: election}
	leadership := &leadership{work: work, length: election.SessionTimeout - TermMargin}
	lingering, stopLingering := context.WithCancel(context.WithoutCancel(ctx))
	defer stopLingering()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(leaveTimeout, stopLingering) })()

	for failures := 0; ctx.Err() == nil; {
		asked, err := m.renew(ctx, lingering, leadership.active())
		switch {
		case err == nil && m.assigned:
			leadership.extend(ctx, asked)
		case err == nil || errors.Is(err, errExpelled):
			leadership.stop()
		}
		if errors.Is(err, errRejoin) || errors.Is(err, errExpelled) {
			continue
		}
		// A new cluster takes some seconds to make its first coordinator.
		const failuresToWarn = 20
		if failures++; err == nil {
			failures = 0
		} else if failures == failuresToWarn {
			c.pool.logger.Warn("cannot take part in a consumer group", "group", election.Group, "error", err)
		}
		Pause(ctx, heartbeatEvery)
	}
	leadership.stop()
	m.leave(ctx)
}

// leadership runs the leader's work, one term at a time.
type leadership struct {
	work   func(context.Context)
	length time.Duration

	term   context.Context // nil between terms
	end    context.CancelFunc
	expiry *time.Timer
	done   chan struct{}
}

func (l *leadership) active() bool { return l.term != nil && l.term.Err() == nil }

// extend makes the term longer, or starts a new one. It counts from when Kafka was asked,
// because the answer may have been slow.
func (l *leadership) extend(ctx context.Context, asked time.Time) {
	left := l.length - time.Since(asked)
	if l.active() && l.expiry.Stop() {
		l.expiry.Reset(left)
		return
	}
	l.stop()
	if left = l.length - time.Since(asked); left <= 0 {
		return
	}
	term, end := context.WithCancel(ctx)
	done := make(chan struct{})
	l.term, l.end, l.done, l.expiry = term, end, done, time.AfterFunc(left, end)
	go func() {
		defer close(done)
		l.work(term)
	}()
}

func (l *leadership) stop() {
	if l.term != nil {
		l.expiry.Stop()
		l.end()
		<-l.done
		l.term = nil
	}
}
