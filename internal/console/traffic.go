package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/httpreq"
	"schemagate/internal/problem"
	"schemagate/internal/report"
)

// traffic is a report, ready to be drawn.
type traffic struct {
	report.Report
	Chart *chart
	// Faults are the largest of the report's groups.
	Faults []report.Finding
	// Markdown and CSV are links to the whole report.
	Markdown, CSV string
	// Missing says why there is no report.
	Missing string
}

// readTraffic fails only for a period that does not exist.
func (s *server) readTraffic(v *visit, query report.Query, defaultPeriod string, faults int) (traffic, error) {
	shown, err := periodNamed(cmp.Or(v.form.Get("period"), defaultPeriod))
	if err != nil {
		return traffic{}, err
	}
	now := time.Now()
	query.Scope, query.Since = s.scope(v), shown.start(now)
	found, err := s.Reporter.Report(v.Request().Context(), query)
	rates := found.Minutes
	if shown.span > day {
		rates = found.Hours
	}
	link := url.Values{"since": {shown.Name}, "team": {query.Team}}
	if query.Topic != "" {
		link = url.Values{"since": {shown.Name}, "topic": {query.Topic}}
	}
	base := "/v1/reports?" + link.Encode() + "&format="
	return traffic{
		Report: found, Chart: chartOf(shown, now, rates), Faults: found.Groups[:min(len(found.Groups), faults)],
		Markdown: base + "markdown", CSV: base + "csv", Missing: whyMissing(err),
	}, nil
}

func chartOf(shown period, now time.Time, rates []report.Period) *chart {
	drawn := newChart(shown, now)
	for _, rate := range rates {
		drawn.add(rate.Start, rate.Accepted, rate.Invalid)
	}
	return drawn
}

func (s *server) showTeam(v *visit) error {
	const faultsShown = 100
	team := httpreq.PathParam(v, "team")
	if !s.scope(v).HasTeam(team) {
		return problem.Forbidden.New("only an operator may see the reports of other teams")
	}
	if !s.hasTeam(team) {
		return unknownTeam.New("the config lists no team named %.100q", team)
	}
	page, err := s.readTraffic(v, report.Query{Team: team}, "24h", faultsShown)
	if err != nil {
		return err
	}
	return render(v, "team.html", frame{Title: team}, page)
}

var unknownTeam = problem.Kind{Name: "unknown-team", Status: http.StatusNotFound, Title: "There is no such team"}

func (s *server) hasTeam(name string) bool {
	return slices.ContainsFunc(s.Config.Now().Teams, func(team config.Team) bool { return team.Name == name })
}
