package kafka

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Retention is how much of a topic Kafka keeps. A negative limit is none.
type Retention struct {
	Milliseconds int64
	// Bytes is for each partition.
	Bytes int64
}

// Retention returns a topic's limits, whether they are its own or the broker's.
func (c *Client) Retention(ctx context.Context, topic string) (Retention, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request := &kmsg.DescribeConfigsRequest{Version: 2, Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"retention.ms", "retention.bytes"},
	}}}
	retention := Retention{Milliseconds: -1, Bytes: -1}
	limits := map[string]*int64{"retention.ms": &retention.Milliseconds, "retention.bytes": &retention.Bytes}
	err := c.withLayout(ctx, topic, func(layout *layout) error {
		leader, err := layout.leader(0)
		if err != nil {
			return err
		}
		response, err := askKmsg[*kmsg.DescribeConfigsResponse](ctx, c.pool, leader, request)
		if err != nil {
			return err
		}
		if len(response.Resources) != 1 {
			return errors.New("the broker left the topic out of its answer")
		}
		for _, setting := range response.Resources[0].Configs {
			if limit := limits[setting.Name]; limit != nil && setting.Value != nil {
				if *limit, err = strconv.ParseInt(*setting.Value, 10, 64); err != nil {
					return err
				}
			}
		}
		return codeError(response.Resources[0].ErrorCode, "")
	})
	return retention, err
}
