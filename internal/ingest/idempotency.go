package ingest

import (
	"container/list"
	"context"
	"sync"
	"time"
	"unsafe"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
)

// idempotencyWindow remembers the answers to recent requests that had a key.
// It lives in this replica's memory alone: a restart forgets it, and if it
// is full, the oldest answers are dropped early.
type idempotencyWindow struct {
	bounds config.Idempotency

	mu       sync.Mutex
	attempts map[digest]*attempt
	finished list.List // of *attempt, oldest first
	bytes    int
}

// attempt is the latest try at one request. Its answer is set before done closes.
type attempt struct {
	key, request digest
	done         chan struct{}
	results      []Result
	packed       *packedResults // if it is set, results is nil
	err          error

	expires time.Time
	bytes   int
	element *list.Element // nil until it has finished
}

func newIdempotencyWindow(bounds config.Idempotency) *idempotencyWindow {
	return &idempotencyWindow{bounds: bounds, attempts: map[digest]*attempt{}}
}

// once runs try unless the request has a final answer already. If an earlier
// attempt left records surely unwritten, try gets that attempt's results.
func (w *idempotencyWindow) once(ctx context.Context, request *Request, try func(earlier []Result) ([]Result, error)) ([]Result, error) {
	next := &attempt{key: keyDigest(request), request: requestDigest(request), done: make(chan struct{})}
	previous, begun := w.begin(next)
	switch {
	case begun:
		assignIDs(request, next.key, next.request)
		return w.run(next, previous, try)
	case previous.request != next.request:
		return nil, problem.IdempotencyConflict.New("this Idempotency-Key was used for a different request; use a new key for each")
	}
	select {
	case <-previous.done:
		if previous.packed != nil {
			return previous.packed.unpack(), previous.err
		}
		return previous.results, previous.err
	case <-ctx.Done():
		return nil, problem.Overloaded.New("the first request with this Idempotency-Key is still in progress")
	}
}

// begin makes next the key's attempt, unless the one there is still running,
// is final, or is of another request.
func (w *idempotencyWindow) begin(next *attempt) (previous *attempt, begun bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.evict(time.Now())
	previous = w.attempts[next.key]
	if previous != nil {
		if previous.element == nil || previous.final() || previous.request != next.request {
			return previous, false
		}
		w.remove(previous)
	}
	w.attempts[next.key] = next
	return previous, true
}

func (w *idempotencyWindow) run(current, previous *attempt, try func([]Result) ([]Result, error)) ([]Result, error) {
	if previous != nil {
		current.results = previous.results
	}
	// If try panics, nobody knows what it wrote, so this answer stands.
	current.err = problem.Internal.New("the first request with this Idempotency-Key failed inside the gateway")
	defer w.finish(current)
	current.results, current.err = try(current.results)
	return current.results, current.err
}

func (w *idempotencyWindow) finish(a *attempt) {
	if a.err == nil {
		if a.packed = pack(a.results); a.packed != nil {
			a.results = nil
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer close(a.done)
	// A refusal for overload or quota is not kept. A flood of them would push real answers out of the window.
	if a.results == nil && TurnedAway(a.err) {
		delete(w.attempts, a.key)
		return
	}
	now := time.Now()
	a.expires, a.bytes, a.element = now.Add(w.bounds.Window), attemptBytes(a), w.finished.PushBack(a)
	w.bytes += a.bytes
	w.evict(now)
}

func (w *idempotencyWindow) evict(now time.Time) {
	for w.finished.Len() > 0 {
		oldest := w.finished.Front().Value.(*attempt)
		// The newest answer stays even if it alone is over the bound.
		if now.Before(oldest.expires) && (w.bytes <= w.bounds.MemoryBytes || w.finished.Len() == 1) {
			return
		}
		w.remove(oldest)
	}
}

func (w *idempotencyWindow) remove(a *attempt) {
	w.finished.Remove(a.element)
	w.bytes -= a.bytes
	delete(w.attempts, a.key)
}

// final reports whether another attempt could do no more than this one did.
func (a *attempt) final() bool {
	if a.err == nil || problem.Is(a.err, problem.Internal) {
		return true
	}
	if problem.Is(a.err, problem.HaltUnconfirmed) || TurnedAway(a.err) {
		return false
	}
	for i := range a.results {
		if a.results[i].Status == Failed {
			return false
		}
	}
	return a.results != nil
}

func attemptBytes(a *attempt) int {
	const bookkeeping = 400 // the attempt, its channel, and its places in the map and list
	size := bookkeeping + len(a.results)*int(unsafe.Sizeof(Result{}))
	if a.packed != nil {
		size += int(unsafe.Sizeof(*a.packed)) + cap(a.packed.numbers)
	}
	for i := range a.results {
		result := &a.results[i]
		for j := range result.Violations {
			size += contract.ViolationBytes(&result.Violations[j])
		}
		for j := range result.Warnings {
			size += contract.ViolationBytes(&result.Warnings[j])
		}
		if result.Err != nil {
			size += len(result.Err.Error())
		}
	}
	return size
}
