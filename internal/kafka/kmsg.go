package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The requests that describe groups and configs are encoded by kmsg, because
// kafka-go has none for the consumer protocol of Kafka 4.

var kmsgFormatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

var errUnsupportedRequest = errors.New("the broker does not know the request")

// askKmsg sends one request to one broker, at the version set in the request.
func askKmsg[R kmsg.Response](ctx context.Context, p *pool, address string, request kmsg.Request) (R, error) {
	response := request.ResponseKind()
	err := p.with(ctx, address, attemptTimeout, func(c *conn) error {
		if _, known := c.versions[protocol.ApiKey(request.Key())]; !known {
			return errUnsupportedRequest
		}
		c.correlation++
		if _, err := c.Write(kmsgFormatter.AppendRequest(nil, request, c.correlation)); err != nil {
			return err
		}
		body, err := c.readKmsgBody(request.IsFlexible())
		if err != nil {
			return fmt.Errorf("reading the answer of %s: %w", address, err)
		}
		return response.ReadFrom(body)
	})
	return response.(R), err
}

func (c *conn) readKmsgBody(flexible bool) ([]byte, error) {
	head := make([]byte, responseHeadBytes, responseHeadBytes+1)
	if flexible {
		head = append(head, 0) // the count of the header's tagged fields, of which Kafka defines none
	}
	if _, err := io.ReadFull(c.reader, head); err != nil {
		return nil, err
	}
	size := 4 + int64(binary.BigEndian.Uint32(head)) - int64(len(head))
	if int32(binary.BigEndian.Uint32(head[4:])) != c.correlation || size < 0 || size > maxResponseBytes {
		return nil, errors.New("it is not the answer to the request")
	}
	body := make([]byte, size)
	_, err := io.ReadFull(c.reader, body)
	return body, err
}
