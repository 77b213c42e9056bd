package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = 5 * time.Second
)

// do makes attempts until one succeeds, one fails for good, or time is up.
func do[Answer any](ctx context.Context, c *Client, call *call) (Answer, error) {
	deadline := time.Now().Add(c.config.RetryFor)
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		var answer Answer
		err := attempt(ctx, c, call, &answer)
		if err == nil || ctx.Err() != nil {
			return answer, err
		}
		least, retriable := retryHint(err)
		// The jitter comes on top of Retry-After, which every caller got at once.
		wait := least + backoff/2 + rand.N(backoff/2)
		if !retriable || time.Until(deadline) < wait || c.config.BeforeRetry != nil && !c.config.BeforeRetry(err, wait) {
			return answer, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return answer, fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// retryHint says whether another attempt could end otherwise, and how soon.
func retryHint(err error) (least time.Duration, retriable bool) {
	if problem, ok := errors.AsType[*Problem](err); ok {
		// Under the same key, the gateway would only repeat that it does not know.
		passing := problem.Retriable && problem.Status >= http.StatusInternalServerError && problem.Type != ProblemOutcomeUnknown
		return problem.retryAfter, passing || problem.Status == http.StatusTooManyRequests
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return 0, !untrusted && !errors.Is(err, ErrCertificateRefused) && !errors.Is(err, http.ErrSchemeMismatch) && !errors.Is(err, errForeignReply)
}
