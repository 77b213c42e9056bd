package replay

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
)

// countBytes bounds what one step of a count reads.
const countBytes = 8 << 20

// Backlog is a topic's open dead letters.
type Backlog struct {
	Open int64
	// Counting says that Open is only a lower bound so far.
	Counting bool
}

// Backlog counts the open dead letters that a scope has on a topic. It reads
// only those that came since the last call for the scope's party, and leaves
// them to the background if they are many.
func (s *Service) Backlog(ctx context.Context, scope access.Scope, topic string) (Backlog, error) {
	from, err := s.source(topic)
	if err != nil {
		return Backlog{}, err
	}
	if err := s.sync(ctx); err != nil {
		return Backlog{}, err
	}
	wanted := census{from, scope.Party()}
	backlog, t, err := s.count(ctx, wanted)
	if backlog.Counting && t.queued.CompareAndSwap(false, true) {
		select {
		case s.counting <- wanted:
		default:
			t.queued.Store(false) // a later call asks again
		}
	}
	return backlog, err
}

// census is a count that is wanted: of a party's letters on a topic.
type census struct {
	source
	party access.Party
}

func (s *Service) finishCounts(ctx context.Context) {
	hourly := time.NewTicker(time.Hour)
	defer hourly.Stop()
	for {
		select {
		case wanted := <-s.counting:
			backlog, t, _ := s.count(ctx, wanted) // the next caller meets the same error
			for backlog.Counting {
				backlog, _, _ = s.count(ctx, wanted)
			}
			t.queued.Store(false)
		case <-hourly.C:
			s.dropIdleTallies()
		case <-ctx.Done():
			return
		}
	}
}

// dropIdleTallies forgets the parties that have not asked since its last call,
// since tokens can bring any number of them.
func (s *Service) dropIdleTallies() {
	for key, stored := range s.tallies.Range {
		if key.(tallyKey).party != access.Everything().Party() && !stored.(*tally).used.Swap(false) {
			s.tallies.Delete(key)
		}
	}
}

type tallyKey struct {
	queue string
	party access.Party
}

// tally knows which offsets of a dead-letter topic hold a party's letters, and
// for which topic, so that topics which share one read it once between them.
type tally struct {
	queued, used atomic.Bool

	mu         sync.Mutex // held for a step
	partitions map[int]*partitionTally
	// ledgerResets notices a state topic that was read anew, after which
	// letters that were skipped as resolved may be open.
	ledgerResets int
	// sortedBy notices a reload, which may give letters to other topics or teams.
	sortedBy *config.Config
}

// forgetIfStale empties a tally that cannot be carried on.
func (t *tally) forgetIfStale(settings *config.Config, ledgerResets int) {
	sameTopic := func(a, b config.Topic) bool { return a.Name == b.Name && a.DeadLetterTopic == b.DeadLetterTopic }
	sameTeam := func(a, b config.Team) bool { return a.Name == b.Name && slices.Equal(a.Producers, b.Producers) }
	sortsAlike := t.sortedBy == settings || t.sortedBy != nil &&
		slices.EqualFunc(t.sortedBy.Topics, settings.Topics, sameTopic) && slices.EqualFunc(t.sortedBy.Teams, settings.Teams, sameTeam)
	if !sortsAlike || t.ledgerResets != ledgerResets {
		t.partitions = map[int]*partitionTally{}
	}
	t.sortedBy, t.ledgerResets = settings, ledgerResets
}

type partitionTally struct {
	last   string // the id of the last letter read
	owners map[string]offsetSet
}

// count takes one step.
func (s *Service) count(ctx context.Context, from census) (Backlog, *tally, error) {
	key := tallyKey{from.queue, from.party}
	stored, _ := s.tallies.LoadOrStore(key, new(tally))
	t := stored.(*tally)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used.Store(true)
	settings := s.options.Config.Now()
	t.forgetIfStale(settings, s.ledger.timesReset())
	sc, err := s.resume(ctx, from.queue, t)
	if err != nil {
		return Backlog{}, t, err
	}
	if len(sc.lanes) == 0 {
		s.tallies.Delete(key) // under a glob, callers can make up any number of names
	}
	for sc.spent < countBytes {
		letter, err := sc.next(ctx)
		if err != nil {
			return Backlog{}, t, err
		}
		if letter == nil {
			break
		}
		p, owner := t.partitions[letter.at.partition], from.owner(letter)
		if p.last = letter.ID; !from.party.Has(settings.Teams, letter.sender()) {
			continue
		}
		if p.owners[owner] == nil {
			if _, open := settings.Topics.Find(owner); !open {
				continue
			}
			p.owners[owner] = offsetSet{}
		}
		p.owners[owner].add(letter.at.offset)
	}
	backlog := Backlog{Counting: sc.cursor() != ""}
	for _, l := range sc.lanes {
		own := t.partitions[l.partition].owners[from.topic]
		backlog.Open += blocks(func(number int64) block {
			open, owned := l.wanted(number), own.block(number)
			for i := range open {
				open[i] &= owned[i]
			}
			return open
		}).count(l.first, l.end)
	}
	return backlog, t, nil
}

// resume returns a scan of what the tally has not read. It drops from the
// tally what retention, or the topic's deletion, has removed.
func (s *Service) resume(ctx context.Context, queue string, t *tally) (*scan, error) {
	sc, err := s.newScan(ctx, queue, Open, nil)
	if err != nil {
		return nil, err
	}
	for _, l := range sc.lanes {
		var last *Letter
		if p := t.partitions[l.partition]; p != nil {
			if last, err = s.find(ctx, queue, p.last); err != nil {
				return nil, err
			}
		}
		if last == nil {
			t.partitions[l.partition] = &partitionTally{owners: map[string]offsetSet{}}
			continue
		}
		l.next = min(last.at.offset+1, l.end)
		for _, offsets := range t.partitions[l.partition].owners {
			maps.DeleteFunc(offsets, func(number int64, _ *block) bool { return number < l.first/blockSize })
		}
	}
	return sc, nil
}
