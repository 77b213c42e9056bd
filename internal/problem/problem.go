// Package problem names the reasons for which a request can fail. Each has a
// stable type that callers' programs switch on.
package problem

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Kind is one cause of failure.
type Kind struct {
	Name   string
	Status int
	Title  string
	// Retriable says that the same request may succeed later.
	Retriable bool
}

// Type is the kind's URI in an RFC 9457 document.
func (k Kind) Type() string { return "urn:schemagate:problem:" + k.Name }

// Error is a failure that the caller is told about. Its detail never quotes a
// record's values, so it is safe to log.
type Error struct {
	Kind   Kind
	Detail string
	// RetryAfter, if it is set, is how long the caller should wait.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Detail }

// RetryAfterHeader returns the Retry-After header's value, or "" if the reply has none.
func (e *Error) RetryAfterHeader() string {
	if e.Kind.Status != http.StatusServiceUnavailable && e.Kind.Status != http.StatusTooManyRequests {
		return ""
	}
	return strconv.Itoa(max(int(math.Ceil(e.RetryAfter.Seconds())), 1))
}

// New returns an error of this kind.
func (k Kind) New(format string, args ...any) error {
	return &Error{Kind: k, Detail: fmt.Sprintf(format, args...)}
}

// Of returns the problem in err. Any other error is an internal one, whose
// text is not for callers.
func Of(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Kind: Internal, Detail: "the gateway's log has the cause"}
}

// Is reports whether err is a problem of one of the kinds. It is false for nil.
func Is(err error, kinds ...Kind) bool { return err != nil && slices.Contains(kinds, Of(err).Kind) }
