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
	Alerts []shownAlert
	// Calm says that no alert is firing, as far as can be known.
	Calm   bool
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
	for _, topic := range page.Topics {
		page.Cards = append(page.Cards, topicCard{topic, chartOf(shown, now, rates[topic.Name])})
	}
	page.Alerts = s.alertsBeside(page.Topics...)
	anyHalt := slices.ContainsFunc(page.Topics, func(topic overview.Topic) bool { return len(topic.Halts) > 0 })
	page.Calm = len(page.Alerts) == 0 && !anyHalt && page.NoCounts == "" && !page.Report.Stale
	return render(v, "overview.html", frame{Title: "Overview"}, page)
}

// Periods leaves out the week, since topics' rates are kept for a day.
func (overviewPage) Periods() []period {
	return slices.DeleteFunc(slices.Clone(periods), func(p period) bool { return p.span > day })
}

func (s *server) withQuietTeams(rows []report.Row) []report.Row {
	for _, team := range s.Config.Now().Teams {
		if !slices.ContainsFunc(rows, func(row report.Row) bool { return row.Name == team.Name }) {
			rows = append(rows, report.Row{Name: team.Name})
		}
	}
	return rows
}

type shownAlert struct {
	notify.Alert
	// Watched says that the topic is another program's, and has no page.
	Watched bool
}

// alertsBeside leaves out the alerts for the halts of topics, which the page shows in full.
func (s *server) alertsBeside(topics ...overview.Topic) (alerts []shownAlert) {
	for _, alert := range s.Alerts.Firing() {
		showsHalt := func(topic overview.Topic) bool { return topic.Name == alert.Topic && len(topic.Halts) > 0 }
		if alert.Kind != notify.Halted || !slices.ContainsFunc(topics, showsHalt) {
			_, err := s.Pipeline.Topic(alert.Topic)
			alerts = append(alerts, shownAlert{alert, err != nil})
		}
	}
	return alerts
}
