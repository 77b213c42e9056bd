package inflight

import (
	"cmp"
	"slices"
	"time"
)

const (
	// How long a request waits for room. It waits longer if it holds much, and so has cost much, or if
	// its line moves fast enough to serve it in that time.
	usualWait, longestWait = 2 * time.Second, 5 * time.Second
	// lookEvery is how often the lines are looked after.
	lookEvery = 100 * time.Millisecond
	// standstill is how long none of a caller's requests must have ended, for its line to count as stuck.
	standstill = 250 * time.Millisecond
	// shedsASecond bounds the requests that are refused at once from lines that move. A refusal costs
	// nearly as much as a small request, and its caller may send the next at once. Waiting costs less.
	shedsASecond = 200
)

// need is what a reservation asks for.
type need struct {
	r      *Reservation
	what   resource
	amount int64
	// onlyExpected asks whether the amount would fit. It is taken only after a wait.
	onlyExpected bool
	// credit is the part of the amount that the request does not use yet.
	credit int64
}

// isAdmitted reports whether refusing the request would waste what it has cost so far.
func (n need) isAdmitted() bool {
	return n.what == scratch || n.what == memory && n.r.held[memory] > SmallBytes
}

// inLine returns what a need becomes when it joins a queue. Behind others, a large request asks for all the
// memory that it is likely to need. Otherwise the room would be spread over many requests that all wait again.
func (n need) inLine(q *queue) need {
	if n.onlyExpected {
		n.credit, n.onlyExpected = n.amount, false
	}
	if total := n.r.held[memory] + n.amount; n.what == memory && total > SmallBytes && len(q.waiters) > 0 && !n.r.isStream() {
		more := max(n.r.account.usualPeak-total, 0)
		n.amount, n.credit = n.amount+more, n.credit+more
	}
	return n
}

// acquire meets a need, or refuses it. It lets go of b.mu while it waits.
func (b *Budget) acquire(n need) error {
	if n.what == memory {
		prepaid := min(n.r.credit, n.amount)
		if n.amount -= prepaid; !n.onlyExpected {
			n.r.credit -= prepaid
		}
		if n.amount == 0 {
			n.r.notePeak()
			return nil
		}
	}
	surplus := b.isSurplus(n)
	if !surplus && b.grant(n) || b.mayWait(n, surplus) && b.await(n) {
		n.r.notePeak()
		return nil
	}
	n.r.wasRefused = true
	if n.what == memory || n.what == kept {
		b.counts.Refusals++
	}
	return errFull[n.what]
}

// isSurplus reports whether a new request must not pass those that wait, because its caller
// already wants more than its share. What room there is then goes to those that were admitted.
func (b *Budget) isSurplus(n need) bool {
	q := &n.r.account.queues[n.what]
	if len(q.waiters) == 0 || n.isAdmitted() || b.withinShare(n.r.account, n.what, q.amount+n.amount) {
		return false
	}
	if n.what == memory && n.blocksOthers() { // It can wait only once its body is read, so a burst needs room for its bodies.
		return q.holding > b.usual(memory)/4
	}
	return n.what != memory || n.r.held[memory]+n.amount > SmallBytes || b.shortfall(n.r, memory, n.amount) > 0
}

// mayWait reports whether a request that cannot go on joins a line. If not, it is refused at once.
func (b *Budget) mayWait(n need, surplus bool) bool {
	switch a, q := n.r.account, &n.r.account.queues[n.what]; {
	case n.blocksOthers() && surplus:
		return false
	case n.blocksOthers():
		b.cutFor(n, n.amount)
		return b.leaving[n.what] > 0
	case !surplus:
		return true
	case b.now()-a.finished > standstill, int64(len(q.waiters)) >= b.usual(open):
		return false // In a line that is stuck or full, it would only hold a connection.
	case q.serves(len(q.waiters), q.waiters[0], b.now(), longestWait):
		return true // A refusal would only add to the work, since its caller would come back.
	}
	return !b.shedding.Allow()
}

// blocksOthers reports whether the request's wait could hold up others on its connection. In HTTP/2, bytes
// that are not read use up the whole connection's window. Such a request waits only for others to be cut short.
func (n need) blocksOthers() bool { return n.what == open || n.r.pause.awaited == SharedBody }

func (b *Budget) grant(n need) bool {
	fits, outside := b.fits(n.r, n.what, n.amount)
	if fits && !n.onlyExpected {
		b.add(n.r, n.what, n.amount)
		n.r.credit += n.credit
		if outside {
			b.outside = n.r
		}
	}
	return fits
}

// await reports whether a need was met in time.
func (b *Budget) await(n need) bool {
	b.endTurn(n.r) // Those that can give room back may need the processor.
	q := &n.r.account.queues[n.what]
	w := b.lines[n.what].join(q, n.inLine(q), n.r.opened)
	w.since = b.now()
	n.r.waits++
	if w == q.waiters[0] {
		b.cutFor(w.need, q.amount)
		b.serve(n.what)
	}
	if !b.isLooking {
		b.isLooking = true
		time.AfterFunc(lookEvery, b.look)
	}
	b.mu.Unlock()
	<-w.wake
	b.mu.Lock()
	n.r.waits--
	b.progress(n.r)
	return w.served
}

// look ends the waits that have lasted too long, and makes room for the others. It runs for as long as any request waits.
func (b *Budget) look() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isLooking = false
	for what := range resources {
		for _, q := range slices.Clone(b.lines[what]) {
			ahead := 0
			for _, w := range slices.Clone(q.waiters) {
				if !b.mustGiveUp(q, w, ahead) {
					ahead++
					continue
				}
				b.lines[what].leave(q, w)
				close(w.wake)
			}
			if len(q.waiters) > 0 {
				b.cutFor(q.waiters[0].need, q.amount)
			}
		}
		b.serve(what) // Those that are first now may need less.
		b.isLooking = b.isLooking || len(b.lines[what]) > 0
	}
	if b.isLooking {
		time.AfterFunc(lookEvery, b.look)
	}
}

func (b *Budget) mustGiveUp(q *queue, w *waiter, ahead int) bool {
	now := b.now()
	waited, patience := now-w.since, usualWait
	if w.isAdmitted() || q.serves(ahead, w, now, longestWait-waited) {
		patience = longestWait
	}
	if w.what == memory && waited >= patience {
		b.timedOutSince = max(b.timedOutSince, w.since)
	}
	return waited >= patience || waited >= lookEvery && (b.isStuck(w.what) || w.blocksOthers()) || w.r.pause.cut != nil
}

// isStuck reports whether a wait for memory has timed out, and no large request has ended since it began.
// That is usual while Kafka is away. Others then wait only long enough for stalled requests to be cut.
func (b *Budget) isStuck(what resource) bool { return what == memory && b.timedOutSince > b.largeEnded }

// takeBack frees what a reservation gives, and hands it to those that wait.
func (b *Budget) takeBack(r *Reservation, given amounts) {
	if given[open]+given[running] > 0 {
		b.noteEnd(r, r.held[memory])
	}
	for what, amount := range given {
		b.add(r, resource(what), -amount)
	}
	for what := range resources {
		b.serve(what)
	}
}

// noteEnd is called when a request that has held so much memory ends. That shows that the lines move.
func (b *Budget) noteEnd(r *Reservation, bytes int64) {
	if r.wasRefused {
		return
	}
	if r.account.finished = b.now(); bytes > SmallBytes {
		b.largeEnded = r.account.finished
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
	// What they need together, and the memory that they held when they joined.
	amount, holding int64
	// served counts all the requests that it has ever served.
	served int
}

type waiter struct {
	need
	rank, since  time.Duration
	holding      int64
	servedBefore int // the queue's count when this one joined
	served       bool
	wake         chan struct{} // closed when its wait is over
}

// serves reports whether a request with so many ahead of it would be served within some time,
// if the queue keeps the pace that it has had since a waiter joined.
func (q *queue) serves(ahead int, pacedBy *waiter, now, within time.Duration) bool {
	return (now-pacedBy.since)*time.Duration(ahead+1) < within*time.Duration(q.served-pacedBy.servedBefore)
}

// join puts a need behind those in the queue that have no higher rank.
func (l *line) join(q *queue, n need, rank time.Duration) *waiter {
	if len(q.waiters) == 0 {
		*l = append(*l, q)
	}
	w := &waiter{need: n, rank: rank, holding: n.r.held[memory], servedBefore: q.served, wake: make(chan struct{})}
	at, _ := slices.BinarySearchFunc(q.waiters, rank+1, func(w *waiter, rank time.Duration) int { return cmp.Compare(w.rank, rank) })
	q.waiters, q.amount, q.holding = slices.Insert(q.waiters, at, w), q.amount+n.amount, q.holding+w.holding
	return w
}

func (l *line) leave(q *queue, w *waiter) {
	at := slices.Index(q.waiters, w)
	q.waiters, q.amount, q.holding = slices.Delete(q.waiters, at, at+1), q.amount-w.amount, q.holding-w.holding
	if len(q.waiters) == 0 {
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
		if l.leave(first, w); len(first.waiters) > 0 { // Among equals, the queue that was served goes last.
			*l = append(slices.DeleteFunc(*l, func(q *queue) bool { return q == first }), first)
		}
		grant(w.need)
		first.served++
		w.served = true
		close(w.wake)
	}
}
