package kafka

import (
	"context"
	"errors"
	"time"
)

const (
	// heartbeatEvery is also how soon the others notice that a member has left.
	heartbeatEvery = 500 * time.Millisecond
	// leaveTimeout is all that a silent Kafka can add to a stop.
	leaveTimeout = 500 * time.Millisecond
	// TermMargin is how long before Kafka could name another leader a term ends.
	TermMargin = 2 * time.Second
)

// Election is a consumer group whose members compete for partition 0 of a topic.
type Election struct {
	Group, Topic string
	// SessionTimeout is how long Kafka waits for a silent member.
	SessionTimeout time.Duration
}

// Lead takes part in an election until ctx ends, and runs work whenever this
// client has the partition. It keeps the partition while others come and go.
//
// The term given to work ends with ctx, when the partition goes to another, or
// when Kafka has not confirmed it for the session timeout less TermMargin. Lead
// waits for work to return before it gives the partition up or leads again.
func (c *Client) Lead(ctx context.Context, election Election, work func(term context.Context)) {
	m := &membership{kgo: c.kgo, Election: election}
	office := &office{work: work, length: election.SessionTimeout - TermMargin}
	parting, part := context.WithCancel(context.WithoutCancel(ctx))
	defer part()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(leaveTimeout, part) })()

	for failures := 0; ctx.Err() == nil; {
		asked, err := m.renew(ctx, parting, office.held())
		switch {
		case err == nil && m.assigned:
			office.extend(ctx, asked)
		case err == nil || errors.Is(err, errExpelled):
			office.vacate()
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
	office.vacate()
	m.leave(ctx)
}

// office runs the leader's work, one term at a time.
type office struct {
	work   func(context.Context)
	length time.Duration

	term   context.Context // nil between terms
	end    context.CancelFunc
	expiry *time.Timer
	done   chan struct{}
}

func (o *office) held() bool { return o.term != nil && o.term.Err() == nil }

// extend counts from when Kafka was asked, since its answer may have been slow.
func (o *office) extend(ctx context.Context, asked time.Time) {
	left := o.length - time.Since(asked)
	if o.held() && o.expiry.Stop() {
		o.expiry.Reset(left)
		return
	}
	o.vacate()
	if left = o.length - time.Since(asked); left <= 0 {
		return
	}
	term, end := context.WithCancel(ctx)
	done := make(chan struct{})
	o.term, o.end, o.done, o.expiry = term, end, done, time.AfterFunc(left, end)
	go func() {
		defer close(done)
		o.work(term)
	}()
}

func (o *office) vacate() {
	if o.term != nil {
		o.expiry.Stop()
		o.end()
		<-o.done
		o.term = nil
	}
}
