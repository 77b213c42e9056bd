package replay

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
)

// countBytes bounds what one step of a count reads.
const countBytes = 8 << 20

// Backlog is a topic's open dead letters.
type Backlog struct {
	Open int64
	// Counting says that Open is only a lower bound so far.
	Counting bool
}

// Backlog counts a topic's open dead letters. It reads only those that came
// since the last call, and leaves them to the background if they are many.
func (s *Service) Backlog(ctx context.Context, topic string) (Backlog, error) {
	from, err := s.source(topic)
	if err != nil {
		return Backlog{}, err
	}
	if err := s.sync(ctx); err != nil {
		return Backlog{}, err
	}
	backlog, t, err := s.count(ctx, from)
	if backlog.Counting && t.queued.CompareAndSwap(false, true) {
		select {
		case s.counting <- from:
		default:
			t.queued.Store(false) // a later call asks again
		}
	}
	return backlog, err
}

func (s *Service) finishCounts(ctx context.Context) {
	for {
		select {
		case from := <-s.counting:
			backlog, t, _ := s.count(ctx, from) // the next caller meets the same error
			for backlog.Counting {
				backlog, _, _ = s.count(ctx, from)
			}
			t.queued.Store(false)
		case <-ctx.Done():
			return
		}
	}
}

// tally knows whose letter is at each offset of a dead-letter topic, so that
// topics which share one read it once between them.
type tally struct {
	queued atomic.Bool

	mu         sync.Mutex // held for a step
	partitions map[int]*partitionTally
	// ledgerResets notices a state topic that was read anew, after which
	// letters that were skipped as resolved may be open.
	ledgerResets int
}

type partitionTally struct {
	last   string // the id of the last letter read
	owners map[string]offsetSet
}

// count takes one step.
func (s *Service) count(ctx context.Context, from source) (Backlog, *tally, error) {
	stored, _ := s.tallies.LoadOrStore(from.queue, new(tally))
	t := stored.(*tally)
	t.mu.Lock()
	defer t.mu.Unlock()
	sc, err := s.resume(ctx, from.queue, t)
	if err != nil {
		return Backlog{}, t, err
	}
	if len(sc.lanes) == 0 {
		s.tallies.Delete(from.queue) // under a glob, callers can make up any number of names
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
		if p.last = letter.ID; p.owners[owner] == nil {
			if _, open := s.options.Config.Now().Topics.Find(owner); !open {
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
	if resets := s.ledger.timesReset(); t.ledgerResets != resets {
		t.partitions, t.ledgerResets = map[int]*partitionTally{}, resets
	}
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
