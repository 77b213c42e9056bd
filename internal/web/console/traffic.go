package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"schemagate/internal/config"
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
	failure error
}

// readTraffic fails only for a period that does not exist.
func (h *Handlers) readTraffic(v *visit, query report.Query, defaultPeriod string, faults int) (traffic, error) {
	shown, err := periodNamed(cmp.Or(v.form.Get("period"), defaultPeriod))
	if err != nil {
		return traffic{}, err
	}
	now := time.Now()
	query.Scope, query.Since = v.Scope(), shown.start(now)
	found, err := h.Reporter.Report(v.Request().Context(), query)
	rates := found.Minutes
	if shown.span > day {
		rates = found.Hours
	}
	// A session's cookie opens no route of the API, so the page serves its own report.
	base := "?period=" + shown.Name + "&format="
	return traffic{
		Report: found, Chart: chartOf(shown, now, rates), Faults: found.Groups[:min(len(found.Groups), faults)],
		Markdown: base + "markdown", CSV: base + "csv", Missing: whyMissing(err), failure: err,
	}, nil
}

func (v *visit) wantsDownload() bool { return v.form.Has("format") }

func (t traffic) download(v *visit) error {
	if t.failure != nil || v.WriteReport(&t.Report, v.form.Get("format")) {
		return t.failure
	}
	return problem.BadRequest.New("format must be markdown or csv")
}

func chartOf(shown period, now time.Time, rates []report.Period) *chart {
	drawn := newChart(shown, now)
	for _, rate := range rates {
		drawn.add(rate.Start, rate.Accepted, rate.Invalid)
	}
	return drawn
}

func (h *Handlers) showTeam(v *visit) error {
	const faultsShown = 100
	team := v.Param("team")
	if !v.Scope().HasTeam(team) {
		return problem.Forbidden.New("only an operator may see the reports of other teams")
	}
	if !slices.ContainsFunc(v.Settings.Teams, func(listed config.Team) bool { return listed.Name == team }) {
		return unknownTeam.New("the config lists no team named %.100q", team)
	}
	page, err := h.readTraffic(v, report.Query{Team: team}, "24h", faultsShown)
	if err != nil {
		return err
	}
	if v.wantsDownload() {
		return page.download(v)
	}
	return render(v, "team.html", frame{Title: team}, page)
}

var unknownTeam = problem.Kind{Name: "unknown-team", Status: http.StatusNotFound, Title: "There is no such team"}
