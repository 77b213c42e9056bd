package registry

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// lane is a request's claim on the budget.
type lane int

const (
	// laneNeeded is for something that is known to exist and that a caller
	// waits for. It may use the whole budget.
	laneNeeded lane = iota
	// laneGuess is for a name, number, id or text that a caller may have made
	// up. It may use a quarter.
	laneGuess
	// laneSpare is for what the caller can do without. It never waits, and
	// leaves half of a burst to the others.
	laneSpare
	// laneRefresh may use half, and is sure of it: the refresher paces itself,
	// and the other lanes pay off what it spends.
	laneRefresh
)

const (
	burstSeconds = 2
	// longestQueue is how long a request waits for its turn before it is refused.
	longestQueue = 3 * time.Second
)

var errBudgetSpent = unavailable("the gateway's budget of requests to it is spent")

// budget shares a rate of requests between the lanes, so that none starves.
type budget struct {
	total, guesses, refreshes *rate.Limiter
}

func newBudget(perSecond float64) *budget {
	// The floor lets a schema and its references load under any budget.
	burst := int(min(max(perSecond*burstSeconds, 8), 1e9))
	return &budget{
		total:     rate.NewLimiter(rate.Limit(perSecond), burst),
		guesses:   rate.NewLimiter(rate.Limit(perSecond/4), burst/2),
		refreshes: rate.NewLimiter(rate.Limit(perSecond/2), max(burst/20, 1)),
	}
}

// spend takes one request from the budget, waiting no longer than patience.
func (b *budget) spend(ctx context.Context, l lane, patience time.Duration) error {
	switch l {
	case laneRefresh:
		b.total.Reserve()
		return nil
	case laneSpare:
		if b.total.Tokens() < float64(b.total.Burst())/2 || !b.total.Allow() {
			return errBudgetSpent
		}
		return nil
	}
	// Wait refuses at once if the turn would come after the deadline.
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if l == laneGuess && b.guesses.Wait(ctx) != nil || b.total.Wait(ctx) != nil {
		return errBudgetSpent
	}
	return nil
}

// guessesScarce reports whether half of the guesses' burst is gone.
func (b *budget) guessesScarce() bool {
	return b.guesses.Tokens() < float64(b.guesses.Burst())/2
}
