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
	// After a burst of fetchBurst, a document is fetched at most once in fetchEvery, whatever callers send.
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

// get returns the cached document at once if suffices accepts it. Otherwise it blocks while
// the document is fetched again. The result is then the newest that can be had, but suffices
// may still not accept it.
func (r *remote[Document]) get(ctx context.Context, suffices func(Document) bool) (Document, error) {
	last := r.last.Load()
	if !last.at.IsZero() && suffices(last.document) {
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
