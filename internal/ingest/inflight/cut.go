package inflight

import (
	"container/list"
	"math"
	"time"

	"schemagate/internal/problem"
)

// stalledAfter is how long a paused request must have made no progress to count as stalled. A
// reply's progress shows only in large steps, as the socket's buffer empties.
var stalledAfter = [...]time.Duration{Body: time.Second, SharedBody: time.Second, Reader: 3 * time.Second, Stream: math.MaxInt64}

// Why a request is cut short.
var (
	ErrStalled   = problem.Overloaded.New("the request was ended to make room for others, because less than 16 KiB of its body came in a second")
	errOverShare = problem.Overloaded.New("the request was ended to make room for others, because its caller holds more than its share")
)

// Awaited is what a paused request waits for. It decides when the request may be cut short.
type Awaited int

const (
	// Body is the rest of a request's body. Nothing is written yet, so little is lost by a cut.
	Body Awaited = iota + 1
	// SharedBody is a Body on a connection that carries other requests too.
	SharedBody
	// Reader is a caller that takes its reply. A cut hides what became of its records, so it
	// comes only after a stall.
	Reader
	// Stream is the next record of a stream. A stream may be idle, so it never counts as stalled.
	Stream
)

// A Cutter ends a request's wait. It is called on a goroutine of its own, and never after Resume has returned.
type Cutter interface{ Cut(Awaited) }

type pause struct {
	awaited Awaited
	cutter  Cutter
	since   time.Duration
	element *list.Element
	cut     error // why it was cut short, or nil
	cutDone chan struct{}
}

// Pause says that the request now waits for someone outside the gateway. Until Resume, it
// may be cut short when others need room.
func (r *Reservation) Pause(awaited Awaited, cutter Cutter) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endTurn(r)
	r.pause = pause{awaited: awaited, cutter: cutter, since: b.now(), element: b.paused.PushBack(r)}
}

// Progress says that a paused request has not stalled.
func (r *Reservation) Progress() {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.progress(r)
}

func (b *Budget) progress(r *Reservation) {
	if r.pause.element != nil {
		r.pause.since = b.now()
		b.paused.MoveToBack(r.pause.element)
	}
}

// Resume ends a pause. If the request was cut short, it returns why, as a problem.Overloaded.
func (r *Reservation) Resume() error {
	b := r.budget
	b.mu.Lock()
	ended := r.pause
	b.paused.Remove(ended.element)
	r.pause = pause{}
	b.mu.Unlock()
	if ended.cut != nil {
		<-ended.cutDone
	}
	return ended.cut
}

// FreeConnections is called while new connections wait. If paused requests hold over half of the
// connections, it cuts short those that have stalled. Over three quarters, it also cuts the slowest
// uploads of a caller that is not alone. A caller that has fewer requests open than others is spared.
func (b *Budget) FreeConnections() {
	b.mu.Lock()
	defer b.mu.Unlock()
	holdsOne := func(r *Reservation) bool {
		return r.waits == 0 && !r.isApart && (r.pause.awaited == Body || r.pause.awaited == Reader)
	}
	held, cutsBefore := int64(0), b.counts.Cuts
	for paused := b.paused.Front(); paused != nil; paused = paused.Next() {
		if holdsOne(paused.Value.(*Reservation)) {
			held++
		}
	}
	cutDownTo := func(most int64, mayGo func(*Reservation) bool) {
		b.cutWhile(
			func() bool { return held-(b.counts.Cuts-cutsBefore) > most },
			func(r *Reservation) bool { return holdsOne(r) && !b.hasFewOpen(r.account) && mayGo(r) },
		)
	}
	cutDownTo(b.usual(open)/2, b.hasStalled)
	cutDownTo(b.usual(running), func(r *Reservation) bool { return r.pause.awaited == Body && !b.isAlone(r.account) })
}

// cutFor cuts requests short until what they hold covers what a caller waits for. Those that
// have stalled go first. Then go those of callers that would still hold more than this one.
func (b *Budget) cutFor(n need, wanted int64) {
	what, own := n.what, n.r.account
	missing := b.shortfall(n.r, what, n.amount) + wanted - n.amount
	lacking := func() bool { return b.leaving[what] < missing }
	b.cutWhile(lacking, func(r *Reservation) bool { return b.hasStalled(r) && b.mustYieldTo(r, n) })
	b.cutWhile(lacking, func(r *Reservation) bool {
		a := r.account
		return r.held[what] > 0 && r.pause.awaited != Reader &&
			!b.withinShare(a, what, -a.leaving[what]) && a.held[what]-a.leaving[what]-r.held[what] >= own.held[what]+wanted
	})
}

// mustYieldTo reports whether a stalled request is cut short for a need. It may only be slow, so it is
// spared if that would gain little, or if its caller holds less than the one that needs room.
func (b *Budget) mustYieldTo(r *Reservation, n need) bool {
	switch what := n.what; {
	case r.held[what] == 0, what == memory && r.held[memory] <= SmallBytes && n.r.held[memory]+n.amount > SmallBytes:
		return false
	case r.account == n.r.account: // On a shared connection, the caller's other requests can be the cause of a stall.
		return r.pause.awaited != SharedBody
	default:
		return r.account.held[what] > n.r.account.held[what]
	}
}

// hasStalled is false while the request waits in a line, since it cannot make progress there.
func (b *Budget) hasStalled(r *Reservation) bool {
	return r.waits == 0 && b.now()-r.pause.since >= stalledAfter[r.pause.awaited]
}

// cutWhile goes through the paused requests, and cuts short those that may go.
func (b *Budget) cutWhile(lacking func() bool, mayGo func(*Reservation) bool) {
	for next := b.paused.Front(); next != nil && lacking(); {
		r := next.Value.(*Reservation)
		if next = next.Next(); !mayGo(r) {
			continue
		}
		b.paused.Remove(r.pause.element)
		b.counts.Cuts++
		b.setLeaving(r, r.held)
		r.pause.cut, r.pause.cutDone = errOverShare, make(chan struct{})
		if b.hasStalled(r) {
			r.pause.cut = ErrStalled
		}
		go func(p pause) {
			defer close(p.cutDone)
			p.cutter.Cut(p.awaited)
		}(r.pause)
	}
}

// setLeaving notes what a request will give back soon, so that no other is cut for the same room.
func (b *Budget) setLeaving(r *Reservation, leaving amounts) {
	for what, amount := range leaving {
		b.leaving[what] += amount - r.leaving[what]
		r.account.leaving[what] += amount - r.leaving[what]
	}
	r.leaving = leaving
}
