package console

import (
	"cmp"
	"time"

	"schemagate/internal/problem"
	"schemagate/internal/report"
)

// traffic is a report, ready to be drawn.
type traffic struct {
	report.Report
	Chart *chart
	// These are the largest of the report's groups, and of its audits'.
	Largest, LargestAudited []report.Finding
	// Markdown and CSV are links to the whole report.
	Markdown, CSV string
	// Missing says why there is no report.
	Missing string
	failure error
}

// readTraffic fails only for a period that does not exist. If the report fails, Missing says why.
func (h *Handlers) readTraffic(v *visit, query report.Query, defaultPeriod string, groupsShown int) (traffic, error) {
	shown, err := periodNamed(cmp.Or(v.form.Get("period"), defaultPeriod))
	if err != nil {
		return traffic{}, err
	}
	now := time.Now()
	query.Scope, query.Since = v.Scope(), shown.start(now)
	found, err := h.Reporter.Report(v.Request().Context(), v.Settings, query)
	rates := found.Minutes
	if shown.span > day {
		rates = found.Hours
	}
	// The API does not accept a session's cookie, so the page serves the downloads itself.
	base := "?period=" + shown.Name + "&format="
	return traffic{
		Report: found, Chart: chartOf(shown, now, rates), Largest: found.Groups[:min(len(found.Groups), groupsShown)],
		LargestAudited: found.AuditGroups[:min(len(found.AuditGroups), groupsShown)],
		Markdown:       base + "markdown", CSV: base + "csv", Missing: whyMissing(err), failure: err,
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
	const groupsShown = 100
	team := v.Param("team")
	if err := report.CheckTeam(v.Settings, v.Scope(), team); err != nil {
		return err
	}
	page, err := h.readTraffic(v, report.Query{Team: team}, "24h", groupsShown)
	if err != nil {
		return err
	}
	if v.wantsDownload() {
		return page.download(v)
	}
	return render(v, "team.html", frame{Title: team}, page)
}
