package problem

import (
	"context"
	"errors"
	"net/http"
)

type genuine struct{ error }

func (g genuine) Unwrap() error { return g.error }

// Genuine marks a failure of work that ignores the request's context, so that
// ForRequest does not blame it on a caller that hung up. Nil stays nil.
func Genuine(err error) error {
	if err == nil {
		return nil
	}
	return genuine{err}
}

// ForRequest returns the error to answer, log and count. When a caller hangs up,
// its request's context is canceled, and code that was waiting for Kafka or the
// registry reports an outage. There was none, so that error becomes CallerGone.
func ForRequest(request context.Context, err error) error {
	if err == nil || !errors.Is(request.Err(), context.Canceled) {
		return err
	}
	kind := Of(err).Kind
	_, isGenuine := errors.AsType[genuine](err)
	if isGenuine || kind.Status != http.StatusServiceUnavailable && !errors.Is(err, context.Canceled) {
		return err
	}
	return CallerGone.New("the connection was closed before the answer, so the request was given up; part of it may have been done")
}
