package kafka

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	clientID = "schemagate"
	// maxResponseBytes is Kafka's default limit on a request, so any batch that a broker has
	// accepted fits in a response.
	maxResponseBytes = 100 << 20
	// responseHeadBytes is a response's size and correlation id.
	responseHeadBytes = 8
)

// conn is a connection to one broker, used for one request at a time. After any error it may
// hold part of a response, so it must be discarded.
type conn struct {
	net.Conn
	// socket is the TCP connection. Without TLS it is the same as Conn.
	socket net.Conn
	// retireAt is when the connection is too near the end of its SASL session to
	// be used. It is zero if there is no end.
	retireAt time.Time
	// mutedUntil is when the throttle of the last response ends. It is zero if that had none.
	mutedUntil  time.Time
	address     string
	reader      *bufio.Reader
	versions    map[protocol.ApiKey]int16
	correlation int32
}

// Close skips the TLS close alert, because sending it blocks if the broker has stalled.
func (c *conn) Close() error { return c.socket.Close() }

// negotiate learns which version of each request both sides speak.
func (c *conn) negotiate() error {
	response, err := roundTrip[*apiversions.Response](c, &apiversions.Request{})
	if err != nil {
		return err
	}
	c.versions = make(map[protocol.ApiKey]int16, len(response.ApiKeys))
	for _, api := range response.ApiKeys {
		key := protocol.ApiKey(api.ApiKey)
		c.versions[key] = key.SelectVersion(api.MinVersion, api.MaxVersion)
	}
	return codeError(response.ErrorCode, "")
}

// send writes a request, and returns what awaitResponse does.
func (c *conn) send(request protocol.Message, version int16) (int, error) {
	c.correlation++
	if err := protocol.WriteRequest(c.Conn, version, c.correlation, clientID, request); err != nil {
		return 0, err
	}
	return c.awaitResponse()
}

// awaitResponse waits for the response to begin. It returns the size of the whole
// response, none of which is consumed yet.
func (c *conn) awaitResponse() (int, error) {
	head, err := c.reader.Peek(responseHeadBytes)
	if err != nil {
		return 0, fmt.Errorf("waiting for %s to answer: %w", c.address, err)
	}
	// kafka-go allocates as many bytes as a response declares. Another kind of server could
	// seem to declare gigabytes, so the header is checked first.
	size, correlation := binary.BigEndian.Uint32(head), int32(binary.BigEndian.Uint32(head[4:]))
	if correlation != c.correlation || size < 4 || size > maxResponseBytes {
		return 0, c.notKafka()
	}
	return 4 + int(size), nil
}

func (c *conn) notKafka() error {
	if c.Conn != c.socket {
		return fmt.Errorf("%s speaks TLS, but does not answer like a Kafka listener", c.address)
	}
	return fmt.Errorf("%s does not answer like a plaintext Kafka listener; if it uses TLS, set kafka.tls", c.address)
}

// roundTrip sends a request and decodes its response, whose type is R.
func roundTrip[R protocol.Message](c *conn, request protocol.Message) (response R, err error) {
	version := c.versions[request.ApiKey()]
	if _, err = c.send(request, version); err != nil {
		return response, err
	}
	return readResponse[R](c, request.ApiKey(), version)
}

func timedRoundTrip[R protocol.Message](c *conn, limit time.Duration, request protocol.Message) (response R, err error) {
	if err := c.SetDeadline(time.Now().Add(limit)); err != nil {
		return response, err
	}
	return roundTrip[R](c, request)
}

func readResponse[R protocol.Message](c *conn, key protocol.ApiKey, version int16) (response R, err error) {
	_, message, err := protocol.ReadResponse(c.reader, key, version)
	if err != nil {
		return response, fmt.Errorf("reading the answer of %s: %w", c.address, err)
	}
	c.mute(throttleOfMessage(message, version))
	return message.(R), nil
}

// roundTripInto is roundTrip with franz-go's decoder, at the version that is set in the response.
func (c *conn) roundTripInto(request protocol.Message, response kmsg.Response) error {
	size, err := c.send(request, response.GetVersion())
	if err != nil {
		return err
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c.reader, frame); err != nil {
		return fmt.Errorf("reading the answer of %s: %w", c.address, err)
	}
	err = response.ReadFrom(frame[responseHeadBytes:])
	c.mute(throttleOf(response))
	return err
}
