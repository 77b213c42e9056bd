package rollout

import (
	"context"
	"slices"
	"strings"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

// Sampler tries a schema on the newest records that a topic holds. Its errors are *problem.Error.
type Sampler interface {
	TryRecent(context.Context, SampleRequest) (SampleResult, error)
}

// SampleRequest says which schema to try on which records.
type SampleRequest struct {
	Settings *config.Config
	Topic    *config.Topic
	Target   contract.Target
	Contract *contract.Contract
	// Skip, if it is set, leaves records out. The id is 0 for a record that names no schema.
	Skip func(schemaID int, written time.Time) bool
	// TrustedOnly leaves out what ingest keys wrote.
	TrustedOnly bool
}

// SampleResult is how recent records fare against a schema. Tombstones and
// the records of the topic's other subjects are in none of its counts.
type SampleResult struct {
	// Sampled records were tried. Unreadable ones could not be.
	Sampled    int `json:"sampled"`
	Unreadable int `json:"unreadable"`
	// UnreadableCause is the most common reason, and what to do about it.
	UnreadableCause string         `json:"unreadable_cause,omitzero"`
	WouldReject     int            `json:"would_reject"`
	Groups          []report.Group `json:"groups"`
}

// Inconclusive reports whether most records could not be read, so that the rest say too little about the topic.
func (r SampleResult) Inconclusive() bool { return r.Unreadable > r.Sampled }

// tryRecent objects to a version that would refuse the topic's recent records.
// That covers the producers that shadow checks have not seen.
func (r *rollout) tryRecent(ctx context.Context, c *contract.Contract, e evidence) error {
	shadowed := c == r.Candidate
	target, _ := contract.TargetOf(r.entry, r.topic, r.subject) // The subject was made from a target.
	writers := r.writersOf(ctx, e, shadowed)
	unchecked, sawTraffic := writers.unchecked(), shadowed && len(e.Counts) > 0
	if sawTraffic && len(unchecked) == 0 {
		return nil
	}
	result, err := r.options.Sampler.TryRecent(ctx, SampleRequest{Settings: r.settings, Topic: r.entry, Target: target, Contract: c, Skip: writers.excuse, TrustedOnly: true})
	if err != nil {
		return problem.Of(err).Kind.New("the topic's recent records could not be tried, so nothing was promoted; force promotes without them: %v", err)
	}
	var violations []string
	for _, group := range result.Groups {
		// If shadow checks have traced a violation to a producer, they have decided whether it is fixed.
		traced := slices.ContainsFunc(e.Groups, func(g stats.Group) bool {
			return writers.excused[g.Producer] && g.Path == group.Path && g.Code == group.Code && g.Rule == group.Rule
		})
		if !traced {
			violations = append(violations, strings.TrimPrefix(group.Path+": ", ": ")+group.Message)
		}
	}
	unseen := "It has been checked against no live records"
	if sawTraffic {
		unseen = "It has been checked against no live records from " + listed(unchecked)
	}
	switch {
	case len(violations) > 0:
		return problem.CandidateFailing.New("version %d would refuse %d of the topic's %d recent records (%s). %s; or use force to promote it anyway",
			c.Version, result.WouldReject, result.Sampled, listed(violations), unseen)
	case result.Inconclusive() && !sawTraffic:
		return problem.CandidateFailing.New("version %d cannot be tried, because %d of the topic's recent records could not be read: %s. %s; or use force to promote it anyway",
			c.Version, result.Unreadable, result.UnreadableCause, unseen)
	}
	return nil
}
