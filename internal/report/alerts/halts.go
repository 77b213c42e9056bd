package alerts

import (
	"context"
	"strconv"

	"schemagate/internal/halt"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

// checkHalts reads only memory, so it can look at every topic in every evaluation.
func (e *evaluation) checkHalts(ctx context.Context) error {
	inForce := map[string]bool{}
	for _, topic := range e.poller.topics(e.settings) {
		halts, err := e.options.Halts.InForce(ctx, topic)
		if err != nil {
			return err
		}
		for _, h := range halts {
			cause := causeOf(Halted, topic, hashOf(h.Producer, strconv.FormatInt(h.Time.UnixMilli(), 10)))
			if inForce[cause] = true; e.firing[cause] == nil {
				e.fire(cause, e.haltAlert(topic, h))
			}
		}
	}
	for cause, n := range e.firing {
		if n.Firing.Kind == Halted && !inForce[cause] {
			e.resolve(*n, *n.Firing, "The halt was lifted.", e.now)
		}
	}
	return nil
}

func (e *evaluation) haltAlert(topic string, h halt.Halt) fullAlert {
	alert := fullAlert{Teams: map[string]int64{}, Alert: Alert{
		Kind: Halted, Topic: topic, Producer: h.Producer, WindowStart: stats.PeriodStart(h.Time, e.window),
		Message: "The " + h.Stops(topic) + " is halted until an operator resumes it: " + h.Why(),
	}}
	producer := h.Producer
	if h.Cause == halt.InvalidRecord {
		grouper := stats.NewGrouper()
		grouper.Add(stats.Series{Topic: topic, Producer: h.By, Outcome: stats.Rejected}, h.Time, h.Violations)
		producer, alert.Count, alert.Groups = h.By, 1, largest(report.Groups(e.settings.Teams, grouper.Totals()))
	}
	if team := e.settings.Teams.Of(producer); team != "" && producer != "" {
		alert.Teams[team] = alert.Count
	}
	return alert
}
