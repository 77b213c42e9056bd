package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxFetches limits the Fetch calls under way. Each of them holds a connection.
	maxFetches = 256
	// maxFetchVersion is the first version that can carry zstd. From the next one
	// on, a broker may answer by sending the reader to another broker.
	maxFetchVersion = 10
	// maxPageBytes limits what one Fetch asks for.
	maxPageBytes = 32 << 20

	// These values have a special meaning in requests.
	consumerReplicaID = -1
	noEpoch           = -1
)

// Stored is a record read from a topic.
type Stored struct {
	Record
	Offset int64
}

// Page is the result of one Fetch. The caller may keep its records. They share
// one buffer, so keeping one of them keeps the whole page in memory.
type Page struct {
	Records []Stored
	// Next is the offset to ask for next. It moves past gaps, transaction markers
	// and aborted records, so it can advance on a page that has no records.
	Next int64
	// End is the offset at which this kind of read ends for now.
	End int64
}

// Fetch reads a partition from an offset on. It returns whole batches up to
// about maxBytes, and always the first batch, however large. At the end of the
// partition it waits up to maxWait for more, and may return an empty page.
//
// It reads like a read_committed consumer: it leaves out the records of aborted
// transactions, and the partition ends where the oldest open transaction starts.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, offset int64, maxBytes int, maxWait time.Duration) (Page, error) {
	return c.fetch(ctx, kafkago.ReadCommitted, topic, partition, from(offset), maxBytes, maxWait)
}

// FetchRange is like Fetch, but it does not wait, and it leaves out the records from end on.
func (c *Client) FetchRange(ctx context.Context, topic string, partition int, offset, end int64, maxBytes int) (Page, error) {
	return c.fetch(ctx, kafkago.ReadCommitted, topic, partition, offsetRange{offset, end}, maxBytes, 0)
}

// RecordAt returns the record at an offset, or nil if that holds none. It reads like FetchUncommitted.
func (c *Client) RecordAt(ctx context.Context, topic string, partition int, offset int64) (*Stored, error) {
	page, err := c.fetch(ctx, kafkago.ReadUncommitted, topic, partition, offsetRange{offset, offset + 1}, 1, 0)
	if len(page.Records) == 0 {
		return nil, err
	}
	return &page.Records[0], nil
}

// FetchUncommitted is like Fetch, but it reads up to the high watermark, and it
// also returns the records of open and aborted transactions.
func (c *Client) FetchUncommitted(ctx context.Context, topic string, partition int, offset int64, maxBytes int, maxWait time.Duration) (Page, error) {
	return c.fetch(ctx, kafkago.ReadUncommitted, topic, partition, from(offset), maxBytes, maxWait)
}

func (c *Client) fetch(
	ctx context.Context, isolation kafkago.IsolationLevel, topic string, partition int, wanted offsetRange, maxBytes int, maxWait time.Duration,
) (Page, error) {
	maxBytes = min(max(maxBytes, 1), maxPageBytes)
	fetched, err := c.fetchBatches(ctx, isolation, topic, partition, wanted.first, maxBytes, max(maxWait, 0))
	if err != nil {
		return Page{}, err
	}
	page, err := c.decode(nil, batchesOf(fetched), wanted, maxBytes)
	if err != nil {
		return Page{}, unreadableAt(topic, partition, wanted.first, err)
	}
	if page.End = fetched.HighWatermark; isolation == kafkago.ReadCommitted {
		page.End = fetched.LastStableOffset
	}
	return page, nil
}

func unreadableAt(topic string, partition int, offset int64, err error) error {
	return fmt.Errorf("reading partition %d of %s at offset %d: %w", partition, topic, offset, err)
}

func (c *Client) fetchBatches(
	ctx context.Context, isolation kafkago.IsolationLevel, topic string, partition int, offset int64, maxBytes int, maxWait time.Duration,
) (*kmsg.FetchResponseTopicPartition, error) {
	if offset < 0 {
		return nil, ErrOffsetOutOfRange
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout+maxWait)
	defer cancel()
	if err := c.fetches.Acquire(ctx, 1); err != nil {
		return nil, unavailable(err)
	}
	defer c.fetches.Release(1)

	request := &fetch.Request{
		ReplicaID: consumerReplicaID, MaxWaitTime: milliseconds(maxWait), MinBytes: 1,
		// The partition's limit is the one that counts. The embedded broker forgets
		// to list aborted transactions in a response that reaches this one.
		MaxBytes:       maxResponseBytes,
		IsolationLevel: int8(isolation), SessionEpoch: noEpoch,
		Topics: []fetch.RequestTopic{{Topic: topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(partition), CurrentLeaderEpoch: noEpoch, FetchOffset: offset, LogStartOffset: -1,
			PartitionMaxBytes: int32(maxBytes),
		}}}},
	}
	var fetched *kmsg.FetchResponseTopicPartition
	err := c.withLayout(ctx, topic, func(layout *layout) error {
		leader, err := layout.leader(partition)
		if err != nil {
			return err
		}
		// Each fetch has a connection to itself. franz-go's client has one for all
		// fetches, on which every read would queue behind those that wait for records.
		var response kmsg.FetchResponse
		err = c.pool.with(ctx, leader, maxWait+c.producer.requestTimeout, func(c *conn) error {
			response.Version = min(c.versions[protocol.Fetch], maxFetchVersion)
			return c.roundTripInto(request, &response)
		})
		if err != nil {
			return err
		}
		// A reader over its quota gets an empty response. Only this read waits, because the
		// broker may still have room for the smaller ones of the gateway's own topics.
		if fetched, err = onlyPartition(&response); err != nil && response.ThrottleMillis > 0 {
			Pause(ctx, throttleOf(&response))
		}
		return err
	})
	return fetched, err
}

func onlyPartition(response *kmsg.FetchResponse) (*kmsg.FetchResponseTopicPartition, error) {
	if err := codeError(response.ErrorCode, ""); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, errors.New("the broker sent no records, as it does to a client over its quota")
	}
	partition := &response.Topics[0].Partitions[0]
	if kafkago.Error(partition.ErrorCode) == kafkago.OffsetOutOfRange {
		return nil, ErrOffsetOutOfRange
	}
	return partition, codeError(partition.ErrorCode, "")
}

// withLayout repeats a read until it gets a final answer or ctx ends, and looks
// the topic up again after each failure. It stops early if no broker answers at all.
func (c *Client) withLayout(ctx context.Context, topic string, read func(*layout) error) error {
	layout, err := c.metadata.lookup(ctx, topic)
	for attempt := 0; err == nil; attempt++ {
		err = read(layout)
		// The partition may have been added after the layout was cached.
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
