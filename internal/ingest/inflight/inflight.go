// Package inflight shares out what requests in progress hold: memory, places among
// limits.connections, and turns at the processor. Each request has a Reservation,
// which grows as the request does. While there is room, nothing here is felt.
// When there is none, these rules apply:
//
//   - A request waits for room in a line (line.go). The caller that holds least is served
//     first, and of one caller's requests the oldest. So what was admitted is finished.
//   - A caller that is over its share, and has requests waiting, gets no new ones
//     admitted. They wait if their line will serve them in time, and are otherwise
//     refused before they have cost anything.
//   - A request that waits for someone outside the gateway can be cut short, if it has
//     stalled or if its caller holds more than the one who needs room (cut.go).
//   - One request at a time may stand outside the memory budget, where only the limits on a
//     single request bound it. So requests cannot all wait for each other, and none is too
//     large ever to pass.
//
// Turns at the processor have their own rules, in turns.go.
package inflight

import (
	"container/list"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// SmallBytes is the most that a request may hold and count as small.
const SmallBytes = 64 << 10

// resource is something that requests share.
type resource int

const (
	memory resource = iota
	// kept is the part of the memory that streams hold until they end.
	kept
	// open counts reservations. The limit on connections does not bound them, because one
	// HTTP/2 connection carries many requests.
	open
	// running counts the requests that are checking or writing records.
	running
	// scratch is the memory that checks of large records need for a moment. It has a budget of its own.
	scratch
	resources
)

type amounts [resources]int64

var errFull = [resources]error{
	memory:  problem.Overloaded.New("the requests in progress hold all the memory that limits.in_flight_bytes allows"),
	kept:    problem.Overloaded.New("the open streams hold all the memory that limits.in_flight_bytes allows them"),
	open:    problem.Overloaded.New("more requests are open at once than limits.connections allows"),
	running: problem.Overloaded.New("as many requests are in progress as limits.connections allows"),
	scratch: problem.Overloaded.New("too many large records are waiting to be checked"),
}

// Budget is one gateway's. It is safe for concurrent use.
type Budget struct {
	config  *config.Live
	started time.Time

	// mu guards what follows, and every account and reservation. It is never held while waiting.
	mu        sync.Mutex
	held      amounts
	leaving   amounts             // what the requests that were cut short still hold
	accounts  map[string]*account // of the callers that have a reservation
	outside   *Reservation        // the one whose memory does not count against the budget, or nil
	lines     [resources]line
	paused    list.List // of *Reservation, the one that has made no progress for longest first
	isLooking bool      // whether look is due to run
	shedding  *rate.Limiter
	turns     turns
	counts    Counts
	// timedOutSince is the start of the latest wait for memory that timed out.
	timedOutSince time.Duration
	// largeEnded is when a large request last ended without a refusal.
	largeEnded time.Duration
	// lastCaller was the latest to be active, at lastActive. Any other was last active at otherActive, or never if that is zero.
	lastCaller              string
	lastActive, otherActive time.Duration
}

// account is what one caller holds and waits for.
type account struct {
	caller        string
	reservations  int
	held, leaving amounts
	queues        [resources]queue
	// finished is when one of its requests last ended.
	finished time.Duration
	// usualPeak is how much memory its latest large requests needed.
	usualPeak int64
	turns     callerTurns
}

// Counts are a budget's figures, for metrics.
type Counts struct {
	// Held is the bytes that all reservations hold now.
	Held int64
	// Refusals counts the requests that found no memory, and Cuts those that were cut short to make room.
	Refusals, Cuts int64
}

// New returns a budget that follows the limits in force.
func New(settings *config.Live) *Budget {
	return &Budget{
		config: settings, started: time.Now(), accounts: map[string]*account{},
		shedding: rate.NewLimiter(shedsASecond, shedsASecond/10), turns: turns{cpus: runtime.GOMAXPROCS(0)},
	}
}

// now is always positive, so that zero can mean never.
func (b *Budget) now() time.Duration { return time.Since(b.started) + 1 }

// Counts returns the budget's figures.
func (b *Budget) Counts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	counts := b.counts
	counts.Held = b.held[memory]
	return counts
}

// HasRoomToSpare reports whether a third of the memory, and of the places for running requests, is free.
func (b *Budget) HasRoomToSpare() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held[memory] < b.usual(memory)*2/3 && b.held[running] < b.usual(running)*2/3
}

// HasRequests reports whether a request has begun, or had a turn, in the last moments.
func (b *Budget) HasRequests() bool {
	const lately = 100 * time.Millisecond
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lastActive != 0 && b.now()-b.lastActive < lately
}

// IsCrowdedOut reports whether many requests are open, and this caller has fewer than others.
func (b *Budget) IsCrowdedOut(caller string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	a := b.accounts[caller]
	return b.held[open] >= b.usual(open)/4 && (a == nil || b.hasFewOpen(a))
}

func (b *Budget) hasFewOpen(a *account) bool {
	return a.held[open] < b.held[open]/int64(len(b.accounts))
}

func (b *Budget) noteActive(a *account, now time.Duration) {
	if a.caller != b.lastCaller {
		b.lastCaller, b.otherActive = a.caller, b.lastActive
	}
	b.lastActive = now
}

// isAlone reports whether no other caller has been active lately.
func (b *Budget) isAlone(a *account) bool {
	const lately = 2 * time.Second
	other := b.otherActive
	if a.caller != b.lastCaller {
		other = b.lastActive
	}
	return other == 0 || b.now()-other > lately
}

// usual is how much of a resource is there for any request, whoever sends it.
func (b *Budget) usual(what resource) int64 {
	limits := &b.config.Now().Limits
	switch what {
	case memory: // The rest is for small requests.
		return int64(limits.InFlightBytes - limits.InFlightBytes/4)
	case kept: // Idle streams could otherwise shut out all but small requests.
		return int64(limits.InFlightBytes / 2)
	case running: // The rest is for health checks and operators, who must not wait behind Kafka.
		return int64(limits.Connections - limits.Connections/4)
	case scratch:
		return int64(limits.InFlightBytes)
	default:
		return int64(limits.Connections)
	}
}

// withinShare reports whether a caller would hold no more than an equal part of a resource.
func (b *Budget) withinShare(a *account, what resource, more int64) bool {
	return a.held[what]+more <= b.usual(what)/int64(len(b.accounts))
}

// shortfall returns how much is missing for a reservation to have more. It is not positive if there is room.
func (b *Budget) shortfall(r *Reservation, what resource, more int64) int64 {
	held, ceiling := b.held[what]+more, b.usual(what)
	switch what {
	case scratch: // A record that needs all of it must not wait for ever for smaller ones.
		if b.held[scratch] <= ceiling/6 {
			return 0
		}
	case kept: // Only other streams count, so that a lone one is never refused.
		return b.held[kept] - r.held[kept] + 1 - ceiling
	case memory:
		held -= b.outsideBytes()
		if r.held[memory]+more <= SmallBytes {
			return held - int64(b.config.Now().Limits.InFlightBytes)
		}
	}
	// There is some more for callers that hold little, so that they need not wait for one that holds much.
	if b.withinShare(r.account, what, more) {
		ceiling += ceiling / 6
	}
	return held - ceiling
}

func (b *Budget) outsideBytes() int64 {
	if b.outside == nil {
		return 0
	}
	return b.outside.held[memory]
}

// fits reports whether a reservation may have more now, and whether it must stand outside for that.
func (b *Budget) fits(r *Reservation, what resource, more int64) (fits, outside bool) {
	if what == memory && r == b.outside || b.shortfall(r, what, more) <= 0 {
		return true, false
	}
	if what != memory || r.held[memory]+more <= SmallBytes {
		return false, false
	}
	// It changes places with the one that stands outside, unless that would overfill the budget.
	outside = r.held[memory] >= b.outsideBytes() || b.held[memory]-r.held[memory] <= b.usual(memory)
	return outside, outside
}

func (b *Budget) add(r *Reservation, what resource, amount int64) {
	r.held[what] += amount
	r.account.held[what] += amount
	b.held[what] += amount
}
