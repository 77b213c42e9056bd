package inflight

import (
	"cmp"
	"time"
)

// Reservation is what one request holds. It is made to be embedded, so that it costs
// no allocation, and is safe for concurrent use once it is open.
//
// The methods that return an error block while they wait for room, for a few seconds at most.
// The error is a problem.Overloaded, and leaves the reservation as it was.
type Reservation struct {
	budget        *Budget
	account       *account
	opened        time.Duration
	held, leaving amounts
	// credit is the part of its memory that was set aside after a wait, and is not yet in use.
	credit int64
	// peak is the most memory that it has had in use.
	peak int64
	// waits counts the lines that the request waits in.
	waits      int
	wasRefused bool
	isApart    bool
	pause      pause
	turn       turn
}

// Open readies a new or released reservation for a caller's request. Call Release even after an error.
func (r *Reservation) Open(b *Budget, caller string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.begin(b, caller)
	return b.acquire(need{r: r, what: open, amount: 1})
}

// OpenApart is Open for a Kafka client's request. Those have connections of their own,
// so however long they wait for a broker, they take no place from an HTTP request.
func (r *Reservation) OpenApart(b *Budget, caller string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.begin(b, caller)
	r.isApart = true
}

func (r *Reservation) begin(b *Budget, caller string) {
	a := b.accounts[caller]
	if a == nil {
		a = &account{caller: caller, finished: b.now()}
		b.accounts[caller] = a
	}
	a.reservations++
	*r = Reservation{budget: b, account: a, opened: b.now()}
	b.noteActive(a, r.opened)
}

func (r *Reservation) acquire(n need) error {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	n.r = r
	return r.budget.acquire(n)
}

// Expect lets a request go on once there is room for this many more bytes. Unless it had
// to wait, it sets nothing aside, since the bytes may never come.
func (r *Reservation) Expect(bytes int) error {
	return r.acquire(need{what: memory, amount: int64(bytes), onlyExpected: true})
}

// Take adds memory to the reservation.
func (r *Reservation) Take(bytes int) error {
	return r.acquire(need{what: memory, amount: int64(bytes)})
}

// Keep is Take for what a stream holds until its release.
func (r *Reservation) Keep(bytes int) error {
	if err := r.acquire(need{what: kept, amount: int64(bytes)}); err != nil {
		return err
	}
	err := r.Take(bytes)
	if err != nil {
		r.give(amounts{kept: int64(bytes)})
	}
	return err
}

// Give returns memory that was taken.
func (r *Reservation) Give(bytes int) { r.give(amounts{memory: int64(bytes)}) }

func (r *Reservation) isStream() bool { return r.held[kept] > 0 }

// Borrow reserves what the check of one large record needs for a moment, until Repay.
func (r *Reservation) Borrow(bytes int) error {
	return r.acquire(need{what: scratch, amount: min(int64(bytes), r.budget.usual(scratch))})
}

// Repay returns what Borrow reserved.
func (r *Reservation) Repay() {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.takeBack(r, amounts{scratch: r.held[scratch]})
}

// Run counts the request among those that check or write records, until Stop.
func (r *Reservation) Run() error { return r.acquire(need{what: running, amount: 1}) }

// Stop ends what Run began, if anything, and returns the memory that the work took.
func (r *Reservation) Stop(bytes int) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.isStream() { // Its next records are new work, and must not go before that of every younger request.
		r.opened, r.turn.worked = b.now(), 0
	}
	unused := r.credit
	r.credit = 0
	b.takeBack(r, amounts{running: r.held[running], memory: int64(bytes) + unused})
}

func (r *Reservation) give(given amounts) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.takeBack(r, given)
}

func (r *Reservation) notePeak() { r.peak = max(r.peak, r.held[memory]-r.credit) }

// Release returns all that the reservation holds. It must not be paused.
func (r *Reservation) Release() {
	b, a := r.budget, r.account
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endTurn(r)
	if b.outside == r {
		b.outside = nil
	}
	if r.peak > SmallBytes && !r.wasRefused {
		a.usualPeak = (cmp.Or(a.usualPeak, r.peak) + r.peak) / 2
	}
	if a.reservations--; a.reservations == 0 {
		delete(b.accounts, a.caller)
	}
	if r.isApart {
		b.noteEnd(r, r.peak)
	}
	b.setLeaving(r, amounts{})
	b.takeBack(r, r.held)
}
