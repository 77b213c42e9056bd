package kafka

import (
	"context"
	"errors"
	"fmt"
)

// ProduceOrCreate is like Produce, but if the topic is missing and spec is not nil, it
// creates the topic. If a cached topic was deleted, that shows only after the records are
// queued. Those that were certainly not written are then sent again.
func (c *Client) ProduceOrCreate(ctx context.Context, topic string, spec *TopicSpec, partitioner Partitioner, records []Record) ([]Receipt, error) {
	receipts, err := c.Produce(ctx, topic, partitioner, records)
	if spec == nil {
		return receipts, err
	}
	if errors.Is(err, ErrUnknownTopic) {
		return c.createAndProduce(ctx, *spec, partitioner, records)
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
		return receipts, err
	}
	again, err := c.createAndProduce(ctx, *spec, partitioner, unwritten)
	for i, place := range places {
		if err != nil {
			receipts[place].Err = err
		} else {
			receipts[place] = again[i]
		}
	}
	return receipts, nil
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
