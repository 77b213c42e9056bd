package tail

import (
	"context"

	"schemagate/internal/kafka"
)

// Sample returns a topic's newest records as they are stored: fewer than count
// if they are large.
func (b *Browser) Sample(ctx context.Context, topic string, count int) ([]kafka.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, b.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	spans, err := b.spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	var newest []kafka.Stored
	for _, span := range spans {
		tail, err := b.partitionTail(ctx, topic, span, count)
		if err != nil {
			return nil, kafka.Problem(topic, err)
		}
		newest = keepNewest(merge(newest, tail), count)
	}
	return newest, nil
}
