package kafka

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// Span is the range of offsets that a partition holds. Compaction and
// transactions leave offsets in it that hold no record.
type Span struct {
	Partition int
	// Fetch can read from First up to but not including End. End is Kafka's "last
	// stable offset": it stays at the start of the oldest open transaction.
	First, End int64
	// HighWatermark is the offset after the last record that is stored. It equals
	// End unless a transaction is open.
	HighWatermark int64
}

// Spans returns the span of each of a topic's partitions, in order.
//
// It asks the leaders that Produce and Fetch use. franz-go would look them up in
// a cache of its own, which can disagree about a topic that was just created.
func (c *Client) Spans(ctx context.Context, topic string) ([]Span, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var spans []Span
	err := c.withLayout(ctx, topic, func(layout *layout) error {
		// Offsets only grow, so asking in this order keeps First <= End <= HighWatermark.
		first, err := c.listOffsets(ctx, layout, kafkago.FirstOffset, kafkago.ReadUncommitted)
		if err != nil {
			return err
		}
		end, err := c.listOffsets(ctx, layout, kafkago.LastOffset, kafkago.ReadCommitted)
		if err != nil {
			return err
		}
		high, err := c.listOffsets(ctx, layout, kafkago.LastOffset, kafkago.ReadUncommitted)
		if err != nil {
			return err
		}
		for _, id := range layout.ids {
			spans = append(spans, Span{Partition: id, First: first[id], End: end[id], HighWatermark: high[id]})
		}
		return nil
	})
	return spans, err
}

// HighWatermarks returns each partition's high watermark. It takes one request to each leader, and Spans takes three.
func (c *Client) HighWatermarks(ctx context.Context, topic string) (byPartition map[int]int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err = c.withLayout(ctx, topic, func(layout *layout) (err error) {
		byPartition, err = c.listOffsets(ctx, layout, kafkago.LastOffset, kafkago.ReadUncommitted)
		return err
	})
	return byPartition, err
}

// OffsetsSince returns the first offset in each partition whose record has this time or a
// later one. It is negative where there is no such record.
func (c *Client) OffsetsSince(ctx context.Context, topic string, since time.Time) (byPartition map[int]int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err = c.withLayout(ctx, topic, func(layout *layout) (err error) {
		byPartition, err = c.listOffsets(ctx, layout, max(since.UnixMilli(), 0), kafkago.ReadCommitted)
		return err
	})
	return byPartition, err
}

// listOffsets returns one offset for each partition. It asks each leader once.
func (c *Client) listOffsets(ctx context.Context, layout *layout, which int64, isolation kafkago.IsolationLevel) (map[int]int64, error) {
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
		response, err := ask[*listoffsets.Response](ctx, c.pool, leader, &listoffsets.Request{
			ReplicaID: consumerReplicaID, IsolationLevel: int8(isolation),
			Topics: []listoffsets.RequestTopic{{Topic: layout.Name, Partitions: partitions}},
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
