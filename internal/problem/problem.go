// Package problem names the reasons for which a request can fail. Each has a
// stable type that callers' programs switch on.
package problem

import (
	"errors"
	"fmt"
	"math"
	"net/http"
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

// The kinds. Their names and statuses never change.
var (
	BadRequest          = Kind{"bad-request", http.StatusBadRequest, "The request is wrong", false}
	ReservedHeader      = Kind{"reserved-header", http.StatusBadRequest, "The record header is reserved", false}
	UnknownSchema       = Kind{"unknown-schema", http.StatusBadRequest, "The topic has no such schema", false}
	UnknownPartition    = Kind{"unknown-partition", http.StatusBadRequest, "The topic has no such partition", false}
	KafkaRefused        = Kind{"kafka-refused", http.StatusBadRequest, "Kafka refused the record", false}
	PartialBreaksOrder  = Kind{"partial-breaks-order", http.StatusBadRequest, "An ordered topic takes no partial writes", false}
	Unauthenticated     = Kind{"unauthenticated", http.StatusUnauthorized, "The caller is not identified", false}
	Forbidden           = Kind{"forbidden", http.StatusForbidden, "The caller may not do this", false}
	CrossOrigin         = Kind{"cross-origin", http.StatusForbidden, "Web pages of other origins may not call the gateway", false}
	KafkaDenied         = Kind{"kafka-denied", http.StatusForbidden, "Kafka denies the gateway access", false}
	UnknownRoute        = Kind{"unknown-route", http.StatusNotFound, "There is no such route", false}
	UnknownTopic        = Kind{"unknown-topic", http.StatusNotFound, "There is no such topic", false}
	MethodNotAllowed    = Kind{"method-not-allowed", http.StatusMethodNotAllowed, "The route does not take this method", false}
	RequestTimeout      = Kind{"request-timeout", http.StatusRequestTimeout, "The body came too slowly", true}
	IdempotencyConflict = Kind{"idempotency-conflict", http.StatusConflict, "The idempotency key was used for another request", false}
	ReplayBreaksOrder   = Kind{"replay-breaks-order", http.StatusConflict, "An ordered topic takes no replays", false}
	TooManyHalts        = Kind{"too-many-halts", http.StatusConflict, "Too many halts are in force", false}
	TooLarge            = Kind{"too-large", http.StatusRequestEntityTooLarge, "The request is past a limit", false}
	UnsupportedMedia    = Kind{"unsupported-media-type", http.StatusUnsupportedMediaType, "The body's type or encoding is not supported", false}
	InvalidRecords      = Kind{"invalid-records", http.StatusUnprocessableEntity, "Records are invalid", false}
	Halted              = Kind{"halted", http.StatusLocked, "The topic or the producer is halted", true}
	OverQuota           = Kind{"over-quota", http.StatusTooManyRequests, "The producer is over its quota", true}
	Internal            = Kind{"internal", http.StatusInternalServerError, "The gateway failed", false}
	KafkaUnavailable    = Kind{"kafka-unavailable", http.StatusServiceUnavailable, "Kafka is unavailable", true}
	OutcomeUnknown      = Kind{"outcome-unknown", http.StatusServiceUnavailable, "Records may or may not have been written", true}
	HaltUnconfirmed     = Kind{"halt-unconfirmed", http.StatusServiceUnavailable, "The halt or resume may not have been stored", true}
	RegistryUnavailable = Kind{"registry-unavailable", http.StatusServiceUnavailable, "Schema Registry is unavailable", true}
	ProviderUnavailable = Kind{"identity-provider-unavailable", http.StatusServiceUnavailable, "The identity provider is unavailable", true}
	SchemaUnusable      = Kind{"schema-unusable", http.StatusServiceUnavailable, "The topic's schema cannot be used", true}
	Overloaded          = Kind{"overloaded", http.StatusServiceUnavailable, "The gateway is overloaded", true}
	NotReady            = Kind{"not-ready", http.StatusServiceUnavailable, "The gateway is not ready", true}
)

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
