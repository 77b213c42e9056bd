package kafka

import (
	"context"
	"errors"
)

// Lacks reports whether Kafka is known not to have a topic. It is false if Kafka does not answer.
func (c *Client) Lacks(ctx context.Context, topic string) bool {
	_, err := c.Topic(ctx, topic)
	return errors.Is(err, ErrUnknownTopic)
}
