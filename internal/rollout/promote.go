package rollout

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/internal/report"
	"schemagate/registry"
)

// Promotion is an operator's request to make a newer version active.
type Promotion struct {
	By string
	// Version is the one to promote, or 0 for the candidate.
	Version int
	// Force promotes it even if it would refuse records.
	Force bool
}

// Promote makes the candidate active, or a version between the active one and the candidate.
func (m *Manager) Promote(ctx context.Context, target contract.Target, wanted Promotion) (status Status, err error) {
	defer func() {
		m.audit(ctx, access.ActionPromote, target, wanted.By, status.Active.Version, err, slog.Bool("forced", wanted.Force))
	}()
	return m.step(ctx, target, func(settings *config.Topic, at place, standing Standing) (decision, error) {
		c, err := m.toPromote(ctx, settings, at, standing, wanted.Version)
		switch {
		case err != nil:
		case c.unusable != nil:
			err = problem.RolloutConflict.New("%s", unusable(c.Version, c.unusable))
		case !wanted.Force:
			err = m.objection(ctx, settings, at, c, c == standing.candidate)
		}
		if err != nil {
			return decision{}, err
		}
		return promotion(standing, c, wanted), nil
	})
}

// toPromote finds the version with the given number, or with 0 the candidate.
func (m *Manager) toPromote(ctx context.Context, settings *config.Topic, at place, standing Standing, number int) (*candidate, error) {
	newest, active := standing.candidate, standing.Active.Number
	switch passedOver := m.problemOf(usage{settings: settings, subject: at.subject}); {
	case newest != nil && (number == 0 || number == newest.Number):
		return newest, nil
	case number != 0 && number <= active:
		return nil, problem.RolloutConflict.New("version %d of subject %q cannot be promoted: it is not newer than the active version, %d", number, at.subject, active)
	case newest != nil && number < newest.Number:
	case passedOver != nil:
		return nil, problem.RolloutConflict.New("there is nothing to promote: %v", passedOver)
	case number == 0:
		return nil, problem.RolloutConflict.New("there is nothing to promote: version %d of subject %q is the newest, and is active", active, at.subject)
	default:
		return nil, problem.RolloutConflict.New("version %d of subject %q cannot be promoted: the gateway knows no version that new", number, at.subject)
	}
	version, err := m.options.Registry.Version(ctx, at.subject, number)
	if errors.Is(err, registry.ErrUnavailable) {
		return nil, RegistryProblem(at.subject, err)
	} else if err != nil {
		return nil, problem.RolloutConflict.New("version %d of subject %q cannot be promoted: %v", number, at.subject, err)
	}
	between := &candidate{Version: version}
	between.trial, between.unusable = m.trialOf(settings, version)
	return between, nil
}

func promotion(standing Standing, c *candidate, wanted Promotion) decision {
	next := decision{Change: Change{Action: Promoted, By: wanted.By, Forced: wanted.Force}, Version: c.Number, Previous: standing.Active.Number}
	if c != standing.candidate && standing.decision != nil {
		next.Held = standing.decision.Held // Otherwise a newer version that was rolled back from would follow by itself.
	}
	return next
}

// objection says which records a version would refuse. Live records are checked
// only against the newest version, so only that one is shadowed.
func (m *Manager) objection(ctx context.Context, settings *config.Topic, at place, c *candidate, shadowed bool) error {
	if err := m.options.Stats.Sync(ctx); err != nil {
		return problem.KafkaUnavailable.New("the shadow checks cannot be read, so nothing was promoted: %v", err)
	}
	e := m.evidenceOn(ctx, settings, at, c)
	if len(e.breaking) == 0 {
		return m.tryRecent(ctx, settings, at, c, e, shadowed)
	}
	groups := report.Groups(m.options.Config.Now().Teams, e.Totals)
	named := slices.Clone(e.breaking)
	for i, producer := range named {
		if at := slices.IndexFunc(groups, func(g report.Group) bool { return g.Producer == producer }); at >= 0 {
			named[i] += " (" + groups[at].Message + ")"
		}
	}
	cure := fmt.Sprintf("A producer counts as fixed once its records pass and none has failed for at least %v, or once it pins ?version=", m.options.Config.Now().Alerts.Window)
	if !shadowed {
		cure = "They failed while it was the newest version, and live records are not checked against it any more"
	}
	return problem.CandidateFailing.New("version %d would refuse records from %s. %s; force promotes anyway", c.Number, listed(named), cure)
}

// listed joins the first few items, and counts the rest.
func listed(items []string) string {
	const most = 10
	if len(items) > most {
		return fmt.Sprintf("%s, %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// promoteIfProven runs on every replica. They all name the same decision to follow, so only one counts.
func (m *Manager) promoteIfProven(ctx context.Context, t *tracker, standing Standing) {
	c, automatic := standing.candidate, t.settings.PromoteAfterRecords > 0 || t.settings.PromoteAfter > 0
	if !automatic || !standing.Shadowed() || standing.decision.holdsBack(c.Version) || time.Now().Before(t.nextPromotion) || !m.proven(ctx, t, c) {
		return
	}
	if err := m.objection(ctx, t.settings, t.place, c, true); err != nil {
		// The try may have read the topic, which is too costly for every tick.
		t.nextPromotion = time.Now().Add(m.options.Config.Now().Alerts.Window)
		m.options.Logger.Info("an automatic promotion waits", "topic", t.topic, "subject", t.subject, "cause", err)
		return
	}
	if !m.proven(ctx, t, c) { // The objection has brought in other replicas' latest counts.
		return
	}
	next := promotion(standing, c, Promotion{By: "automatic"})
	if won, _ := m.decide(ctx, t.place, standing.decision, next); won {
		access.AuditEvent{Action: access.ActionPromote, Topic: t.topic, By: next.By}.Log(ctx, m.options.Logger,
			slog.Bool("forced", false), slog.String("subject", t.subject), slog.Int("version", next.Version))
	}
}
