// Package inflight bounds the memory that requests in progress hold. A request
// takes from the budget as it grows, and is refused, never kept waiting, when
// there is no room.
//
// Two rules keep that fair. The last quarter of the budget is for small
// requests. And one large request at a time may stand outside the budget, where
// only the limits on a single request bound it: so large ones cannot all refuse
// each other half way, and none is too large ever to pass. Streams, which may
// never end, can keep only about half of the budget between them.
package inflight

import (
	"sync"
	"sync/atomic"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// SmallBytes is the most that a request may hold and count as small.
const SmallBytes = 64 << 10

var errFull = problem.Overloaded.New("the requests in progress hold all the memory that limits.in_flight_bytes allows")

// Budget is one gateway's. It is safe for concurrent use.
type Budget struct {
	config *config.Live
	// shared is what reservations hold within the budget, and outside what one holds beyond it.
	shared, outside atomic.Int64
	outsideTaken    atomic.Bool
	refusals        atomic.Int64
	// kept is the part of all that which reservations hold until their release.
	kept atomic.Int64
}

// New returns a budget of limits.in_flight_bytes, as that is at each moment.
func New(settings *config.Live) *Budget { return &Budget{config: settings} }

// Held returns the bytes that all reservations hold.
func (b *Budget) Held() int64 { return b.shared.Load() + b.outside.Load() }

// Refusals returns how often there has been no room.
func (b *Budget) Refusals() int64 { return b.refusals.Load() }

// ceiling is how full the budget may get through a reservation of this size.
func (b *Budget) ceiling(size int64) int64 {
	limit := int64(b.config.Now().Limits.InFlightBytes)
	if size > SmallBytes {
		return limit - limit/4
	}
	return limit
}

// isLarge keeps middling requests, which soon find room, from crowding out those that would not.
func (b *Budget) isLarge(size int64) bool {
	return size > max(SmallBytes, int64(b.config.Now().Limits.InFlightBytes)/128)
}

// share adds bytes for a reservation that will then have the given size, if they fit.
func (b *Budget) share(bytes, size int64) bool {
	for ceiling := b.ceiling(size); ; {
		before := b.shared.Load()
		if before+bytes > ceiling {
			return false
		}
		if b.shared.CompareAndSwap(before, before+bytes) {
			return true
		}
	}
}

// Reservation is what one request holds. It is made to be embedded, so that it costs
// no allocation, and is safe for concurrent use once it is open.
type Reservation struct {
	budget *Budget

	mu                   sync.Mutex
	held, kept, expected int64
	outside              bool
}

// Open readies a new or released reservation.
func (r *Reservation) Open(budget *Budget) { r.budget = budget }

// Expect refuses a request that would find no room for this many bytes as things
// stand. It sets nothing aside, since the bytes may never come.
func (r *Reservation) Expect(bytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	b, size := r.budget, int64(bytes)
	r.expected = size
	if b.shared.Load()+size <= b.ceiling(size) || b.isLarge(size) && !b.outsideTaken.Load() {
		return nil
	}
	b.refusals.Add(1)
	return errFull
}

// Take adds to the reservation. Its error is a problem.Overloaded, and leaves the reservation as it was.
func (r *Reservation) Take(bytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.take(int64(bytes))
}

func (r *Reservation) take(more int64) error {
	b, size := r.budget, r.held+more
	switch {
	case r.outside:
		b.outside.Add(more)
	case b.share(more, size):
	case b.isLarge(max(size, r.expected)) && b.outsideTaken.CompareAndSwap(false, true):
		r.outside = true
		b.outside.Add(size)
		b.shared.Add(-r.held)
	default:
		b.refusals.Add(1)
		return errFull
	}
	r.held = size
	return nil
}

// Keep is Take for what a stream holds until its release. It is refused once other
// reservations keep half of the budget, or idle streams could shut out all but small requests.
func (r *Reservation) Keep(bytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	b, more := r.budget, int64(bytes)
	err := errFull
	if others := b.kept.Add(more) - more - r.kept; others < int64(b.config.Now().Limits.InFlightBytes)/2 {
		err = r.take(more)
	} else {
		b.refusals.Add(1)
	}
	if err != nil {
		b.kept.Add(-more)
		return err
	}
	r.kept += more
	return nil
}

// Give returns bytes that were taken.
func (r *Reservation) Give(bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.give(int64(bytes))
	// A stream must not keep the place outside for as long as it lasts.
	if r.outside && r.expected == 0 && r.budget.share(r.held, r.held) {
		r.budget.outside.Add(-r.held)
		r.stepInside()
	}
}

// Release returns all that the reservation holds.
func (r *Reservation) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.give(r.held)
	if r.kept > 0 {
		r.budget.kept.Add(-r.kept)
		r.kept = 0
	}
	if r.expected = 0; r.outside {
		r.stepInside()
	}
}

func (r *Reservation) give(bytes int64) {
	if r.held -= bytes; r.outside {
		r.budget.outside.Add(-bytes)
	} else if bytes != 0 {
		r.budget.shared.Add(-bytes)
	}
}

func (r *Reservation) stepInside() {
	r.outside = false
	r.budget.outsideTaken.Store(false)
}
