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
	"schemagate/internal/report/stats"
	"schemagate/registry"
)

// Promotion is an operator's request to make a newer version active.
type Promotion struct {
	By string
	// Version is the one to promote, or 0 for the candidate.
	Version int
	// Force promotes it even if it would refuse records.
	Force bool
	// Seen, if it is set, must still be true. Version must then be its candidate.
	Seen *Seen
}

// Promote makes the candidate active, or a version between the active one and the candidate.
func (m *Manager) Promote(ctx context.Context, settings *config.Config, target contract.Target, wanted Promotion) (Status, error) {
	if err := m.checkSeen(ctx, settings, target, wanted.Seen); err != nil {
		return Status{}, err
	} else if wanted.Seen != nil && wanted.Version < 1 {
		return Status{}, stalePage.New("Nothing was changed, because the page showed no candidate.")
	}
	status, err := m.step(ctx, settings, target, wanted.Seen, func(r *rollout) (decision, error) {
		c, err := r.toPromote(ctx, wanted.Version)
		if err == nil && !wanted.Force {
			err = r.objection(ctx, c)
		}
		if err != nil {
			return decision{}, err
		}
		return r.promotion(c, wanted), nil
	})
	event := access.AuditEvent{Action: access.ActionPromote, By: wanted.By, Err: err}
	m.audit(ctx, settings, target, event, status.Active.Version, slog.Bool("forced", wanted.Force))
	return status, err
}

// toPromote finds the version with the given number, or with 0 the candidate.
func (r *rollout) toPromote(ctx context.Context, number int) (*contract.Contract, error) {
	active := r.Active.Number
	switch latestProblem := r.options.Finder.Problem(valuesOf(r.entry, r.subject)); {
	case r.hasNewer() && (number == 0 || number == r.newest.Number):
		if r.unusable != nil {
			return nil, problem.RolloutConflict.New("%v", r.unusable)
		}
		return r.Candidate, nil
	case number != 0 && number <= active:
		return nil, problem.RolloutConflict.New("version %d of subject %q cannot be promoted: it is not newer than the active version, %d", number, r.subject, active)
	case r.hasNewer() && number < r.newest.Number:
	case latestProblem != nil:
		return nil, problem.RolloutConflict.New("there is nothing to promote: %v", latestProblem)
	case number == 0:
		return nil, problem.RolloutConflict.New("there is nothing to promote: version %d of subject %q is the newest, and is active", active, r.subject)
	default:
		return nil, problem.RolloutConflict.New("version %d of subject %q cannot be promoted: the gateway knows no version that new", number, r.subject)
	}
	version, err := r.options.Registry.Version(ctx, r.subject, number)
	if errors.Is(err, registry.ErrUnavailable) {
		return nil, contract.RegistryProblem(r.subject, err)
	} else if err != nil {
		return nil, problem.RolloutConflict.New("version %d of subject %q cannot be promoted: %v", number, r.subject, err)
	}
	between, err := contract.Compile(r.entry, version, contract.Value)
	if err != nil {
		return nil, problem.RolloutConflict.New("%v", err)
	}
	return between, nil
}

func (r *rollout) promotion(c *contract.Contract, wanted Promotion) decision {
	next := decision{Change: Change{Action: Promoted, By: wanted.By, Forced: wanted.Force}, Version: c.Version, Previous: r.Active.Number}
	if c != r.Candidate && r.decision != nil {
		next.Held = r.decision.Held // Otherwise a newer version that was rolled back from would become active by itself.
	}
	return next
}

// objection says which records a version would refuse, or returns nil. Shadow checks
// run only against the candidate, so they say little about an older version.
func (r *rollout) objection(ctx context.Context, c *contract.Contract) error {
	if err := r.options.Stats.Sync(ctx); err != nil {
		return problem.KafkaUnavailable.New("the shadow checks cannot be read, so nothing was promoted: %v", err)
	}
	e := r.evidenceOn(ctx, c)
	if len(e.breaking) == 0 {
		return r.tryRecent(ctx, c, e)
	}
	groups := report.Groups(r.settings.Teams, e.Totals)
	named := slices.Clone(e.breaking)
	for i, producer := range named {
		if at := slices.IndexFunc(groups, func(g report.Group) bool { return g.Producer == producer }); at >= 0 {
			named[i] += " (" + groups[at].Message + ")"
		}
	}
	cure := fmt.Sprintf("A producer counts as fixed once its records pass and none has failed for at least %v, or once it pins ?version=", r.settings.Alerts.Window)
	if c != r.Candidate {
		cure = "They failed while it was the newest version, and live records are not checked against it any more"
	} else if slices.Contains(e.breaking, stats.Other) {
		cure += ". Failures under " + stats.Other + " have lost their producer's name, and block for a day"
	}
	return problem.CandidateFailing.New("version %d would refuse records from %s. %s; or use force to promote it anyway", c.Version, listed(named), cure)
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
func (r *rollout) promoteIfProven(ctx context.Context, t *tracker) {
	c, automatic := r.Candidate, r.entry.PromoteAfterRecords > 0 || r.entry.PromoteAfter > 0
	if !automatic || c == nil || r.decision.HoldsBack(r.newest) || time.Now().Before(t.nextPromotion) || !r.proven(ctx) {
		return
	}
	if err := r.objection(ctx, c); err != nil {
		// The objection may have read the topic's records, which is too costly to do at every tick.
		t.nextPromotion = time.Now().Add(r.settings.Alerts.Window)
		r.options.Logger.Info("an automatic promotion waits", "topic", r.topic, "subject", r.subject, "cause", err)
		return
	}
	if !r.proven(ctx) { // The objection has brought in other replicas' latest counts.
		return
	}
	next := r.promotion(c, Promotion{By: "automatic"})
	if won, _ := r.decide(ctx, r.place, r.decision, next); won {
		access.AuditEvent{Action: access.ActionPromote, Topic: r.topic, By: next.By}.Log(ctx, r.options.Logger,
			slog.Bool("forced", false), slog.String("subject", r.subject), slog.Int("version", next.Version))
	}
}
