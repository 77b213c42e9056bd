package idp

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	// timeout bounds one exchange with the provider.
	timeout = 5 * time.Second
	// staleAfter is when a document is fetched again, in the background.
	staleAfter = 5 * time.Minute
	// Whatever callers send, a document is fetched once in fetchEvery, after a first burst.
	fetchEvery, fetchBurst = 5 * time.Second, 3
)

// remote is a document of the provider's. It is fetched on demand, and the last
// good one is kept through an outage.
type remote[Document any] struct {
	fetch  func(context.Context) (Document, error)
	budget *rate.Limiter
	flight singleflight.Group
	last   atomic.Pointer[fetched[Document]]
}

type fetched[Document any] struct {
	document Document
	// at is when the document came, or zero if none has.
	at time.Time
	// err is why the latest attempt failed.
	err error
}

func newRemote[Document any](fetch func(context.Context) (Document, error)) *remote[Document] {
	r := &remote[Document]{fetch: fetch, budget: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
	r.last.Store(&fetched[Document]{})
	return r
}

// get waits for the provider only if the document in hand does not serve. With
// no error, the document is the newest that can be had, though it may not serve either.
func (r *remote[Document]) get(ctx context.Context, serves func(Document) bool) (Document, error) {
	last := r.last.Load()
	if !last.at.IsZero() && serves(last.document) {
		if time.Since(last.at) > staleAfter {
			r.refresh()
		}
		return last.document, nil
	}
	select {
	case <-r.refresh():
		last = r.last.Load()
		return last.document, last.err
	case <-ctx.Done():
		return last.document, ctx.Err()
	}
}

func (r *remote[Document]) refresh() <-chan singleflight.Result {
	return r.flight.DoChan("", func() (any, error) {
		if !r.budget.Allow() {
			return nil, nil
		}
		// Others wait for this fetch too, so it does not end with the request that began it.
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		next := *r.last.Load()
		document, err := r.fetch(ctx)
		if next.err = err; err == nil {
			next.document, next.at = document, time.Now()
		}
		r.last.Store(&next)
		return nil, nil
	})
}
