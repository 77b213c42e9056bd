package registry

import (
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that the registry itself said that it has no such
	// subject, version or schema.
	ErrNotFound = errors.New("not in the schema registry")
	// ErrUnavailable means that there is no answer to go by: the registry is
	// down, throttles, refuses the credentials or sends something unreadable, or
	// the request budget is spent. It says nothing about the caller's data.
	ErrUnavailable = errors.New("the schema registry is unavailable")
	// ErrThrottled is the ErrUnavailable of a registry that has answered 429.
	// Until the pause that it asked for is over, calls fail so without a request.
	ErrThrottled = unavailable("it asked the gateway to slow down (HTTP 429)")
	// ErrDenied is the ErrUnavailable of a registry that has answered 403. Access
	// is granted subject by subject, so it says nothing about other subjects.
	ErrDenied = unavailable("it denies the gateway access")
)

// UnusableError says that a schema cannot be used: it does not
// compile, its type is unknown, or a reference is missing or cyclic. It matches
// neither ErrNotFound nor ErrUnavailable.
type UnusableError struct {
	// Subject and Version are zero for a schema that was asked for by id alone.
	// For a Proposal, so is ID.
	Subject     string
	Version, ID int
	Cause       error

	ruleSet *ruleSet // a pointer, so that errors can be compared
}

func (e *UnusableError) Error() string {
	if e.ID == 0 {
		return fmt.Sprintf("the schema cannot be used: %v", e.Cause)
	}
	if e.Subject == "" {
		return fmt.Sprintf("schema id %d cannot be used: %v", e.ID, e.Cause)
	}
	return fmt.Sprintf("version %d of subject %q (schema id %d) cannot be used: %v", e.Version, e.Subject, e.ID, e.Cause)
}

func (e *UnusableError) Unwrap() error { return e.Cause }

func unavailable(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnavailable, fmt.Errorf(format, args...))
}

func unreadable(cause error) error {
	return unavailable("its reply is not what a schema registry sends (%w)", cause)
}

func notFound(what fmt.Stringer) error { return fmt.Errorf("%v is %w", what, ErrNotFound) }
