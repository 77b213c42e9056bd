package inflight

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"

	"schemagate/internal/problem"
)

// Go's scheduler is fair to goroutines, so a caller with a thousand requests would get a
// thousand parts of the processor. And while every CPU is busy, Go looks at the network only
// every 10 ms. So work that can take long is done in turns, which are fair to callers:
//
//   - A caller that has no turn gets one at once, unless many callers are busy.
//   - It gets more than one only while that leaves a CPU free, unless it is alone.
//   - Callers that wait are served by how many turns they have, and then by how much time they have had.
//   - A caller's time goes mostly to finishing its oldest request. Its new requests get a part,
//     so that a small one does not wait for a large one.
//
// Turns also bound the memory that checks of small records need for a moment, which no reservation counts.
const (
	timeSlice = 2 * time.Millisecond
	// How many turns there are for each CPU, and how many of them a caller may have that is alone.
	turnsOfCPU, loneTurnsOfCPU = 3, 2
	// finishingWeight is how much more time a caller's begun requests get than its new ones.
	finishingWeight = 5
	// How long a new request waits for a turn, and how long one that has begun.
	longestTurnWait, longestTurnWaitOfBegun = 5 * time.Second, 20 * time.Second
)

var errNoTurn = problem.Overloaded.New("too many costly records are waiting to be checked")

// turns is the state of all callers' turns.
type turns struct {
	cpus, taken int
	line        line
}

// callerTurns is the state of one caller's.
type callerTurns struct {
	taken      int
	new, begun queue
	// due is when the caller has earned its next turn, if others wait too.
	due time.Duration
	// owedToNew is how much time its new requests may have before those that have begun.
	owedToNew time.Duration
}

// turn is the state of one request's.
type turn struct {
	// since is when the request got the turn that it has, or zero. It is read for each record, without the lock.
	since atomic.Int64
	// worked is how long its earlier turns lasted.
	worked time.Duration
	// pacedSince is when a loop that calls Pace began. Only that loop's goroutine uses it.
	pacedSince time.Duration
}

func (t *turn) hasBegun() bool { return t.worked >= timeSlice }

// TakeTurn blocks until the request may use the processor. Call it before each piece of
// work: it costs little while the turn lasts. Call EndTurn before waiting for the network.
func (r *Reservation) TakeTurn(ctx context.Context) error {
	b := r.budget
	now, since := b.now(), time.Duration(r.turn.since.Load())
	if since != 0 && now-since < timeSlice {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.chargeTurn(r)
	if len(b.turns.line) == 0 && b.mayHaveTurn(need{r: r}) {
		b.grantTurn(need{r: r})
		return nil
	}
	return b.awaitTurn(ctx, r, now)
}

func (b *Budget) awaitTurn(ctx context.Context, r *Reservation, now time.Duration) error {
	own := &r.account.turns
	q, rank, patience := &own.new, now, longestTurnWait
	if r.turn.hasBegun() {
		q, rank, patience = &own.begun, r.opened, longestTurnWaitOfBegun
	}
	if len(own.new.waiters)+len(own.begun.waiters) == 0 {
		own.due = max(own.due, now) // Time that it did not want is not saved up.
	}
	w := b.turns.line.join(q, need{r: r}, rank)
	if b.serveTurns(); w.served {
		return nil
	}
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	b.mu.Unlock()
	select {
	case <-w.wake:
	case <-timeout.C:
	case <-ctx.Done():
	}
	if b.mu.Lock(); !w.served {
		b.turns.line.leave(q, w)
		return errNoTurn
	}
	return nil
}

// EndTurn gives up the turn, if the request has one.
func (r *Reservation) EndTurn() {
	if r.turn.pacedSince = 0; r.turn.since.Load() != 0 {
		r.budget.mu.Lock()
		defer r.budget.mu.Unlock()
		r.budget.endTurn(r)
	}
}

// Pace is for a loop over records that is usually short, and that must not fail. It takes turns
// once the loop has run for a while. Call EndTurn after the loop.
func (r *Reservation) Pace(index int) {
	const every, shortLoop = 16, timeSlice / 4
	if index%every != every-1 {
		return
	}
	switch now := r.budget.now(); {
	case r.turn.pacedSince == 0:
		r.turn.pacedSince = now
	case now-r.turn.pacedSince > shortLoop:
		if r.TakeTurn(context.Background()) != nil {
			r.turn.pacedSince = math.MaxInt64 // No turn came in time, so the loop ends without.
		}
	}
}

func (b *Budget) endTurn(r *Reservation) {
	b.chargeTurn(r)
	b.serveTurns()
}

// chargeTurn takes the turn from a request that has one, and counts the time against its caller.
func (b *Budget) chargeTurn(r *Reservation) {
	since := time.Duration(r.turn.since.Swap(0))
	if since == 0 {
		return
	}
	own, now := &r.account.turns, b.now()
	took := now - since
	b.turns.taken--
	own.taken--
	own.due = now + took*time.Duration(len(b.turns.line))
	if r.turn.hasBegun() {
		own.owedToNew = min(own.owedToNew+took/finishingWeight, timeSlice)
	} else {
		own.owedToNew = max(own.owedToNew-took, -timeSlice)
	}
	r.turn.worked += took
}

func (b *Budget) mayHaveTurn(n need) bool {
	t, a := &b.turns, n.r.account
	switch {
	case a.turns.taken == 0:
		return t.taken < turnsOfCPU*t.cpus
	case b.isAlone(a):
		return t.taken < loneTurnsOfCPU*t.cpus
	default:
		return t.taken < t.cpus-1
	}
}

func (b *Budget) grantTurn(n need) {
	t, a, now := &b.turns, n.r.account, b.now()
	b.noteActive(a, now)
	t.taken++
	a.turns.taken++
	n.r.turn.since.Store(int64(now))
}

func (b *Budget) serveTurns() {
	b.turns.line.serve(b.mayHaveTurn, func(x, y need) int {
		switch own, other := &x.r.account.turns, &y.r.account.turns; {
		case own != other:
			return cmp.Or(cmp.Compare(own.taken, other.taken), cmp.Compare(own.due, other.due))
		case x.r.turn.hasBegun() == (own.owedToNew < 0):
			return -1
		default:
			return 1
		}
	}, b.grantTurn)
}
