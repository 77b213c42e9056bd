package report

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/report/stats"
)

// WouldRefuse is what a topic would have refused in the last day, if it were enforced.
type WouldRefuse struct {
	Since   time.Time `json:"since"`
	Sent    int64     `json:"sent"`
	Invalid int64     `json:"invalid"`
	// Producers sent invalid records. Those that sent most come first, and MoreProducers are left out.
	Producers     []RefusedProducer `json:"producers"`
	MoreProducers int64             `json:"more_producers,omitzero"`
	// OwnTeamOnly says that the caller may not see other teams' records, so they are left out.
	OwnTeamOnly bool `json:"own_team_only,omitzero"`
	// Stale is as in a Report.
	Stale bool `json:"stale,omitzero"`
}

// RefusedProducer is one producer's part of a WouldRefuse.
type RefusedProducer struct {
	Name    string `json:"name"`
	Team    string `json:"team,omitzero"`
	Sent    int64  `json:"sent"`
	Invalid int64  `json:"invalid"`
	// LastInvalid tells a producer that has been fixed from one that has not.
	LastInvalid time.Time `json:"last_invalid"`
}

// WouldRefuse returns a function that answers for one topic, at a cost that does not depend on
// the number of others. Only its first call waits for the latest counts. It is safe for
// concurrent use, and its errors are *problem.Error.
func (r *Reporter) WouldRefuse(ctx context.Context, settings *config.Config, scope access.Scope) func(topic string) (*WouldRefuse, error) {
	const mostProducers = 20
	catchUp := sync.OnceValues(func() (bool, error) {
		// The wait is short, since it holds up the other parts of the topics' status, which metrics need too.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return r.catchUp(ctx, settings)
	})
	return func(topic string) (*WouldRefuse, error) {
		stale, err := catchUp()
		if err != nil {
			return nil, err
		}
		since := stats.PeriodStart(r.Stats.Clock().Now().Add(-24*time.Hour), time.Hour)
		found := &WouldRefuse{Since: since, Producers: []RefusedProducer{}, OwnTeamOnly: !scope.HasEveryone(), Stale: stale}
		sent, invalid := map[string]int64{}, map[string]stats.Tally{}
		r.Stats.OfTopic(topic).Each(stats.Hours, since, Query{Scope: scope}.filter(settings), func(_ time.Time, count stats.Count) {
			if count.Outcome.Invalid() {
				invalid[count.Producer] = invalid[count.Producer].Plus(count.Tally)
			} else if count.Outcome != stats.Accepted {
				return
			}
			sent[count.Producer] += count.Count
			found.Sent += count.Count
		})
		for name, tally := range invalid {
			found.Invalid += tally.Count
			found.Producers = append(found.Producers, RefusedProducer{name, settings.Teams.Of(name), sent[name], tally.Count, tally.Last()})
		}
		slices.SortFunc(found.Producers, func(a, b RefusedProducer) int {
			return cmp.Or(cmp.Compare(b.Invalid, a.Invalid), cmp.Compare(a.Name, b.Name))
		})
		if more := len(found.Producers) - mostProducers; more > 0 {
			found.Producers, found.MoreProducers = found.Producers[:mostProducers], int64(more)
		}
		return found, nil
	}
}
