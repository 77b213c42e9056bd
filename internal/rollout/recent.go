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
	Target   contract.Target
	Settings *config.Topic
	Trial    *Trial
	// Skip, if it is set, leaves records out. The id is 0 for a record that names no schema.
	Skip func(schemaID int, written time.Time) bool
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
// They stand in for the producers that shadow checks have not seen.
func (m *Manager) tryRecent(ctx context.Context, settings *config.Topic, at place, c *candidate, e evidence, shadowed bool) error {
	writers := m.writersOf(ctx, settings, at, e, shadowed)
	unchecked, sawTraffic := writers.unchecked(), shadowed && len(e.Counts) > 0
	if sawTraffic && len(unchecked) == 0 {
		return nil
	}
	result, err := m.options.Sampler.TryRecent(ctx, SampleRequest{Target: at.target(settings), Settings: settings, Trial: c.trial, Skip: writers.excuse})
	if err != nil {
		return problem.Of(err).Kind.New("the topic's recent records could not be tried, so nothing was promoted; force promotes without them: %v", err)
	}
	var faults []string
	for _, group := range result.Groups {
		// A fault that shadow checks have traced to a producer was judged there.
		traced := slices.ContainsFunc(e.Groups, func(g stats.Group) bool {
			return writers.excused[g.Producer] && g.Path == group.Path && g.Code == group.Code && g.Rule == group.Rule
		})
		if !traced {
			faults = append(faults, strings.TrimPrefix(group.Path+": ", ": ")+group.Message)
		}
	}
	unseen := "It has been checked against no live records"
	if sawTraffic {
		unseen = "It has been checked against no live records from " + listed(unchecked)
	}
	switch {
	case len(faults) > 0:
		return problem.CandidateFailing.New("version %d would refuse %d of the topic's %d recent records (%s). %s; force promotes anyway",
			c.Number, result.WouldReject, result.Sampled, listed(faults), unseen)
	case result.Inconclusive() && !sawTraffic:
		return problem.CandidateFailing.New("version %d cannot be tried, because %d of the topic's recent records could not be read: %s. %s; force promotes anyway",
			c.Number, result.Unreadable, result.UnreadableCause, unseen)
	}
	return nil
}

// target undoes Target.Subject.
func (at place) target(settings *config.Topic) contract.Target {
	switch settings.SubjectStrategy {
	case config.ByRecord:
		return contract.Target{Topic: at.topic, Record: at.subject}
	case config.ByTopicRecord:
		return contract.Target{Topic: at.topic, Record: strings.TrimPrefix(at.subject, at.topic+"-")}
	default:
		return contract.Target{Topic: at.topic}
	}
}
