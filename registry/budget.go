package registry

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// lane says how much of the budget a request may use, and whether it waits for it.
type lane int

const (
	// laneNeeded is for something that is known to exist and that a caller
	// waits for. It may use the whole budget.
	laneNeeded lane = iota
	// laneGuess is for a name, number, id or text that a caller may have made
	// up. It may use a quarter.
	laneGuess
	// lanePlentifulGuess is laneGuess for a caller that has another way to its answer.
	// It is refused while guesses are scarce, and so never queues for one.
	lanePlentifulGuess
	// laneSpare is for what the caller can do without. It never waits, and
	// leaves half of a burst to the others.
	laneSpare
	// laneRefresh may use half, and is never refused. The refresher limits its own
	// rate, and what it spends delays the other lanes.
	laneRefresh
	// lanePaid is for a request that has already been taken from the budget.
	lanePaid
)

const (
	burstSeconds = 2
	// longestQueue is how long a request waits for its turn before it is refused.
	longestQueue = 3 * time.Second
)

var (
	errBudgetSpent   = unavailable("the gateway's budget of requests to it is spent")
	errGuessesScarce = unavailable("too many unknown names are asked for")
)

// budget shares a rate of requests between the lanes, so that none starves.
type budget struct {
	total, guesses, refreshes *rate.Limiter
	// spareQueue is held by the request that gets the next spare turn.
	spareQueue *semaphore.Weighted
}

func newBudget(perSecond float64) *budget {
	// The floor lets a schema and its references load under any budget.
	burst := int(min(max(perSecond*burstSeconds, 8), 1e9))
	return &budget{
		total:      rate.NewLimiter(rate.Limit(perSecond), burst),
		guesses:    rate.NewLimiter(rate.Limit(perSecond/4), burst/2),
		refreshes:  rate.NewLimiter(rate.Limit(perSecond/2), max(burst/20, 1)),
		spareQueue: semaphore.NewWeighted(1),
	}
}

// spend takes one request from the budget, waiting no longer than patience.
func (b *budget) spend(ctx context.Context, l lane, patience time.Duration) error {
	switch l {
	case lanePaid:
		return nil
	case laneRefresh:
		b.total.Reserve()
		return nil
	case laneSpare:
		if b.total.Tokens() < float64(b.total.Burst())/2 || !b.total.Allow() {
			return errBudgetSpent
		}
		return nil
	case lanePlentifulGuess:
		if b.guessesScarce() || !b.guesses.Allow() {
			return errGuessesScarce
		}
	}
	// Wait refuses at once if the turn would come after the deadline.
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if l == laneGuess && b.guesses.Wait(ctx) != nil || b.total.Wait(ctx) != nil {
		return errBudgetSpent
	}
	return nil
}

// awaitSpare takes one request from the budget once no lane wants it. Callers
// are served in the order in which they came. They leave more of a burst than
// laneSpare does, so that a long queue does not starve that lane.
func (b *budget) awaitSpare(ctx context.Context) error {
	if err := b.spareQueue.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.spareQueue.Release(1)
	for !b.takeSpare() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(float64(time.Second) / float64(b.total.Limit()))):
		}
	}
	return nil
}

// trySpare is awaitSpare for a caller that does not wait.
func (b *budget) trySpare() bool {
	if !b.spareQueue.TryAcquire(1) {
		return false
	}
	defer b.spareQueue.Release(1)
	return b.takeSpare()
}

func (b *budget) takeSpare() bool {
	return b.total.Tokens() >= float64(b.total.Burst())*5/8 && b.total.Allow()
}

// guessesScarce reports whether half of the guesses' burst is gone.
func (b *budget) guessesScarce() bool {
	return b.guesses.Tokens() < float64(b.guesses.Burst())/2
}

// crowded reports whether requests come faster than the budget can go on serving them.
func (b *budget) crowded() bool {
	return b.guessesScarce() || b.total.Tokens() < float64(b.total.Burst())/2
}
