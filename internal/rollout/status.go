package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
	"schemagate/registry"
	"schemagate/validate"
)

// Status is where a subject's rollout stands.
type Status struct {
	Subject    string         `json:"subject"`
	Rollout    config.Rollout `json:"rollout"`
	MinVersion int            `json:"min_version"`
	Active     Version        `json:"active"`
	Candidate  *Candidate     `json:"candidate"`
	// Problem says why a newer version cannot be used, if there is such a one.
	Problem string `json:"problem,omitzero"`
	// Change is nil where the active version is simply the registry's newest.
	Change *Change `json:"change,omitzero"`
	// Producers has the last day's accepted records, oldest version first.
	Producers []Use `json:"producers"`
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
	Failing bool `json:"failing"`
	// Breaking names those producers. One access.AnotherTeam stands for all that are out of scope.
	Breaking []string `json:"breaking"`
	// RolledBack says that only an operator can promote it.
	RolledBack bool           `json:"rolled_back"`
	Groups     []report.Group `json:"groups"`
}

// Use is one producer's records under one version.
type Use struct {
	Producer string    `json:"producer"`
	Version  int       `json:"version"`
	Records  int64     `json:"records"`
	LastSeen time.Time `json:"last_seen"`
}

func versionOf(v *registry.Version) Version {
	return Version{Version: v.Number, ID: v.ID, Format: v.Compiled.Format(), Schema: v.Source.Text}
}

// Status covers the whole fleet, and counts the records of the scope's producers.
// If Kafka does not answer within a second, it gives what this replica knows. An active version that the topic cannot use is
// problem.SchemaUnusable.
func (m *Manager) Status(ctx context.Context, scope access.Scope, target contract.Target) (Status, error) {
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if m.options.State.Sync(brief) == nil {
		_ = m.options.Stats.Sync(brief)
	}
	settings, at, standing, err := m.look(ctx, target)
	if err != nil {
		return Status{}, err
	}
	if _, err := m.trialOf(settings, standing.Active); err != nil {
		return Status{}, problem.SchemaUnusable.New("%s", unusable(standing.Active, err))
	}
	return m.describe(ctx, scope, settings, at, standing), nil
}

// look returns the standing after a look for a newer version.
func (m *Manager) look(ctx context.Context, target contract.Target) (*config.Topic, place, Standing, error) {
	settings, subject, err := target.Find(m.options.Config.Now().Topics)
	if err != nil {
		return nil, place{}, Standing{}, err
	}
	if err := m.options.State.CaughtUp(ctx); err != nil {
		return nil, place{}, Standing{}, problem.NotReady.New("%v", err)
	}
	at := place{target.Topic, subject}
	_, _ = m.options.Registry.Recheck(ctx, subject) // Standing meets the same error.
	standing, err := m.Standing(ctx, settings, at.topic, subject)
	if err == nil && standing.decision != m.view.of(at) {
		standing, err = m.settle(ctx, m.tracker(settings, at))
	}
	switch {
	case errors.Is(err, registry.ErrNotFound) && settings.SubjectStrategy != config.ByTopic:
		err = problem.UnknownSchema.New("no record named %q is registered: there is no subject %q", target.Record, subject)
	case errors.Is(err, registry.ErrNotFound) && settings.IsGlob(): // most likely a mistyped name, which no retry cures
		err = problem.UnknownTopic.New("topic %s has no schema: there is no subject %q", at.topic, subject)
	case errors.Is(err, registry.ErrNotFound):
		err = problem.SchemaUnusable.New("subject %q is not registered, so topic %s has no schema to check against", subject, at.topic)
	case err != nil:
		err = RegistryProblem(subject, err)
	}
	return settings, at, standing, err
}

// RegistryProblem words the registry's error for a caller. A problem stays as it is.
func RegistryProblem(subject string, err error) error {
	if _, known := errors.AsType[*problem.Error](err); known {
		return err
	}
	if unusable, ok := errors.AsType[*registry.UnusableError](err); ok {
		return problem.SchemaUnusable.New("%v", unusable)
	}
	return problem.RegistryUnavailable.New("subject %q is not in the gateway's cache: %v", subject, err)
}

func unusable(version *registry.Version, cause error) string {
	return fmt.Sprintf("version %d of subject %q cannot be used: %v", version.Number, version.Subject, cause)
}

func (m *Manager) describe(ctx context.Context, scope access.Scope, settings *config.Topic, at place, standing Standing) Status {
	status := Status{
		Subject: at.subject, Rollout: settings.Rollout, MinVersion: settings.MinVersion,
		Active: versionOf(standing.Active), Producers: m.uses(ctx, scope, settings, at),
	}
	if d := standing.decision; d != nil && d.Version == standing.Active.Number && d.Action != Followed {
		status.Change = &d.Change
	}
	switch c := standing.candidate; {
	case c == nil:
	case c.unusable != nil:
		status.Problem = unusable(c.Version, c.unusable)
	default:
		status.Candidate = m.describeCandidate(ctx, scope, settings, at, c)
		status.Candidate.RolledBack = standing.decision.holdsBack(c.Version)
	}
	values, keys := usage{settings: settings, subject: at.subject}, usage{settings: settings, subject: at.topic + "-key", keys: true}
	if err := cmp.Or(m.problemOf(values), m.problemOf(keys)); err != nil {
		status.Problem = err.Error()
	}
	return status
}

func (m *Manager) describeCandidate(ctx context.Context, scope access.Scope, settings *config.Topic, at place, c *candidate) *Candidate {
	e := m.evidenceOn(ctx, settings, at, c)
	own := stats.Totals{
		Counts: slices.DeleteFunc(e.Counts, func(count stats.Count) bool { return !isIn(scope, count.Producer) }),
		Groups: slices.DeleteFunc(e.Groups, func(group stats.Group) bool { return !isIn(scope, group.Producer) }),
	}
	breaking := slices.DeleteFunc(e.breaking, func(producer string) bool { return !isIn(scope, producer) })
	if len(breaking) < len(e.breaking) {
		breaking = append(breaking, access.AnotherTeam)
	}
	return &Candidate{
		Version: versionOf(c.Version), Checked: own.Records(stats.ShadowPassed, stats.ShadowFailed), Failed: own.Records(stats.ShadowFailed),
		Failing: len(breaking) > 0, Breaking: breaking, Groups: report.Groups(m.options.Config.Now().Teams, own),
	}
}

// isIn keeps stats.Other, which may be anyone, from passing for a name that a team's glob matches.
func isIn(scope access.Scope, producer string) bool {
	return scope.HasEveryone() || producer != stats.Other && scope.HasProducer(producer)
}

func (m *Manager) uses(ctx context.Context, scope access.Scope, settings *config.Topic, at place) []Use {
	accepted := func(s stats.Series) bool { return at.accepted(s) && isIn(scope, s.Producer) }
	uses := []Use{}
	for _, count := range m.options.Stats.Total(stats.Hours, time.Now().Add(-evidenceKept), time.Time{}, accepted).Counts {
		if m.isOfSubject(ctx, settings, at, count.SchemaID) {
			uses = append(uses, Use{Producer: count.Producer, Version: count.Version, Records: count.Count, LastSeen: count.Last()})
		}
	}
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Producer, b.Producer))
	})
	return uses
}

// isOfSubject tells the subject's counts from those of the topic's other subjects.
func (m *Manager) isOfSubject(ctx context.Context, settings *config.Topic, at place, schemaID int) bool {
	if settings.SubjectStrategy == config.ByTopic {
		return true
	}
	_, err := m.options.Registry.WithID(ctx, at.subject, schemaID)
	return err == nil
}
