// Package tail reads records back from Kafka for people to look at.
package tail

import (
	"context"
	"slices"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/registry"
)

const (
	// pageBytes bounds the stored bytes that one page holds.
	pageBytes = 16 << 20
	// pageRecords bounds a page that follows a cursor.
	pageRecords = 1000
	fetchBytes  = 1 << 20
)

// Browser reads the topics that the config opens, their dead-letter and retry topics, and the alerts topic.
type Browser struct {
	Config   *config.Live
	Kafka    *kafka.Client
	Registry *registry.Cache
}

// Page is some records, oldest first, and a cursor for those that follow.
type Page struct {
	Records []Record
	Cursor  string
}

// Last returns a topic's newest records: fewer than count if they are large.
func (b *Browser) Last(ctx context.Context, topic string, count int) (Page, error) {
	ctx, cancel := context.WithTimeout(ctx, b.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	spans, err := b.spans(ctx, topic)
	if err != nil {
		return Page{}, err
	}
	var newest []kafka.Stored
	next := cursor{}
	for _, span := range spans {
		tail, err := b.partitionTail(ctx, topic, span, count)
		if err != nil {
			return Page{}, kafka.Problem(topic, err)
		}
		newest, next[span.Partition] = keepNewest(merge(newest, tail), count), span.End
	}
	return Page{Records: b.decodeAll(ctx, topic, newest), Cursor: next.String()}, nil
}

// After returns the records that came after an earlier page. It does not wait for any.
func (b *Browser) After(ctx context.Context, topic, after string) (Page, error) {
	next, err := parseCursor(after)
	if err != nil {
		return Page{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, b.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	spans, err := b.spans(ctx, topic)
	if err != nil {
		return Page{}, err
	}
	var records []kafka.Stored
	for _, span := range spans {
		from := max(next[span.Partition], span.First)
		if from > span.End {
			from = span.First // the topic was deleted and created again
		}
		if next[span.Partition] = from; from == span.End || storedBytes(records) > pageBytes {
			continue
		}
		fetched, err := b.Kafka.Fetch(ctx, topic, span.Partition, from, fetchBytes, 0)
		if err != nil {
			return Page{}, kafka.Problem(topic, err)
		}
		// Each partition gets a share, so that a busy one does not starve the rest.
		if share := max(pageRecords/len(spans), 1); len(fetched.Records) > share {
			fetched.Records, fetched.Next = fetched.Records[:share], fetched.Records[share].Offset
		}
		records, next[span.Partition] = merge(records, fetched.Records), fetched.Next
	}
	return Page{Records: b.decodeAll(ctx, topic, records), Cursor: next.String()}, nil
}

func (b *Browser) spans(ctx context.Context, topic string) ([]kafka.Span, error) {
	_, open := b.Config.Now().Topics.Find(topic)
	if !open && !b.isDeadLetterTopic(topic) && !b.isRetryTopic(topic) && topic != b.Config.Now().Alerts.Topic {
		return nil, problem.UnknownTopic.New("the gateway's config does not open topic %.249q", topic)
	}
	spans, err := b.Kafka.Spans(ctx, topic)
	if err != nil {
		return nil, kafka.Problem(topic, err)
	}
	return spans, nil
}

func (b *Browser) isDeadLetterTopic(topic string) bool {
	return config.IsTopicName(topic) && b.Config.Now().Topics.IsDeadLetterTopic(topic)
}

func (b *Browser) isRetryTopic(topic string) bool {
	return config.IsTopicName(topic) && b.Config.Now().Topics.IsRetryTopic(topic)
}

// partitionTail reads back from the end in widening steps, since compaction
// and transaction markers leave offsets that hold no record.
func (b *Browser) partitionTail(ctx context.Context, topic string, span kafka.Span, count int) ([]kafka.Stored, error) {
	var tail []kafka.Stored
	for end, step := span.End, int64(count); end > span.First && len(tail) < count && storedBytes(tail) < pageBytes/2; step *= 4 {
		start := max(end-step, span.First)
		var earlier []kafka.Stored
		for offset := start; offset < end; {
			fetched, err := b.Kafka.Fetch(ctx, topic, span.Partition, offset, fetchBytes, 0)
			if err != nil {
				return nil, err
			}
			if fetched.Next <= offset {
				break
			}
			inRange := slices.DeleteFunc(fetched.Records, func(r kafka.Stored) bool { return r.Offset >= end })
			earlier, offset = keepNewest(append(earlier, inRange...), count), fetched.Next
		}
		tail, end = keepNewest(append(earlier, tail...), count), start
	}
	return tail, nil
}

// merge interleaves by time, and keeps each list's own order even where
// producers' timestamps run backwards.
func merge(a, b []kafka.Stored) []kafka.Stored {
	merged := make([]kafka.Stored, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].Time.Before(a[0].Time) {
			merged, b = append(merged, b[0]), b[1:]
		} else {
			merged, a = append(merged, a[0]), a[1:]
		}
	}
	return append(append(merged, a...), b...)
}

func keepNewest(records []kafka.Stored, count int) []kafka.Stored {
	records = records[max(len(records)-count, 0):]
	for size := storedBytes(records); size > pageBytes && len(records) > 1; records = records[1:] {
		size -= storedBytes(records[:1])
	}
	return records
}

func storedBytes(records []kafka.Stored) int {
	size := 0
	for _, record := range records {
		size += len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			size += len(header.Value)
		}
	}
	return size
}
