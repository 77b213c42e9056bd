package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/riferrei/srclient"

	"schemagate/validate"
)

// Proposal is a schema that need not be registered. An empty Format means Avro.
// As JSON it is the body that a registry takes.
type Proposal struct {
	Format     validate.Format `json:"schemaType,omitempty"`
	Text       string          `json:"schema"`
	References []Reference     `json:"references,omitempty"`
}

// Reference points at a registered version, or with -1 at a subject's latest.
// Name is an Avro full name, a Protobuf import path or a JSON Schema $ref.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Compile prepares a proposal for use, with its references read from the
// registry. One that does not compile is an *UnusableError. The result is not cached.
func (c *Cache) Compile(ctx context.Context, proposal Proposal) (*validate.Schema, error) {
	d := &document{format: cmp.Or(proposal.Format, validate.Avro), text: proposal.Text}
	for _, reference := range proposal.References {
		d.references = append(d.references, srclient.Reference(reference))
	}
	question := fmt.Sprintf("the proposal %x", sha256.Sum256(fmt.Appendf(nil, "%#v", proposal)))
	return merge(ctx, c, question, func() (compiled *validate.Schema, err error) {
		resolved, err := c.resolve(key{}, d)
		if err == nil {
			compiled, err = validate.Compile(validate.Source{Format: d.format, Text: d.text, References: resolved.references})
		}
		if err != nil && !errors.Is(err, ErrUnavailable) {
			return nil, &UnusableError{Cause: err}
		}
		return compiled, err
	})
}

// Versions returns the numbers of a subject's live versions, oldest first. It
// always asks the registry, and falls back only for a subject that is served
// from the Backup. A subject with none is ErrNotFound.
func (c *Cache) Versions(ctx context.Context, subject string) ([]int, error) {
	saved, restorable := c.restoreVersions(subject)
	ask := func(ctx context.Context) ([]int, error) { return c.askVersions(ctx, subject) }
	if !restorable {
		return ask(ctx)
	}
	return orRestored(ctx, c, ask, func() ([]int, bool) { return saved, true })
}

func (c *Cache) askVersions(ctx context.Context, subject string) ([]int, error) {
	var numbers []int
	asked := time.Now()
	_, err := c.send(ctx, request{method: http.MethodGet, route: "/subjects/{subject}/versions", subject: subject}, &numbers)
	switch {
	case err != nil:
		return nil, err
	case numbers == nil || slices.ContainsFunc(numbers, func(n int) bool { return !inRange(n) }):
		return nil, unreadable(errors.New("the list of versions is missing or wrong"))
	case len(numbers) == 0:
		return nil, notFound(key{subject: subject})
	}
	slices.Sort(numbers)
	if _, inUse := c.entries.get(key{subject: subject}); inUse {
		save(c.backup, Fact{Name: subjectPrefix(subject) + versionsName, Asked: asked}, numbers)
	}
	return numbers, nil
}
