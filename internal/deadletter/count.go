package deadletter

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

// countStepBytes bounds what one step of a count reads.
const countStepBytes = 8 << 20

// Count is the number of a topic's open dead letters.
type Count struct {
	Open int64
	// Counting says that the count is not finished, so Open may be too low.
	Counting bool
}

// CountOpen counts a topic's open dead letters that the scope may see. It reads
// only the letters that came since the last count for the same party. If those are
// many, it returns what it has so far, and the count goes on in the background.
func (s *Store) CountOpen(ctx context.Context, settings *config.Config, scope access.Scope, topic string) (Count, error) {
	from, err := findSource(settings, topic)
	if err != nil {
		return Count{}, err
	}
	if err := s.sync(ctx); err != nil {
		return Count{}, err
	}
	request := countRequest{from, scope.Party()}
	count, index, err := s.countStep(ctx, settings, request)
	if count.Counting && index.queued.CompareAndSwap(false, true) {
		select {
		case s.unfinishedCounts <- request:
		default:
			index.queued.Store(false) // the queue is full, and a later call tries again
		}
	}
	return count, err
}

// countRequest asks for the count of one party's letters on one topic.
type countRequest struct {
	source
	party access.Party
}

func (s *Store) finishCounts(ctx context.Context) {
	hourly := time.NewTicker(time.Hour)
	defer hourly.Stop()
	for {
		select {
		case request := <-s.unfinishedCounts:
			// An error ends the count. The next caller gets the same error, and reports it.
			count, index, _ := s.countStep(ctx, s.options.Config.Now(), request)
			for count.Counting {
				count, _, _ = s.countStep(ctx, s.options.Config.Now(), request)
			}
			index.queued.Store(false)
		case <-hourly.C:
			s.dropIdleIndexes()
		case <-ctx.Done():
			return
		}
	}
}

// dropIdleIndexes frees the indexes that no count has used since its last call,
// except the operators'. Tokens can name any number of parties, and each gets an index.
func (s *Store) dropIdleIndexes() {
	for key, stored := range s.indexes.Range {
		if key.(indexKey).party != access.Everything().Party() && !stored.(*ownerIndex).used.Swap(false) {
			s.indexes.Delete(key)
		}
	}
}

type indexKey struct {
	dlq   string
	party access.Party
}

// ownerIndex remembers which offsets of a dead-letter topic hold one party's letters,
// and which topic each belongs to. Topics that share a dead-letter topic share the index,
// so each letter is read once.
type ownerIndex struct {
	queued, used atomic.Bool

	mu         sync.Mutex // held for a whole step, fetches included
	partitions map[int]*partitionIndex
	// The index was built under these settings, and after this many resets of the resolutions.
	settings *config.Config
	resets   int
}

type partitionIndex struct {
	lastID  string // of the last letter that was read
	byTopic map[string]offsetSet
}

// clearIfStale empties the index after a reload that may give letters to other topics
// or teams. It also does so after the state topic was read again from its start,
// because letters that were skipped as resolved may then be open.
func (index *ownerIndex) clearIfStale(settings *config.Config, resets int) {
	sameTopic := func(a, b config.Topic) bool { return a.Name == b.Name && a.DeadLetterTopic == b.DeadLetterTopic }
	sameTeam := func(a, b config.Team) bool { return a.Name == b.Name && slices.Equal(a.Producers, b.Producers) }
	sameOwners := index.settings == settings || index.settings != nil &&
		slices.EqualFunc(index.settings.Topics, settings.Topics, sameTopic) && slices.EqualFunc(index.settings.Teams, settings.Teams, sameTeam)
	if !sameOwners || index.resets != resets {
		index.partitions = map[int]*partitionIndex{}
	}
	index.settings, index.resets = settings, resets
}

// countStep adds up to countStepBytes of letters to the index, and counts the open ones in it.
func (s *Store) countStep(ctx context.Context, settings *config.Config, request countRequest) (Count, *ownerIndex, error) {
	key := indexKey{request.dlq, request.party}
	stored, _ := s.indexes.LoadOrStore(key, new(ownerIndex))
	index := stored.(*ownerIndex)
	index.mu.Lock()
	defer index.mu.Unlock()
	index.used.Store(true)
	index.clearIfStale(settings, s.resolutions.timesReset())
	sc, err := s.scanUnindexed(ctx, request.dlq, index)
	if err != nil {
		return Count{}, index, err
	}
	if len(sc.partitions) == 0 {
		s.indexes.Delete(key) // under a glob, callers can make up any number of topics that do not exist
	}
	for sc.bytesRead < countStepBytes {
		letter, err := sc.next(ctx)
		if err != nil {
			return Count{}, index, err
		}
		if letter == nil {
			break
		}
		p, owner := index.partitions[letter.at.partition], request.owner(letter)
		if p.lastID = letter.ID; !request.party.Has(settings.Teams, letter.sender()) {
			continue
		}
		if p.byTopic[owner] == nil {
			if _, configured := settings.Topics.Find(owner); !configured {
				continue
			}
			p.byTopic[owner] = offsetSet{}
		}
		p.byTopic[owner].add(letter.at.offset)
	}
	count := Count{Counting: sc.cursor() != ""}
	for _, p := range sc.partitions {
		count.Open += p.wanted.intersect(index.partitions[p.partition].byTopic[request.topic]).count(p.first, p.end)
	}
	return count, index, nil
}

// scanUnindexed returns a scan of the open letters that the index has not seen. It also drops
// from the index the letters that are gone, through retention or because the topic was deleted.
func (s *Store) scanUnindexed(ctx context.Context, dlq string, index *ownerIndex) (*scan, error) {
	sc, err := s.newScan(ctx, dlq, Open, nil)
	if err != nil {
		return nil, err
	}
	for _, p := range sc.partitions {
		var last *Letter
		if indexed := index.partitions[p.partition]; indexed != nil {
			if last, err = s.find(ctx, dlq, indexed.lastID); err != nil {
				return nil, err
			}
		}
		if last == nil {
			index.partitions[p.partition] = &partitionIndex{byTopic: map[string]offsetSet{}}
			continue
		}
		p.next = min(last.at.offset+1, p.end)
		for _, offsets := range index.partitions[p.partition].byTopic {
			maps.DeleteFunc(offsets, func(number int64, _ *block) bool { return number < p.first/blockSize })
		}
	}
	return sc, nil
}
