package inflight

import (
	"cmp"
	"slices"
	"time"
)

const (
	// How long a request waits for room. One that holds much has cost much, so it waits longer.
	longestWait, longestWaitOfAdmitted = 2 * time.Second, 5 * time.Second
	// lookEvery is how often a waiting request looks for others that have stalled.
	lookEvery = 100 * time.Millisecond
	// standstill is how long none of a caller's requests must have ended, for its line to count as stuck.
	standstill = 250 * time.Millisecond
)

// need is what a reservation asks for.
type need struct {
	r      *Reservation
	what   resource
	amount int64
	// onlyExpected asks whether the amount would fit, and takes nothing.
	onlyExpected bool
}

// isAdmitted reports whether refusing the request would waste what it has cost so far.
func (n need) isAdmitted() bool { return n.what == memory && n.r.held[memory] > SmallBytes }

// acquire meets a need, or refuses it. It lets go of b.mu while it waits.
func (b *Budget) acquire(n need) error {
	if b.sheds(n) || !b.grant(n) && !b.await(n) {
		if n.what == memory || n.what == kept {
			b.counts.Refusals++
		}
		n.r.wasRefused = true
		return errFull[n.what]
	}
	return nil
}

// sheds reports whether a new request is refused at once, because its caller already
// wants more than its share. What room there is then goes to those that were admitted.
func (b *Budget) sheds(n need) bool {
	a := n.r.account
	q := &a.queues[n.what]
	if len(q.waiters) == 0 || n.isAdmitted() || b.withinShare(a, n.what, q.amount+n.amount) {
		return false
	}
	switch n.what {
	case open, running:
		// A refusal costs nearly as much as a small request, so a line that moves is cheaper.
		// But in one that is stuck, the requests would only hold connections.
		return b.now()-a.finished > standstill || q.amount >= b.usual(open)
	case memory:
		return n.r.held[memory]+n.amount > SmallBytes || b.shortfall(n.r, memory, n.amount) > 0
	default:
		return true
	}
}

func (b *Budget) grant(n need) bool {
	fits, outside := b.fits(n.r, n.what, n.amount)
	if fits && !n.onlyExpected {
		b.add(n.r, n.what, n.amount)
		if outside {
			b.outside = n.r
		}
	}
	return fits
}

// await reports whether a need was met in time.
func (b *Budget) await(n need) bool {
	b.endTurn(n.r) // Those that can give room back may need the processor.
	line, q, patience := &b.lines[n.what], &n.r.account.queues[n.what], longestWait
	if n.isAdmitted() {
		patience = longestWaitOfAdmitted
	}
	w := line.join(q, n, n.r.opened)
	look := time.NewTicker(lookEvery)
	n.r.waits++
	defer func() {
		look.Stop()
		n.r.waits--
		b.progress(n.r)
	}()
	for began := b.now(); !w.served; {
		waited := b.now() - began
		if n.what == memory && waited >= patience {
			b.vainWait = max(b.vainWait, began)
		}
		if waited >= patience || waited >= lookEvery && b.isStuck(n.what) || n.r.pause.isCut {
			line.leave(q, w)
			b.serve(n.what) // The one behind it may need less.
			return false
		}
		if w == q.waiters[0] {
			b.cutFor(n, q.amount)
		}
		b.mu.Unlock()
		select {
		case <-w.wake:
		case <-look.C:
		}
		b.mu.Lock()
	}
	return true
}

// isStuck reports whether no large request has ended since one began to wait in vain. That is
// usual while Kafka is away. Others then wait only long enough for stalled requests to be cut.
func (b *Budget) isStuck(what resource) bool { return what == memory && b.vainWait > b.largeEnded }

// takeBack frees what a reservation gives, and hands it to those that wait.
func (b *Budget) takeBack(r *Reservation, given amounts) {
	if given[open]+given[running] > 0 {
		if r.account.finished = b.now(); r.held[memory] > SmallBytes && !r.wasRefused {
			b.largeEnded = r.account.finished
		}
	}
	for what, amount := range given {
		b.add(r, resource(what), -amount)
	}
	for what := range resources {
		b.serve(what)
	}
}

func (b *Budget) serve(what resource) {
	b.lines[what].serve(
		func(n need) bool { fits, _ := b.fits(n.r, what, n.amount); return fits },
		func(x, y need) int { return cmp.Compare(x.r.account.held[what], y.r.account.held[what]) },
		func(n need) { b.grant(n) },
	)
}

// line is the queues that have requests waiting for one resource.
type line []*queue

// queue is some of one caller's waiting requests, in the order in which they are served.
type queue struct {
	waiters []*waiter
	amount  int64 // what they need together
}

type waiter struct {
	need
	rank   time.Duration
	served bool
	wake   chan struct{} // closed when it is served
}

// join puts a need behind those in the queue that have no higher rank.
func (l *line) join(q *queue, n need, rank time.Duration) *waiter {
	if len(q.waiters) == 0 {
		*l = append(*l, q)
	}
	w := &waiter{need: n, rank: rank, wake: make(chan struct{})}
	at, _ := slices.BinarySearchFunc(q.waiters, rank+1, func(w *waiter, rank time.Duration) int { return cmp.Compare(w.rank, rank) })
	q.waiters, q.amount = slices.Insert(q.waiters, at, w), q.amount+n.amount
	return w
}

func (l *line) leave(q *queue, w *waiter) {
	at := slices.Index(q.waiters, w)
	if q.waiters, q.amount = slices.Delete(q.waiters, at, at+1), q.amount-w.amount; len(q.waiters) == 0 {
		*l = slices.DeleteFunc(*l, func(other *queue) bool { return other == q })
	}
}

// serve looks at the head of each queue. It grants the first in order of those that fit, until none fits.
func (l *line) serve(fits func(need) bool, order func(x, y need) int, grant func(need)) {
	for {
		var first *queue
		for _, q := range *l {
			if head := q.waiters[0].need; (first == nil || order(head, first.waiters[0].need) < 0) && fits(head) {
				first = q
			}
		}
		if first == nil {
			return
		}
		w := first.waiters[0]
		l.leave(first, w)
		grant(w.need)
		w.served = true
		close(w.wake)
	}
}
