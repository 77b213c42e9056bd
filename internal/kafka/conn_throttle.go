package kafka

import (
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	kmetadata "github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A broker enforces a quota as KIP-219 describes. It answers at once, says in the response
// for how long the client is throttled, and reads nothing from that connection until then.
// A request on such a muted connection would look like one that the broker never answers.

// briefMute is the longest wait for a muted connection. It covers a quota on request time,
// which any request can exceed, and which a new connection for each would only strain more.
const briefMute = time.Second

var errThrottled = errors.New("the broker throttles the gateway, which is over its quota in Kafka")

// throttleOf returns for how long a response tells the client to wait. In old versions of a
// request the broker has done the waiting itself, before it answered.
func throttleOf(response kmsg.Response) time.Duration {
	if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, clientWaits := throttled.Throttle(); clientWaits {
			return time.Duration(millis) * time.Millisecond
		}
	}
	return 0
}

// throttleOfMessage is throttleOf for a response that kafka-go has decoded.
func throttleOfMessage(message protocol.Message, version int16) time.Duration {
	switch m := message.(type) {
	case *produce.Response:
		return throttleOf(&kmsg.ProduceResponse{Version: version, ThrottleMillis: m.ThrottleTimeMs})
	case *initproducerid.Response:
		return throttleOf(&kmsg.InitProducerIDResponse{Version: version, ThrottleMillis: m.ThrottleTimeMs})
	case *kmetadata.Response:
		return throttleOf(&kmsg.MetadataResponse{Version: version, ThrottleMillis: m.ThrottleTimeMs})
	case *listoffsets.Response:
		return throttleOf(&kmsg.ListOffsetsResponse{Version: version, ThrottleMillis: m.ThrottleTimeMs})
	}
	return 0
}

func (c *conn) mute(throttle time.Duration) {
	if c.mutedUntil = (time.Time{}); throttle > 0 {
		c.mutedUntil = time.Now().Add(throttle)
	}
}

// mutedFor returns how much longer the broker reads nothing from the connection.
func (c *conn) mutedFor() time.Duration {
	if c.mutedUntil.IsZero() {
		return 0
	}
	return max(time.Until(c.mutedUntil), 0)
}

// soonestUsable returns the index of the last connection that is not muted, or else of one
// that is muted only briefly, or else -1.
func soonestUsable(idle []*conn) int {
	for i, c := range slices.Backward(idle) {
		if c.mutedFor() == 0 {
			return i
		}
	}
	return slices.IndexFunc(idle, func(c *conn) bool { return c.mutedFor() <= briefMute })
}
