package console

import (
	"cmp"
	"slices"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/inspect/overview"
	"schemagate/internal/report"
	"schemagate/internal/report/alerts"
)

const topicsPerPage = 48

type overviewPage struct {
	overview.Page
	Viewer viewer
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

func (h *Handlers) showOverview(v *visit) error {
	shown, err := periodNamed(cmp.Or(v.form.Get("period"), "1h"))
	if err != nil {
		return err
	}
	ctx, scope, now := v.Request().Context(), v.Scope(), time.Now()
	page := overviewPage{Page: h.Overview.List(ctx, v.Settings, scope, v.form.Get("cursor"), topicsPerPage), Viewer: v.viewer(), Period: shown}
	rates, ratesErr := h.Reporter.Rates(ctx, scope, shown.start(now))
	page.Report, err = h.Reporter.Report(ctx, report.Query{Scope: scope, Since: shown.start(now)})
	page.NoCounts, page.Teams = whyMissing(cmp.Or(err, ratesErr)), v.withQuietTeams(page.Report.Teams)
	for _, topic := range page.Topics {
		page.Cards = append(page.Cards, topicCard{topic, chartOf(shown, now, rates[topic.Name])})
	}
	page.Alerts = h.alertsBeside(v, page.Topics...)
	anyHalt := slices.ContainsFunc(page.Topics, func(topic overview.Topic) bool { return len(topic.Halts) > 0 })
	page.Calm = len(page.Alerts) == 0 && !anyHalt && page.NoCounts == "" && !page.Report.Stale
	return render(v, "overview.html", frame{Title: "Overview"}, page)
}

// Periods leaves out the week, since topics' rates are kept for a day.
func (overviewPage) Periods() []period {
	return slices.DeleteFunc(slices.Clone(periods), func(p period) bool { return p.span > day })
}

func (v *visit) withQuietTeams(rows []report.Row) []report.Row {
	scope := v.Scope()
	for _, team := range v.Settings.Teams {
		if scope.HasTeam(team.Name) && !slices.ContainsFunc(rows, func(row report.Row) bool { return row.Name == team.Name }) {
			rows = append(rows, report.Row{Name: team.Name})
		}
	}
	return rows
}

type shownAlert struct {
	alerts.Alert
	// Watched says that the topic is another program's, and has no page.
	Watched bool
}

// alertsBeside leaves out the alerts for the halts of topics, which the page shows in full.
func (h *Handlers) alertsBeside(v *visit, topics ...overview.Topic) (shown []shownAlert) {
	scope := v.Scope()
	for _, alert := range h.Alerts.Firing() {
		showsHalt := func(topic overview.Topic) bool { return topic.Name == alert.Topic && len(topic.Halts) > 0 }
		if alert.Kind == alerts.Halted && slices.ContainsFunc(topics, showsHalt) {
			continue
		}
		alert.Groups = slices.DeleteFunc(alert.Groups, func(group report.Group) bool { return !scope.HasProducer(group.Producer) })
		if concerns(scope, alert, topics) {
			_, err := v.Settings.Topic(alert.Topic)
			shown = append(shown, shownAlert{alert, err != nil})
		}
	}
	return shown
}

// concerns reports whether a scope is shown an alert, whose groups have been cut down to the scope's.
func concerns(scope access.Scope, alert alerts.Alert, topics []overview.Topic) bool {
	if !scope.HasTopic(alert.Topic) {
		return false
	}
	switch {
	case scope.HasEveryone(), alert.Kind == alerts.SchemaUnusable:
		return true
	case alert.Kind == alerts.DeadLettersExpiring:
		return slices.ContainsFunc(topics, func(topic overview.Topic) bool {
			return topic.Name == alert.Topic && topic.DeadLetters != nil && topic.DeadLetters.Open > 0
		})
	}
	return len(alert.Groups) > 0
}
