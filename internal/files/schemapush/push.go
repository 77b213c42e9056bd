package schemapush

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"schemagate/registry"
	"schemagate/validate"
)

// Status is what a push did with one subject, or would do.
type Status string

// The statuses. The last three keep the whole folder from being registered.
const (
	Unchanged    Status = "unchanged"
	Registered   Status = "registered"
	New          Status = "new" // would be a new version, and was not registered
	Incompatible Status = "incompatible"
	Invalid      Status = "invalid"
	Blocked      Status = "blocked" // refers to a file that is incompatible or invalid
)

// Failed reports whether the status is a failed check.
func (s Status) Failed() bool { return s == Incompatible || s == Invalid || s == Blocked }

// Result is the outcome for one file.
type Result struct {
	Subject string `json:"subject"`
	File    string `json:"file"`
	Status  Status `json:"status"`
	// Version and ID are zero for a schema that the registry does not hold.
	Version int `json:"version,omitempty"`
	ID      int `json:"id,omitempty"`
	// Latest is set where the file is an earlier version than the subject's latest.
	Latest int `json:"latest,omitempty"`
	// Unchecked says that the registry has not checked a New schema. It cannot, until the new
	// schemas that this one refers to are registered.
	Unchecked bool     `json:"unchecked,omitempty"`
	Reasons   []string `json:"reasons,omitempty"`
	// Warnings list the changes that the registry allows although they alter what stored values mean.
	Warnings []string `json:"warnings,omitempty"`
}

// Push checks every entry. If none fails and this is not a dry run, it registers the new ones.
// A registry has no transactions, so if registering fails midway, the earlier schemas stay
// registered. Pushing again is then safe. With an error, Push also returns the results so far.
func Push(ctx context.Context, to *registry.Cache, entries []*Entry, dryRun bool) ([]*Result, error) {
	p := pusher{registry: to, results: map[*Entry]*Result{}}
	var results []*Result
	for _, entry := range entries {
		result := &Result{Subject: entry.Subject, File: entry.Path}
		err := retryThrottled(ctx, func() error { return p.check(ctx, entry, result) })
		if err == nil && result.Status == New {
			err = retryThrottled(ctx, func() error { return p.warn(ctx, entry, result) })
		}
		if err != nil {
			return results, fmt.Errorf("checking %s: %w", entry.Path, err)
		}
		p.results[entry], results = result, append(results, result)
	}
	for _, entry := range entries {
		if dryRun || slices.ContainsFunc(results, func(r *Result) bool { return r.Status.Failed() }) {
			break
		}
		if err := retryThrottled(ctx, func() error { return p.register(ctx, entry, p.results[entry]) }); err != nil {
			return results, fmt.Errorf("registering %s: %w", entry.Path, err)
		}
	}
	return results, nil
}

// throttleTimeout is how long one step is retried while the registry throttles.
const throttleTimeout = 2 * time.Minute

// retryThrottled repeats a step while the registry throttles, as hosted ones do in the middle
// of a large folder. Retrying often does no harm, because the client sends nothing until the
// registry's pause is over.
func retryThrottled(ctx context.Context, step func() error) error {
	for deadline := time.Now().Add(throttleTimeout); ; {
		err := step()
		if !errors.Is(err, registry.ErrThrottled) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

type pusher struct {
	registry *registry.Cache
	results  map[*Entry]*Result
}

func (p *pusher) check(ctx context.Context, entry *Entry, result *Result) error {
	waits := false
	for _, use := range entry.Uses {
		used := p.results[use.Entry]
		if used.Status.Failed() {
			result.fail(Blocked, fmt.Sprintf("it refers to %s, which is %s", used.File, used.Status))
			return nil
		}
		waits = waits || used.Status == New
	}
	problem := entry.Err
	if problem == nil {
		_, problem = validate.Compile(entry.Source)
	}
	switch {
	case problem != nil:
		result.fail(Invalid, problem.Error())
	case waits:
		return p.checkLocally(ctx, entry, result)
	default:
		return p.checkWithRegistry(ctx, entry, result)
	}
	return nil
}

// checkWithRegistry checks an entry whose references are all registered.
func (p *pusher) checkWithRegistry(ctx context.Context, entry *Entry, result *Result) error {
	proposal := p.proposal(entry)
	found, err := p.registry.Find(ctx, entry.Subject, proposal)
	if err == nil {
		return p.unchanged(ctx, found, result)
	}
	if !errors.Is(err, registry.ErrNotFound) {
		return err
	}
	verdict, err := p.registry.CheckCompatibility(ctx, entry.Subject, proposal)
	switch unusable, invalid := errors.AsType[*registry.UnusableError](err); {
	case invalid:
		result.fail(Invalid, unusable.Cause.Error())
	case err != nil:
		return err
	case verdict.Compatible:
		result.Status = New
	default:
		result.fail(Incompatible, verdict.Messages...)
	}
	return nil
}

// warn compares a new Avro schema's logical types with the latest version's.
func (p *pusher) warn(ctx context.Context, entry *Entry, result *Result) error {
	if entry.Source.Format != validate.Avro {
		return nil
	}
	latest, err := p.registry.Latest(ctx, entry.Subject)
	if err == nil {
		result.Warnings = validate.Misreadings(entry.Source, latest.Source, latest.Number)
	}
	if errors.Is(err, registry.ErrUnavailable) {
		return err
	}
	return nil
}

func (p *pusher) unchanged(ctx context.Context, found registry.Registered, result *Result) error {
	result.Status, result.Version, result.ID = Unchanged, found.Version, found.ID
	numbers, err := p.registry.Versions(ctx, result.Subject)
	if err == nil && slices.Max(numbers) > found.Version {
		result.Latest = slices.Max(numbers)
	}
	return err
}

func (p *pusher) register(ctx context.Context, entry *Entry, result *Result) error {
	if result.Status != New {
		return nil
	}
	registered, err := p.registry.Register(ctx, entry.Subject, p.proposal(entry))
	switch refusal, refused := errors.AsType[*registry.RefusedError](err); {
	case refused && refusal.Incompatible:
		result.fail(Incompatible, refusal.Reason)
	case refused:
		result.fail(Invalid, refusal.Reason)
	case err != nil:
		return err
	default:
		result.Status, result.Version, result.ID, result.Unchecked = Registered, registered.Version, registered.ID, false
	}
	return nil
}

func (p *pusher) proposal(entry *Entry) registry.Proposal {
	proposal := registry.Proposal{Format: entry.Source.Format, Text: entry.Source.Text}
	for _, use := range entry.Uses {
		proposal.References = append(proposal.References, registry.Reference{Name: use.Name, Subject: use.Entry.Subject, Version: p.results[use.Entry].Version})
	}
	return proposal
}

func (r *Result) fail(status Status, reasons ...string) {
	r.Status, r.Reasons, r.Unchecked = status, reasons, false
}
