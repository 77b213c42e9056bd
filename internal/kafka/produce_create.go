package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ProduceOrCreate is like Produce, but gives every record a receipt even if the whole call
// fails. If the topic is missing and spec is not nil, it creates the topic, and sends again
// the records that were certainly not written. That also covers a cached topic that was
// deleted, which shows only after the records are queued.
//
// The receipts go into room, which may be nil, if that has the capacity.
func (c *Client) ProduceOrCreate(ctx context.Context, topic string, spec *TopicSpec, partitioner Partitioner, records []Record, room []Receipt) []Receipt {
	receipts, err := c.produce(ctx, topic, partitioner, records, room)
	if err != nil {
		receipts = slices.Repeat([]Receipt{{Outcome: NotWritten, Err: err}}, len(records))
	}
	if spec == nil {
		return receipts
	}
	var (
		unwritten []Record
		places    []int
	)
	for i, receipt := range receipts {
		if receipt.Outcome == NotWritten && errors.Is(receipt.Err, ErrUnknownTopic) {
			unwritten, places = append(unwritten, records[i]), append(places, i)
		}
	}
	if len(unwritten) == 0 {
		return receipts
	}
	again, err := c.createAndProduce(ctx, *spec, partitioner, unwritten)
	for i, place := range places {
		if err != nil {
			receipts[place].Err = err
		} else {
			receipts[place] = again[i]
		}
	}
	return receipts
}

func (c *Client) createAndProduce(ctx context.Context, spec TopicSpec, partitioner Partitioner, records []Record) ([]Receipt, error) {
	err := c.EnsureTopic(ctx, spec)
	if refusal, ok := errors.AsType[*RefusedError](err); ok {
		return nil, &RefusedError{Denied: refusal.Denied, Reason: "it does not exist and could not be created, so create it by hand or fix the cause: " + refusal.Reason}
	} else if err != nil {
		return nil, fmt.Errorf("it does not exist, and creating it failed: %w", err)
	}
	return c.Produce(ctx, spec.Name, partitioner, records)
}
