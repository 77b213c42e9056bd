package console

import (
	"cmp"
	"slices"
	"time"

	"schemagate/internal/notify"
	"schemagate/internal/overview"
	"schemagate/internal/report"
)

const topicsPerPage = 48

type overviewPage struct {
	overview.Page
	Origin string
	Period period
	Alerts []notify.Alert
	Cards  []topicCard
	Report report.Report
	Teams  []report.Row
	// NoCounts says why there are no figures.
	NoCounts string
}

type topicCard struct {
	overview.Topic
	Chart *chart
}

func (s *server) showOverview(v *visit) error {
	shown, err := periodNamed(cmp.Or(v.form.Get("period"), "1h"))
	if err != nil {
		return err
	}
	ctx, now := v.Request().Context(), time.Now()
	page := overviewPage{Page: s.Overview.List(ctx, v.form.Get("cursor"), topicsPerPage), Origin: v.origin(), Period: shown}
	rates, ratesErr := s.Reporter.Rates(ctx, shown.start(now))
	page.Report, err = s.Reporter.Report(ctx, report.Query{Since: shown.start(now)})
	page.NoCounts, page.Teams = whyMissing(cmp.Or(err, ratesErr)), s.withQuietTeams(page.Report.Teams)
	halted := map[string]bool{}
	for _, topic := range page.Topics {
		page.Cards = append(page.Cards, topicCard{topic, chartOf(shown, now, rates[topic.Name])})
		halted[topic.Name] = len(topic.Halts) > 0
	}
	// A halt on this page speaks for its own alert.
	page.Alerts = slices.DeleteFunc(s.Alerts.Firing(), func(a notify.Alert) bool { return a.Kind == notify.Halted && halted[a.Topic] })
	return render(v, "overview.html", frame{Title: "Overview"}, page)
}

// Periods leaves out the week, since topics' rates are kept for a day.
func (overviewPage) Periods() []period {
	return slices.DeleteFunc(slices.Clone(periods), func(p period) bool { return p.span > day })
}

func (s *server) withQuietTeams(rows []report.Row) []report.Row {
	for _, team := range s.Config.Teams {
		if !slices.ContainsFunc(rows, func(row report.Row) bool { return row.Name == team.Name }) {
			rows = append(rows, report.Row{Name: team.Name})
		}
	}
	return rows
}
