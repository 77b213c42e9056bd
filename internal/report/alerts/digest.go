package alerts

import (
	"strconv"
	"time"

	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

// digest is what one team sent wrong from Since up to Until, in the form that webhooks get.
type digest struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Team     string    `json:"team"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until"`
	Accepted int64     `json:"accepted"`
	Invalid  int64     `json:"invalid"`
	// Errant records are those of the team's own topics that a consumer gave up on.
	Errant int64 `json:"errant"`
	// Groups count within the period, but their FirstSeen looks back a week.
	Groups []report.Group `json:"groups"`
	// MoreGroups is how many smaller ones are left out.
	MoreGroups int    `json:"more_groups,omitzero"`
	URL        string `json:"url,omitzero"`
}

// digestMark is where a team's next digest begins.
type digestMark struct {
	Until time.Time `json:"until"`
}

func (r *round) writeDigests() {
	marks := r.digests.all()
	for _, team := range r.options.Config.Now().Teams {
		if team.Digest == 0 {
			continue
		}
		mark, known := marks[team.Name]
		delete(marks, team.Name)
		since := mark.Until
		if !known {
			since = floor(r.options.Config.Since(), team.Digest)
		}
		if until := r.writeDigest(team.Name, since, team.Digest); !known || until.After(since) {
			r.changes = append(r.changes, r.digests.set(team.Name, digestMark{until}))
		}
	}
	for team := range marks {
		r.changes = append(r.changes, r.digests.remove(team))
	}
}

// writeDigest covers all the whole periods from since on, and returns where they end.
func (r *round) writeDigest(team string, since time.Time, every time.Duration) (until time.Time) {
	id := nameOf(r.options.Config.Now().Kafka.Prefix, "digest", team, strconv.FormatInt(since.Unix(), 10))
	if n, stored := r.notices.get(id); stored && n.Digest != nil {
		return n.Digest.Until // the last sender stopped before it moved the mark
	}
	until = floor(r.now.Add(-r.lag()), every)
	if !until.After(since) || !r.settled() {
		return since
	}
	totals := r.options.Stats.Total(r.resolutionFor(since, until), since, until, r.concerning(team))
	d := &digest{
		ID: id, Kind: "digest", Team: team, Since: since, Until: until, URL: r.link("teams", team), Accepted: totals.Records(stats.Accepted),
		Invalid: totals.Records(stats.Rejected, stats.DeadLettered, stats.Dropped), Errant: totals.Records(stats.Errant),
	}
	if d.Invalid+d.Errant > 0 {
		groups := report.Groups(r.options.Config.Now().Teams, totals)
		d.Groups = r.backdated(team, largest(groups))
		d.MoreGroups = len(groups) - len(d.Groups)
		r.store(notice{ID: id, Digest: d})
	}
	return until
}

// concerning picks what a team sent in earnest, and the errant records of its
// topics. Those are counted under whoever reported them, who did nothing wrong.
func (r *round) concerning(team string) stats.Filter {
	return func(series stats.Series) bool {
		if series.Outcome == stats.Errant {
			topic, open := r.options.Config.Now().Topics.Find(series.Topic)
			return open && topic.Team == team
		}
		return isSent(series.Outcome) && r.options.Config.Now().Teams.Of(series.Producer) == team
	}
}

// resolutionFor returns the coarsest counts that can be cut at both ends.
func (r *round) resolutionFor(since, until time.Time) stats.Resolution {
	cuts := func(span time.Duration) bool {
		return floor(since, span).Equal(since) && floor(until, span).Equal(until)
	}
	switch {
	case cuts(time.Hour):
		return stats.Hours
	case cuts(time.Minute) && r.now.Sub(since) < stats.MinutesKept:
		return stats.Minutes
	}
	return r.finestSince(since)
}

// backdated tells a fault that has gone on for days from one that is new.
func (r *round) backdated(team string, groups []report.Group) []report.Group {
	week := r.options.Stats.Total(stats.Hours, r.now.Add(-stats.HoursKept), time.Time{}, r.concerning(team))
	for _, old := range week.Groups {
		for i := range groups {
			g := &groups[i]
			if old.Topic == g.Topic && old.Producer == g.Producer && old.Part == g.Part && old.Path == g.Path &&
				old.Code == g.Code && old.Rule == g.Rule && old.First().Before(g.FirstSeen) {
				g.FirstSeen = old.First()
			}
		}
	}
	return groups
}
