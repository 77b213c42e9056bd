package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

const (
	// maxFetches caps the Fetch calls under way, each of which holds a connection.
	maxFetches = 256
	// fetchVersion is the oldest that can carry zstd: Kafka 2.1 and later.
	fetchVersion = 10
	// maxPageBytes caps what a Fetch asks for.
	maxPageBytes = 32 << 20

	// Values with a special meaning in requests.
	consumerReplicaID = -1
	noEpoch           = -1
	latestOffset      = -1
	earliestOffset    = -2
)

// Span is the offsets that a partition holds: from First up to but not
// including End. Compaction and transaction markers leave gaps in between.
type Span struct {
	Partition  int
	First, End int64
}

// Stored is a record read from a topic.
type Stored struct {
	Record
	Offset int64
}

// Page is the result of one Fetch. Its records share memory that is the
// caller's to keep; holding on to one holds on to the page.
type Page struct {
	Records []Stored
	// Next is the offset to ask for next. It moves past gaps and transaction
	// markers, so it can advance on a page without records.
	Next int64
	// End is the partition's high watermark.
	End int64
}

// Spans returns the span of each of a topic's partitions, in order.
func (c *Client) Spans(ctx context.Context, topic string) ([]Span, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var spans []Span
	err := c.withLayout(ctx, topic, func(layout *layout) error {
		// Asking for the first offsets first keeps First <= End.
		first, err := c.listOffsets(ctx, layout, earliestOffset)
		if err != nil {
			return err
		}
		end, err := c.listOffsets(ctx, layout, latestOffset)
		if err != nil {
			return err
		}
		for _, id := range layout.ids {
			spans = append(spans, Span{Partition: id, First: first[id], End: end[id]})
		}
		return nil
	})
	return spans, err
}

// listOffsets returns one offset for each partition, asking each leader once.
func (c *Client) listOffsets(ctx context.Context, layout *layout, which int64) (map[int]int64, error) {
	byLeader := map[string][]listoffsets.RequestPartition{}
	for _, id := range layout.ids {
		leader, err := layout.leader(id)
		if err != nil {
			return nil, err
		}
		byLeader[leader] = append(byLeader[leader],
			listoffsets.RequestPartition{Partition: int32(id), CurrentLeaderEpoch: noEpoch, Timestamp: which})
	}
	offsets := make(map[int]int64, len(layout.ids))
	for leader, partitions := range byLeader {
		response, err := ask[*listoffsets.Response](ctx, c.pool, leader, attemptTimeout, &listoffsets.Request{
			ReplicaID: consumerReplicaID, Topics: []listoffsets.RequestTopic{{Topic: layout.Name, Partitions: partitions}},
		})
		if err != nil {
			return nil, err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := codeError(partition.ErrorCode, ""); err != nil {
					return nil, err
				}
				offsets[int(partition.Partition)] = partition.Offset
			}
		}
	}
	if len(offsets) != len(layout.ids) {
		return nil, errors.New("the broker left a partition out of its answer")
	}
	return offsets, nil
}

// Fetch reads a partition from an offset on. It returns whole batches up to
// about maxBytes, and always the first however large. At the end of the
// partition it waits up to maxWait for more, and may return an empty page.
//
// Like a Kafka consumer with default settings, it also returns the records of
// transactions that are open or were aborted.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, offset int64, maxBytes int, maxWait time.Duration) (Page, error) {
	if offset < 0 {
		return Page{}, ErrOffsetOutOfRange
	}
	maxBytes, maxWait = min(max(maxBytes, 1), maxPageBytes), max(maxWait, 0)
	ctx, cancel := context.WithTimeout(ctx, c.timeout+maxWait)
	defer cancel()
	if err := c.fetches.Acquire(ctx, 1); err != nil {
		return Page{}, unavailable(err)
	}
	defer c.fetches.Release(1)

	request := &fetch.Request{
		ReplicaID: consumerReplicaID, MaxWaitTime: milliseconds(maxWait), MinBytes: 1, MaxBytes: int32(maxBytes),
		SessionEpoch: noEpoch,
		Topics: []fetch.RequestTopic{{Topic: topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(partition), CurrentLeaderEpoch: noEpoch, FetchOffset: offset, LogStartOffset: -1,
			PartitionMaxBytes: int32(maxBytes),
		}}}},
	}
	var stored []byte
	page := Page{Next: offset}
	err := c.withLayout(ctx, topic, func(layout *layout) error {
		leader, err := layout.leader(partition)
		if err != nil {
			return err
		}
		var body []byte
		err = c.pool.with(ctx, leader, maxWait+c.producer.requestTimeout, func(c *conn) (err error) {
			body, err = c.roundTripRaw(request, fetchVersion)
			return err
		})
		if err == nil {
			stored, page.End, err = parseFetchResponse(body)
		}
		return err
	})
	if err != nil {
		return Page{}, err
	}
	if err := page.decode(stored, partition, maxBytes); err != nil {
		return Page{}, fmt.Errorf("reading partition %d of %s at offset %d: %w", partition, topic, page.Next, err)
	}
	return page, nil
}

// parseFetchResponse reads the answer for the one partition asked for.
// kafka-go's own decoder hides where a batch ends, and that is the only way
// past a batch whose last records were compacted away.
func parseFetchResponse(body []byte) (stored []byte, highWatermark int64, err error) {
	in := cursor{rest: body}
	in.int32() // throttle time
	if err := codeError(in.int16(), ""); err != nil {
		return nil, 0, err
	}
	in.int32() // session id
	if topics := in.int32(); topics != 1 {
		return nil, 0, errors.New("the broker sent no records, as it does to a client over its quota")
	}
	in.take(int64(in.int16())) // topic name
	in.take(4 + 4)             // partition count and number
	code := in.int16()
	highWatermark = in.int64()
	in.take(8 + 8)                          // last stable and first offsets
	in.take(16 * int64(max(in.int32(), 0))) // aborted transactions
	stored = in.take(int64(max(in.int32(), 0)))
	switch {
	case in.broken:
		return nil, 0, errors.New("the broker's answer is cut short")
	case kafkago.Error(code) == kafkago.OffsetOutOfRange:
		return nil, 0, ErrOffsetOutOfRange
	}
	return stored, highWatermark, codeError(code, "")
}

// withLayout runs a read until it gets an answer or ctx ends, looking the topic
// up afresh after each failure. It stops early if no broker answers at all.
func (c *Client) withLayout(ctx context.Context, topic string, read func(*layout) error) error {
	layout, err := c.metadata.lookup(ctx, topic)
	for attempt := 0; err == nil; attempt++ {
		err = read(layout)
		// The cached layout may only be too old to have the partition.
		stale := attempt == 0 && errors.Is(err, ErrUnknownPartition)
		if err == nil || isFinal(err) && !stale {
			return err
		}
		if !Pause(ctx, backoff(attempt)) {
			return unavailable(fmt.Errorf("%w: %s", ctx.Err(), err.Error()))
		}
		layout, err = c.metadata.refresh(ctx, topic)
	}
	return err
}
