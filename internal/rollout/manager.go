// Package rollout decides which version of a subject is active, and tries live
// records against the version that is to follow it.
package rollout

import (
	"context"
	"errors"
	"log/slog"

	"schemagate/internal/config"
	"schemagate/internal/report"
	"schemagate/internal/state"
	"schemagate/internal/stats"
	"schemagate/registry"
	"schemagate/validate"
)

// Options are what a Manager works with.
type Options struct {
	Config   config.Config
	Registry *registry.Cache
	State    *state.Store
	Stats    *stats.Stats
	Logger   *slog.Logger
}

// Manager is safe for concurrent use. Its errors are *problem.Error.
type Manager struct {
	options Options
}

// New registers the manager's view, so it must come before the store runs.
func New(options Options) *Manager { return &Manager{options: options} }

// Run does the background work until ctx ends.
func (m *Manager) Run(ctx context.Context) { <-ctx.Done() }

// Target names a topic's subject. Record is for the record strategies.
type Target struct{ Topic, Record string }

// Status is where a subject's rollout stands.
type Status struct {
	Subject   string     `json:"subject"`
	Active    Version    `json:"active"`
	Candidate *Candidate `json:"candidate"`
	// Problem says why a newer version cannot be used, if there is such a one.
	Problem string `json:"problem,omitzero"`
}

// Version is one version of the subject.
type Version struct {
	Version int             `json:"version"`
	ID      int             `json:"id"`
	Format  validate.Format `json:"schema_type"`
	Schema  string          `json:"schema"`
}

// Candidate is a version that is not active yet, and how live records fare against it.
type Candidate struct {
	Version
	Checked int64 `json:"checked"`
	Failed  int64 `json:"failed"`
	// Failing says that some producer still sends what the candidate would refuse.
	Failing bool           `json:"failing"`
	Groups  []report.Group `json:"groups"`
}

// Status covers the whole fleet.
func (m *Manager) Status(ctx context.Context, target Target) (Status, error) {
	return Status{}, errors.ErrUnsupported
}

// Promote makes the candidate active. by names the operator.
func (m *Manager) Promote(ctx context.Context, target Target, by string, force bool) (Status, error) {
	return Status{}, errors.ErrUnsupported
}

// Rollback makes the version before the active one active.
func (m *Manager) Rollback(ctx context.Context, target Target, by string) (Status, error) {
	return Status{}, errors.ErrUnsupported
}
