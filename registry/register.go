package registry

import (
	"context"
	"errors"
	"net/http"
)

// Registered is where a registry holds a schema.
type Registered struct {
	Version int `json:"version"`
	ID      int `json:"id"`
}

// RefusedError is a registry's refusal to register a schema.
type RefusedError struct {
	// Incompatible tells a breach of the subject's level from any other cause,
	// such as an invalid schema or a read-only subject.
	Incompatible bool
	// Reason is in the registry's own words.
	Reason string
}

func (e *RefusedError) Error() string { return "the registry refused the schema: " + e.Reason }

// Find asks the registry which live version of a subject is the proposal,
// references included. If none is, the error is ErrNotFound.
func (c *Cache) Find(ctx context.Context, subject string, proposal Proposal) (Registered, error) {
	var found Registered
	_, err := c.send(ctx, request{method: http.MethodPost, route: "/subjects/{subject}", subject: subject, proposal: &proposal}, &found)
	if err == nil && (!inRange(found.ID) || !inRange(found.Version)) {
		return Registered{}, unreadable(errors.New("the id or the version is missing"))
	}
	return found, err
}

// Register makes a proposal the subject's next version, unless it is one of its
// versions already. It is the only call that changes the registry. A refusal is
// a *RefusedError. After ErrUnavailable the schema may or may not be
// registered, and calling again is safe.
func (c *Cache) Register(ctx context.Context, subject string, proposal Proposal) (Registered, error) {
	defer c.Invalidate(subject)
	var registered Registered
	refused, err := c.send(ctx, request{
		method: http.MethodPost, route: "/subjects/{subject}/versions", subject: subject, proposal: &proposal,
		objections: []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity},
	}, &registered)
	switch {
	case err != nil:
		return Registered{}, err
	case refused != nil:
		return Registered{}, &RefusedError{Incompatible: refused.status == http.StatusConflict, Reason: refused.reason()}
	case inRange(registered.ID) && inRange(registered.Version):
		return registered, nil
	}
	// Most registries answer with the id alone.
	return c.Find(ctx, subject, proposal)
}
