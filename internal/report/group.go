// Package report tells teams what their producers send wrong. A report never has a
// value from a record, but it can have field names and map keys.
package report

import (
	"cmp"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// Group is the records of one producer on one topic that have the same violation.
// Reports, alerts and rollouts all use this form.
type Group struct {
	Team     string `json:"team"`
	Producer string `json:"producer"`
	Topic    string `json:"topic"`
	Part     string `json:"part,omitzero"`
	// Path has "*" for each array index.
	Path      string        `json:"path"`
	Code      validate.Code `json:"code"`
	Rule      string        `json:"rule,omitzero"`
	Count     int64         `json:"count"`
	FirstSeen time.Time     `json:"first_seen"`
	LastSeen  time.Time     `json:"last_seen"`
	Message   string        `json:"message"`
	Hint      string        `json:"hint"`
}

// Groups returns the groups of totals, largest first. It merges those that differ
// only in outcome or schema version.
func Groups(teams config.Teams, totals stats.Totals) []Group {
	merged := map[stats.GroupKey]stats.Group{}
	for _, counted := range totals.Groups {
		key := counted.GroupKey
		key.Series = stats.Series{Topic: key.Topic, Producer: key.Producer}
		if earlier, ok := merged[key]; ok {
			counted = earlier.Merge(counted)
		}
		merged[key] = counted
	}
	groups, teamOf := make([]Group, 0, len(merged)), cached(teams.Of)
	for _, g := range merged {
		groups = append(groups, Group{
			Team: teamOf(g.Producer), Producer: g.Producer, Topic: g.Topic, Part: g.Part, Path: g.Path, Code: g.Code, Rule: g.Rule,
			Count: g.Count, FirstSeen: g.First(), LastSeen: g.Last(), Message: g.Message, Hint: g.Hint,
		})
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Producer, b.Producer),
			cmp.Compare(a.Part, b.Part), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Rule, b.Rule))
	})
	return groups
}
