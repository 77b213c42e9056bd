package replay

import (
	"context"
	"slices"
	"strings"

	"schemagate/internal/problem"
)

// standing tells the state of one partition's letters without reading them.
//
// Offsets start again when a topic is deleted and created again, and the
// protocol versions in use do not say that this happened. So a generation
// counts only if its newest letter is still at its offset.
type standing struct {
	ledger  *ledger
	current []*generation // by name; more than one only after a race with retention
	past    []string      // the names of the others
}

func (s *Service) standing(ctx context.Context, queue string, partition int) (standing, error) {
	found := standing{ledger: &s.ledger}
	// While the ledger is being filled again, resolved letters would pass for open.
	resets, behind := s.ledger.timesReset(), s.options.State.Ready()
	witnesses := s.ledger.witnesses(queuePartition{queue, partition})
	if behind != nil || s.ledger.timesReset() != resets {
		return standing{}, problem.NotReady.New("the gateway is reading its state topic again")
	}
	for g, witness := range witnesses {
		letter, err := s.find(ctx, queue, witness)
		if err != nil {
			return standing{}, err
		}
		if letter != nil {
			found.current = append(found.current, g)
		} else {
			found.past = append(found.past, g.name)
		}
	}
	slices.SortFunc(found.current, func(a, b *generation) int { return strings.Compare(a.name, b.name) })
	return found, nil
}

// state prefers replayed: whatever else was decided, the record was written.
func (s standing) state(offset int64) State {
	s.ledger.mu.RLock()
	defer s.ledger.mu.RUnlock()
	for _, state := range [...]State{Replayed, Discarded} {
		for _, g := range s.current {
			if g.members[state].has(offset) {
				return state
			}
		}
	}
	return Open
}

// inState returns the offsets whose letters are in a state.
func (s standing) inState(wanted State) blocks {
	return func(number int64) (b block) {
		s.ledger.mu.RLock()
		defer s.ledger.mu.RUnlock()
		for _, g := range s.current {
			for state, members := range g.members {
				if wanted == state || wanted == Open {
					b.include(members[number])
				}
			}
		}
		if wanted == Open || wanted == All {
			b.invert()
		}
		return b
	}
}

// history returns what was done with a letter, oldest first.
func (s standing) history(offset int64) []Event {
	s.ledger.mu.RLock()
	defer s.ledger.mu.RUnlock()
	var events []Event
	for _, g := range s.current {
		for _, r := range g.resolutions {
			if index, member := r.Offsets.index(offset); member {
				events = append(events, Event{
					Action: string(r.State), Time: r.Time, By: r.By, Reason: r.Reason,
					Patch: r.Patch, Corrected: r.Corrected, Written: r.writtenAt(index),
				})
			}
		}
	}
	slices.SortFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events
}
