package audit

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"schemagate/internal/kafka"
)

// partitionsAtOnce hides the time that brokers take to answer. Each partition holds a fetch in memory.
const partitionsAtOnce = 2

// Period is a part of a topic that ends at the present. The zero value is all of it.
type Period struct {
	// Since leaves out the records whose timestamp is earlier.
	Since time.Time
	// Last leaves out all but so many of the newest records, of all partitions together.
	Last int
}

// Read calls visit for each committed record of the period, one at a time. It must not keep the record.
func (p Period) Read(ctx context.Context, client *kafka.Client, topic string, visit func(*kafka.Stored) error) error {
	spans, err := client.Spans(ctx, topic)
	if err != nil {
		return kafka.Problem(topic, err)
	}
	if spans, err = p.narrow(ctx, client, topic, spans); err != nil {
		return err
	}
	for _, span := range spans { // One after another, so that the order is the same each time.
		if err := p.scan(ctx, client, topic, []kafka.Span{span}, nil, visit); err != nil {
			return err
		}
	}
	return nil
}

// narrow returns the parts of the spans that lie in the period.
func (p Period) narrow(ctx context.Context, client *kafka.Client, topic string, spans []kafka.Span) ([]kafka.Span, error) {
	spans = slices.Clone(spans)
	if !p.Since.IsZero() {
		starts, err := client.OffsetsSince(ctx, topic, p.Since)
		if err != nil {
			return nil, kafka.Problem(topic, err)
		}
		for i := range spans {
			if spans[i].First = starts[spans[i].Partition]; spans[i].First < 0 || spans[i].First > spans[i].End {
				spans[i].First = spans[i].End
			}
		}
	}
	if p.Last == 0 || offsetsIn(spans) <= int64(p.Last) {
		return spans, nil
	}
	return spans, p.keepNewest(ctx, client, topic, spans)
}

func offsetsIn(spans []kafka.Span) (offsets int64) {
	for _, span := range spans {
		offsets += span.End - span.First
	}
	return offsets
}

// scan reads several partitions at once, but calls visit for one record at a time. progress may be nil.
func (p Period) scan(ctx context.Context, client *kafka.Client, topic string, spans []kafka.Span, progress func(read, of int64), visit func(*kafka.Stored) error) error {
	var (
		visiting    sync.Mutex
		read, total = int64(0), offsetsIn(spans)
	)
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(partitionsAtOnce)
	for _, span := range spans {
		reading.Go(func() error {
			reached := span.First
			return client.Scan(ctx, topic, span, func(page kafka.Page) error {
				visiting.Lock()
				defer visiting.Unlock()
				for i := 0; i < len(page.Records) && ctx.Err() == nil; i++ {
					// Producers set the timestamps, so an old one can follow a new one.
					if record := &page.Records[i]; !record.Time.Before(p.Since) {
						if err := visit(record); err != nil {
							return err
						}
					}
				}
				if read, reached = read+page.Next-reached, page.Next; progress != nil {
					progress(read, total)
				}
				return ctx.Err()
			})
		})
	}
	return reading.Wait()
}

// keepNewest moves the starts of the spans, so that they hold the last records. Offsets
// cannot say that, since transactions and compaction leave gaps, so it reads backwards.
func (p Period) keepNewest(ctx context.Context, client *kafka.Client, topic string, spans []kafka.Span) error {
	partitions := make([]backwards, len(spans))
	for i, span := range spans {
		partitions[i].unread, spans[i].First = span, span.End
	}
	for range p.Last {
		newest := -1
		for i := range partitions {
			if err := partitions[i].fill(ctx, client, topic, p); err != nil {
				return err
			}
			if len(partitions[i].stamps) > 0 && (newest < 0 || partitions[i].last().millis > partitions[newest].last().millis) {
				newest = i
			}
		}
		if newest < 0 {
			break
		}
		from := &partitions[newest]
		spans[newest].First, from.stamps = from.last().offset, from.stamps[:len(from.stamps)-1]
	}
	return nil
}

// backwards goes through one partition from its end.
type backwards struct {
	unread kafka.Span
	stamps []stamp // of the records that follow unread
}

type stamp struct{ offset, millis int64 }

func (b *backwards) last() stamp { return b.stamps[len(b.stamps)-1] }

// fill leaves stamps empty only at the partition's start.
func (b *backwards) fill(ctx context.Context, client *kafka.Client, topic string, p Period) error {
	const mostStamps = 4096
	for step := int64(min(p.Last, mostStamps)); len(b.stamps) == 0 && b.unread.First < b.unread.End; step *= 4 {
		part := b.unread
		part.First = max(part.First, part.End-step)
		b.unread.End = part.First
		err := p.scan(ctx, client, topic, []kafka.Span{part}, nil, func(record *kafka.Stored) error {
			if len(b.stamps) == 2*mostStamps { // A wide step has found many. The earlier ones can be read again.
				b.stamps = slices.Delete(b.stamps, 0, mostStamps)
				b.unread.End = b.stamps[0].offset
			}
			b.stamps = append(b.stamps, stamp{record.Offset, record.Time.UnixMilli()})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
