package alerts

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"schemagate/internal/halt"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
)

// judgeHalts reads only memory, so it can look at every topic in every round.
func (r *round) judgeHalts(ctx context.Context) error {
	inForce := map[string]bool{}
	for _, topic := range r.topicsKnown(r.survey.listed()) {
		halts, err := r.options.Halts.InForce(ctx, topic)
		if err != nil {
			return err
		}
		for _, h := range halts {
			cause := causeOf(Halted, topic, nameOf(h.Producer, strconv.FormatInt(h.Time.UnixMilli(), 10)))
			if inForce[cause] = true; r.open[cause] == nil {
				r.fire(cause, r.haltAlert(topic, h))
			}
		}
	}
	for cause, n := range r.open {
		if n.Firing.Kind == Halted && !inForce[cause] {
			r.resolve(*n, *n.Firing, "The halt was lifted.", r.now)
		}
	}
	return nil
}

func (r *round) haltAlert(topic string, h halt.Halt) edition {
	e := edition{Teams: map[string]int64{}, Alert: Alert{
		Kind: Halted, Topic: topic, Producer: h.Producer, WindowStart: floor(h.Time, r.window),
		Message: "The " + h.Stops(topic) + " is halted until an operator resumes it: " + h.Why(),
	}}
	producer := h.Producer
	if h.Cause == halt.InvalidRecord {
		faults := stats.NewGrouper()
		faults.Add(stats.Series{Topic: topic, Producer: h.By, Outcome: stats.Rejected}, h.Time, h.Violations)
		producer, e.Count, e.Groups = h.By, 1, largest(report.Groups(r.options.Config.Now().Teams, faults.Totals()))
	}
	if team := r.options.Config.Now().Teams.Of(producer); team != "" && producer != "" {
		e.Teams[team] = e.Count
	}
	return e
}

// topicsKnown returns the topics that the config names, that have an alert
// firing, or that are open and either listed or in recent use.
func (s *Service) topicsKnown(listed []string) []string {
	topics, names := s.options.Config.Now().Topics, map[string]bool{}
	for i := range topics {
		names[topics[i].Name] = true
	}
	for _, name := range listed {
		names[name] = true
	}
	for _, period := range s.options.Stats.Periods(stats.Minutes, time.Now().Add(-time.Minute), nil) {
		for _, count := range period.Counts {
			names[count.Topic] = true
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool {
		topic, open := topics.Find(name)
		return !open || topic.IsGlob() && topic.Name == name
	})
	for _, n := range s.notices.all() {
		if n.firing() {
			names[n.Firing.Topic] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
