package deadletter

import (
	"context"
	"errors"
	"slices"

	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

// scan reads the letters of a dead-letter topic that are in one state, and skips
// the others without fetching them. It merges the partitions by time, oldest first,
// because letters whose key is taken from the value can be on any partition.
type scan struct {
	kafka      *kafka.Client
	dlq        string
	partitions []*partitionScan
	// bytesRead is for callers to bound their work by.
	bytesRead int
}

// partitionScan is a scan's progress through one partition.
type partitionScan struct {
	partition int
	// first is the lowest offset that the partition held when the scan began.
	// The scan has yet to pass the offsets from next up to end.
	first, next, end int64
	states           partitionStates
	// wanted and wants describe the same offsets. One is quick at finding the
	// next offset, and the other at testing a single one.
	wanted lazySet
	wants  func(offset int64) bool

	head    *Letter        // the letter at next, once it has been read
	fetched []kafka.Stored // the records after it
}

// cursor has the next and the end offset of each partition. The ends stay as the
// first call found them, so that a flood of new letters cannot keep a caller paging for ever.
type cursor [][2]int64

// parseCursor returns nil for "".
func parseCursor(text string) (cursor, error) {
	pairs, err := kafka.DecodeCursor(text)
	if slices.ContainsFunc(pairs, func(pair [2]int64) bool { return pair[0] > pair[1] }) {
		return nil, kafka.ErrBadCursor
	}
	return pairs, err
}

// newScan starts at a cursor, or at the beginning if that is nil. It treats a
// dead-letter topic that does not exist as an empty one.
func (s *Store) newScan(ctx context.Context, dlq string, wanted State, from cursor) (*scan, error) {
	spans, err := s.options.Kafka.Spans(ctx, dlq)
	if err != nil && !errors.Is(err, kafka.ErrUnknownTopic) {
		return nil, kafka.Problem(dlq, err)
	}
	foreignCursor := problem.BadRequest.New("the cursor is not one of %s as it is now; start again without it", dlq)
	if len(from) > len(spans) {
		return nil, foreignCursor
	}
	sc := &scan{kafka: s.options.Kafka, dlq: dlq}
	for i, span := range spans {
		p := &partitionScan{partition: span.Partition, first: span.First, next: span.First, end: span.End}
		if i < len(from) {
			next, end := from[i][0], from[i][1]
			if end > span.HighWatermark {
				return nil, foreignCursor
			}
			p.next, p.end = max(next, span.First), max(end, span.First)
		}
		if p.states, err = s.statesOf(ctx, dlq, span.Partition); err != nil {
			return nil, err
		}
		p.wanted = p.states.offsetsIn(wanted)
		p.wants = func(offset int64) bool { return wanted == All || p.states.at(offset) == wanted }
		sc.partitions = append(sc.partitions, p)
	}
	return sc, nil
}

// restrict makes the scan read only the offsets that the ids name, in whatever state.
func (sc *scan) restrict(ids map[string]bool) {
	sets := make([]offsetSet, len(sc.partitions))
	lowest, highest := make([]int64, len(sets)), make([]int64, len(sets))
	for i, p := range sc.partitions {
		sets[i], lowest[i], highest[i] = offsetSet{}, p.end, -1
		p.wanted, p.wants = sets[i].block, sets[i].has
	}
	for id := range ids {
		if at, ok := positionOf(id); ok && at.partition < len(sets) {
			sets[at.partition].add(at.offset)
			lowest[at.partition], highest[at.partition] = min(lowest[at.partition], at.offset), max(highest[at.partition], at.offset)
		}
	}
	// The cost then depends on the ids, and not on how much the partition holds around them.
	for i, p := range sc.partitions {
		if highest[i] < p.end {
			p.end = max(highest[i]+1, p.next)
		}
		p.next = min(max(p.next, lowest[i]), p.end)
	}
}

// clone returns a scan of the same letters. It must be called before any is read.
func (sc *scan) clone() *scan {
	twin := &scan{kafka: sc.kafka, dlq: sc.dlq}
	for _, p := range sc.partitions {
		twin.partitions = append(twin.partitions, new(*p))
	}
	return twin
}

// covers reports whether a position is before the end of the scan.
func (sc *scan) covers(at position) bool {
	return at.partition < len(sc.partitions) && at.offset < sc.partitions[at.partition].end
}

// next returns the oldest letter that is left, or nil at the end.
func (sc *scan) next(ctx context.Context) (*Letter, error) {
	var oldest *partitionScan
	for _, p := range sc.partitions {
		if err := sc.readHead(ctx, p); err != nil {
			return nil, kafka.Problem(sc.dlq, err)
		}
		if p.head != nil && (oldest == nil || p.head.Time.Before(oldest.head.Time)) {
			oldest = p
		}
	}
	if oldest == nil {
		return nil, nil
	}
	letter := oldest.head
	oldest.head, oldest.next = nil, letter.at.offset+1
	sc.bytesRead += letter.size
	return letter, nil
}

// readHead sets p.head, unless the partition has no wanted letter left.
func (sc *scan) readHead(ctx context.Context, p *partitionScan) error {
	for p.head == nil && p.next < p.end {
		if len(p.fetched) == 0 {
			if err := sc.fetch(ctx, p); err != nil {
				return err
			}
			continue
		}
		stored := p.fetched[0]
		p.fetched, p.next = p.fetched[1:], min(stored.Offset, p.end)
		switch {
		case p.next == p.end:
		case p.wants(stored.Offset):
			p.head = readLetter(stored)
			p.head.State = p.states.at(stored.Offset)
		default:
			p.next++
			sc.bytesRead += storedSize(stored)
		}
	}
	return nil
}

// fetch either fills p.fetched or moves p.next forward.
func (sc *scan) fetch(ctx context.Context, p *partitionScan) error {
	const bytesForAllPartitions, leastBytes = 512 << 10, 32 << 10
	if p.next = p.wanted.seek(p.next, p.end); p.next == p.end {
		return nil
	}
	size := max(bytesForAllPartitions/len(sc.partitions), leastBytes)
	if p.next+1 == p.end {
		size = 1 // A fetch always gets its first batch.
	}
	page, err := sc.kafka.FetchRange(ctx, sc.dlq, p.partition, p.next, p.end, size)
	if errors.Is(err, kafka.ErrOffsetOutOfRange) {
		// Retention may have removed the letters that the scan was about to read.
		if spans, spansErr := sc.kafka.Spans(ctx, sc.dlq); spansErr == nil && p.partition < len(spans) && spans[p.partition].First > p.next {
			p.next = min(spans[p.partition].First, p.end)
			return nil
		}
	}
	switch {
	case err != nil:
		return err
	case len(page.Records) > 0:
		p.fetched = page.Records
	case page.Next > p.next:
		p.next = min(page.Next, p.end)
	case page.End < p.end:
		return errors.New("the partition has fewer records than it had a moment ago")
	default:
		p.next = p.end // the remaining offsets hold no records
	}
	return nil
}

// cursor returns "" if no letter is left to read.
func (sc *scan) cursor() string {
	var rest cursor
	more := false
	for _, p := range sc.partitions {
		next := p.wanted.seek(p.next, p.end)
		rest, more = append(rest, [2]int64{next, p.end}), more || next < p.end
	}
	if !more {
		return ""
	}
	return kafka.EncodeCursor(rest)
}

// remaining returns how many letters are left to read, at most.
func (sc *scan) remaining() (letters int64) {
	for _, p := range sc.partitions {
		letters += p.wanted.count(p.next, p.end)
	}
	return letters
}
