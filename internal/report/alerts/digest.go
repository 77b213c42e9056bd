package alerts

import (
	"strconv"
	"time"

	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

// digest sums up one team's invalid records from Since up to Until. It is the JSON that webhooks get.
type digest struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Team     string    `json:"team"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until"`
	Accepted int64     `json:"accepted"`
	Invalid  int64     `json:"invalid"`
	// Observed is the part of Invalid that was written all the same.
	Observed int64 `json:"observed,omitzero"`
	// Errant records are counted for the topics that the team owns.
	Errant int64 `json:"errant"`
	// Groups count within the period, but their FirstSeen looks back a week.
	Groups []report.Group `json:"groups"`
	// MoreGroups is how many smaller groups are left out.
	MoreGroups int    `json:"more_groups,omitzero"`
	URL        string `json:"url,omitzero"`
}

// digestCursor is where a team's next digest begins.
type digestCursor struct {
	Until time.Time `json:"until"`
}

func (e *evaluation) writeDigests() {
	cursors := e.digests.All()
	for _, team := range e.settings.Teams {
		if team.Digest == 0 {
			continue
		}
		cursor, known := cursors[team.Name]
		delete(cursors, team.Name)
		since := cursor.Until
		if !known {
			since = stats.PeriodStart(e.options.Config.Since(), team.Digest)
		}
		if until := e.writeDigest(team.Name, since, team.Digest); !known || until.After(since) {
			e.changes = append(e.changes, e.digests.Set(team.Name, digestCursor{until}))
		}
	}
	for team := range cursors {
		e.changes = append(e.changes, e.digests.Remove(team))
	}
}

// writeDigest stores one digest for all the complete periods after since, unless
// they have nothing to report. It returns where the next digest begins.
func (e *evaluation) writeDigest(team string, since time.Time, every time.Duration) (until time.Time) {
	id := hashOf(e.settings.Kafka.Prefix, "digest", team, strconv.FormatInt(since.Unix(), 10))
	if n, stored := e.notices.Get(id); stored && n.Digest != nil {
		return n.Digest.Until // the last sender stopped before it stored the cursor
	}
	until = stats.PeriodStart(e.now.Add(-e.countDelay()), every)
	if !until.After(since) || !e.recovered() {
		return since
	}
	totals := e.options.Stats.Total(e.resolutionFor(since, until), since, until, e.digestFilter(team))
	d := &digest{
		ID: id, Kind: "digest", Team: team, Since: since, Until: until, URL: e.consoleURL("teams", team), Accepted: totals.Records(stats.Accepted),
		Invalid:  totals.Records(stats.Rejected, stats.DeadLettered, stats.Dropped, stats.Observed),
		Observed: totals.Records(stats.Observed), Errant: totals.Records(stats.Errant),
	}
	if d.Invalid+d.Errant > 0 {
		groups := report.Groups(e.settings.Teams, totals)
		d.Groups = e.withFirstSeen(team, largest(groups))
		d.MoreGroups = len(groups) - len(d.Groups)
		e.store(notice{ID: id, Digest: d})
	}
	return until
}

// digestFilter picks the records that a team sent, and the errant records of its topics.
// The producer of an errant series is the consumer that reported it, so it is ignored.
func (e *evaluation) digestFilter(team string) stats.Filter {
	return func(series stats.Series) bool {
		if series.Outcome == stats.Errant {
			topic, open := e.settings.Topics.Find(series.Topic)
			return open && topic.Team == team
		}
		return sentRate.whole(series) && e.teamOf(series.Producer) == team
	}
}

// resolutionFor returns the coarsest resolution whose periods start at both since and until.
func (e *evaluation) resolutionFor(since, until time.Time) stats.Resolution {
	aligned := func(span time.Duration) bool {
		return stats.PeriodStart(since, span).Equal(since) && stats.PeriodStart(until, span).Equal(until)
	}
	switch {
	case aligned(time.Hour):
		return stats.Hours
	case aligned(time.Minute) && e.hasMinutesSince(since):
		return stats.Minutes
	}
	return e.finestSince(since)
}

// withFirstSeen looks for each group in the last week, so that readers can tell
// an old violation from a new one.
func (e *evaluation) withFirstSeen(team string, groups []report.Group) []report.Group {
	week := e.options.Stats.Total(stats.Hours, e.now.Add(-stats.HoursKept), time.Time{}, e.digestFilter(team))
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
