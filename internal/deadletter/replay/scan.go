package replay

import (
	"context"
	"errors"

	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

// scan reads a dead-letter topic's letters, oldest first, and skips those in
// other states than the wanted one without fetching them. It merges the
// partitions by time, because a letter whose key is in its value may be on any.
type scan struct {
	kafka *kafka.Client
	queue string
	lanes []*lane // by partition
	// spent is the bytes passed so far, for callers to bound their work by.
	spent int
}

// lane is a scan's progress through one partition.
type lane struct {
	stretch
	partition int
	first     int64 // the lowest offset that the partition held
	standing  standing
	wanted    blocks
	wants     func(offset int64) bool

	head    *Letter        // the letter at next, once it is read
	fetched []kafka.Stored // records after it
}

// newScan starts at a cursor, or with nil at the beginning. A dead-letter topic
// that does not exist is an empty one.
func (s *Service) newScan(ctx context.Context, queue string, wanted State, from cursor) (*scan, error) {
	spans, err := s.options.Kafka.Spans(ctx, queue)
	if err != nil && !errors.Is(err, kafka.ErrUnknownTopic) {
		return nil, kafka.Problem(queue, err)
	}
	foreignCursor := problem.BadRequest.New("the cursor is not one of %s as it is now; start again without it", queue)
	if len(from) > len(spans) {
		return nil, foreignCursor
	}
	sc := &scan{kafka: s.options.Kafka, queue: queue}
	for i, span := range spans {
		l := &lane{partition: span.Partition, first: span.First, stretch: stretch{span.First, span.End}}
		if i < len(from) {
			if from[i].end > span.HighWatermark {
				return nil, foreignCursor
			}
			l.stretch = stretch{max(from[i].next, span.First), max(from[i].end, span.First)}
		}
		if l.standing, err = s.standing(ctx, queue, span.Partition); err != nil {
			return nil, err
		}
		l.wanted = l.standing.inState(wanted)
		l.wants = func(offset int64) bool { return wanted == All || l.standing.state(offset) == wanted }
		sc.lanes = append(sc.lanes, l)
	}
	return sc, nil
}

// restrict makes the scan read only the offsets that ids name.
func (sc *scan) restrict(ids map[string]bool) {
	sets := make([]offsetSet, len(sc.lanes))
	for i, l := range sc.lanes {
		sets[i] = offsetSet{}
		l.wanted, l.wants = sets[i].block, sets[i].has
	}
	for id := range ids {
		if at, ok := positionOf(id); ok && at.partition < len(sets) {
			sets[at.partition].add(at.offset)
		}
	}
}

// next returns nil at the end.
func (sc *scan) next(ctx context.Context) (*Letter, error) {
	var oldest *lane
	for _, l := range sc.lanes {
		if err := sc.fill(ctx, l); err != nil {
			return nil, kafka.Problem(sc.queue, err)
		}
		if l.head != nil && (oldest == nil || l.head.Time.Before(oldest.head.Time)) {
			oldest = l
		}
	}
	if oldest == nil {
		return nil, nil
	}
	letter := oldest.head
	oldest.head, oldest.next = nil, letter.at.offset+1
	sc.spent += letter.size
	return letter, nil
}

// fill gives the lane a head, unless it is at its end.
func (sc *scan) fill(ctx context.Context, l *lane) error {
	for l.head == nil && l.next < l.end {
		if len(l.fetched) == 0 {
			if err := sc.fetch(ctx, l); err != nil {
				return err
			}
			continue
		}
		stored := l.fetched[0]
		l.fetched, l.next = l.fetched[1:], min(stored.Offset, l.end)
		switch {
		case l.next == l.end:
		case l.wants(stored.Offset):
			l.head = readLetter(stored)
			l.head.State = l.standing.state(stored.Offset)
		default:
			l.next++
			sc.spent += storedSize(stored)
		}
	}
	return nil
}

func (sc *scan) fetch(ctx context.Context, l *lane) error {
	const together, least = 512 << 10, 32 << 10
	if l.next = l.wanted.seek(l.next, l.end); l.next == l.end {
		return nil
	}
	page, err := sc.kafka.Fetch(ctx, sc.queue, l.partition, l.next, max(together/len(sc.lanes), least), 0)
	if errors.Is(err, kafka.ErrOffsetOutOfRange) {
		// Retention may have overtaken the scan.
		if spans, spansErr := sc.kafka.Spans(ctx, sc.queue); spansErr == nil && l.partition < len(spans) && spans[l.partition].First > l.next {
			l.next = min(spans[l.partition].First, l.end)
			return nil
		}
	}
	switch {
	case err != nil:
		return err
	case len(page.Records) > 0:
		l.fetched = page.Records
	case page.Next > l.next:
		l.next = min(page.Next, l.end)
	case page.End < l.end:
		return errors.New("the partition has fewer records than it had a moment ago")
	default:
		l.next = l.end // the remaining offsets hold no records
	}
	return nil
}

// cursor returns "" if no letter is left to read.
func (sc *scan) cursor() string {
	var rest cursor
	more := false
	for _, l := range sc.lanes {
		next := l.wanted.seek(l.next, l.end)
		rest, more = append(rest, stretch{next, l.end}), more || next < l.end
	}
	if !more {
		return ""
	}
	return rest.String()
}

// remaining is how many letters are left to read, at most.
func (sc *scan) remaining() (letters int64) {
	for _, l := range sc.lanes {
		letters += l.wanted.count(l.next, l.end)
	}
	return letters
}
