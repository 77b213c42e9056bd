package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

const (
	// A fetch ends with a part of a batch, which is fetched again. So it holds several of the usual largest size.
	scanFetchBytes = 4 << 20
	// scanPageBytes keeps a fetch from being decompressed all at once.
	scanPageBytes = 64 << 10
	// The records are there already, so a fetch waits only if the broker is slow to find them.
	scanWait, mostEmptyFetches = time.Second, 3
)

// Scan calls visit with the committed records of a span, a page at a time and in order. It holds one
// fetch and one page in memory, and uses the list again once visit returns. Records that retention
// removes meanwhile are left out. It stops at visit's first error, and returns that.
func (c *Client) Scan(ctx context.Context, topic string, span Span, visit func(Page) error) error {
	page := Page{Next: span.First}
	for empties := 0; page.Next < span.End; {
		clear(page.Records[:cap(page.Records)]) // Aborted records can be left past its end.
		fetched, err := c.fetchBatches(ctx, kafkago.ReadCommitted, topic, span.Partition, page.Next, scanFetchBytes, scanWait)
		if errors.Is(err, ErrOffsetOutOfRange) {
			if page.Next, err = c.firstAfter(ctx, topic, span.Partition, page.Next); err == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		started := page.Next
		for left := batchesOf(fetched); len(left.rest) > 0 && page.Next < span.End; {
			next, err := c.decode(page.Records[:0], left, offsetRange{page.Next, span.End}, scanPageBytes)
			if err != nil && page.Next == started {
				return unreadableAt(topic, span.Partition, started, err)
			} else if err != nil {
				break // A fetch ends with a part of a batch. If the batch is corrupt, the next fetch says so.
			}
			page, page.End = next, span.End
			if err := visit(page); err != nil {
				return err
			}
			clear(page.Records) // A record that stays in the list would keep its batch, or its whole fetch, in memory.
		}
		if page.Next > started {
			empties = 0
		} else if empties++; empties == mostEmptyFetches {
			return c.confirmCompacted(ctx, topic, span, started)
		}
	}
	return nil
}

// confirmCompacted is for a broker that sends nothing from an offset on. That is right only if compaction has
// removed all the later records. A slow remote tier, or a leader that lags, must not pass for the span's end.
func (c *Client) confirmCompacted(ctx context.Context, topic string, span Span, offset int64) error {
	last, err := c.fetchBatches(ctx, kafkago.ReadCommitted, topic, span.Partition, span.End-1, 1, 0)
	if err == nil && (len(last.RecordBatches) > 0 || last.LastStableOffset < span.End) {
		return unreadableAt(topic, span.Partition, offset, errors.New("the broker has more records, but did not send them; try again"))
	}
	return err
}

// firstAfter returns where a partition starts, now that an offset is no longer in it.
func (c *Client) firstAfter(ctx context.Context, topic string, partition int, gone int64) (int64, error) {
	spans, err := c.Spans(ctx, topic)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(spans, func(span Span) bool { return span.Partition == partition })
	if i < 0 || spans[i].First <= gone {
		return 0, unreadableAt(topic, partition, gone, ErrOffsetOutOfRange) // The topic was created again.
	}
	return spans[i].First, nil
}
