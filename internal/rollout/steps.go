package rollout

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/registry"
)

// audit gives the subject, and if the step was taken, the version that is then active.
func (m *Manager) audit(ctx context.Context, action access.Action, target contract.Target, by string, version int, err error, details ...slog.Attr) {
	if _, subject, err := target.Find(m.options.Config.Now().Topics); err == nil {
		details = append(details, slog.String("subject", subject))
	}
	if err == nil {
		details = append(details, slog.Int("version", version))
	}
	access.AuditEvent{Action: action, Topic: target.Topic, By: by, Err: err}.Log(ctx, m.options.Logger, details...)
}

// Rollback makes the version before the active one active: the one that a
// promotion replaced, or else the nearest older one that the topic can use.
func (m *Manager) Rollback(ctx context.Context, target contract.Target, by string) (status Status, err error) {
	defer func() { m.audit(ctx, access.ActionRollback, target, by, status.Active.Version, err) }()
	return m.step(ctx, target, func(settings *config.Topic, at place, standing Standing) (decision, error) {
		earlier, err := m.earlier(ctx, settings, at, standing)
		if err != nil {
			return decision{}, err
		}
		newest := standing.Active
		if standing.candidate != nil {
			newest = standing.candidate.Version
		}
		return decision{Change: Change{Action: RolledBack, By: by}, Version: earlier, Held: hold{newest.Number, newest.ID}}, nil
	})
}

func (m *Manager) earlier(ctx context.Context, settings *config.Topic, at place, standing Standing) (int, error) {
	if d := standing.decision; d != nil && d.Version == standing.Active.Number && d.Previous >= settings.MinVersion {
		version, err := m.options.Registry.Version(ctx, at.subject, d.Previous)
		if kept := m.tracker(settings, at).previous.Load(); errors.Is(err, registry.ErrUnavailable) && kept != nil && kept.Number == d.Previous {
			version = kept
		}
		if version != nil && m.fit(usage{settings: settings}, version) == nil {
			return d.Previous, nil
		}
	}
	numbers, err := m.options.Registry.Versions(ctx, at.subject)
	if err != nil {
		return 0, RegistryProblem(at.subject, err)
	}
	version, err := m.firstUsable(ctx, usage{settings: settings, subject: at.subject}, olderThan(numbers, standing.Active.Number, settings.MinVersion))
	if err != nil {
		return 0, RegistryProblem(at.subject, err)
	}
	if version != nil {
		return version.Number, nil
	}
	return 0, problem.RolloutConflict.New("there is nothing to roll back to: subject %q has no usable version older than %d, and min_version is %d",
		at.subject, standing.Active.Number, settings.MinVersion)
}

// lookNow finds a version that a script has registered a moment ago. Manager.look
// could miss it, because that asks the registry at most once a second. Without a
// quick answer, the step goes by the versions that are known.
func (m *Manager) lookNow(ctx context.Context, target contract.Target) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, subject, err := target.Find(m.options.Config.Now().Topics); err == nil {
		_, _ = m.options.Registry.Confirm(ctx, registry.Refusal{Subject: subject, Judged: time.Now()}) // The cache has the outcome.
	}
}

// step stores what plan decides on the fleet's latest state, and answers once this replica serves it.
func (m *Manager) step(ctx context.Context, target contract.Target, plan func(*config.Topic, place, Standing) (decision, error)) (Status, error) {
	if err := m.options.State.Sync(ctx); err != nil {
		return Status{}, problem.KafkaUnavailable.New("nothing was changed: %v", err)
	}
	m.lookNow(ctx, target)
	settings, at, standing, err := m.look(ctx, target)
	if err != nil {
		return Status{}, err
	}
	next, err := plan(settings, at, standing)
	if err != nil {
		return Status{}, err
	}
	won, err := m.decide(ctx, at, standing.decision, next)
	if err != nil {
		return Status{}, problem.RolloutUnconfirmed.New("look at the topic's schema status before trying again: %v", err)
	}
	if standing, err = m.settle(ctx, m.tracker(settings, at)); err != nil {
		return Status{}, problem.RolloutUnconfirmed.New("look at the topic's schema status before trying again: %v", err)
	}
	if !won && standing.Active.Number != next.Version {
		return Status{}, problem.RolloutConflict.New("another change came first and made version %d active; this one was not made", standing.Active.Number)
	}
	return m.describe(ctx, access.Everything(), settings, at, standing), nil
}
