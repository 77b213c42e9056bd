package kafkaproxy

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/access"
	"schemagate/internal/ingest/inflight"
)

const (
	copyBytes = 32 << 10
	// maxDecodedBytes bounds the requests whose answers are decoded. Such an answer grows with its request.
	maxDecodedBytes = 1 << 20
	// decodedCost is the memory for each byte of such an answer: as read, as decoded, and as written.
	// Records are not copied by decoding, so they cost less.
	decodedCost, recordsCost = 12, 2
)

// relay copies a request to the broker, unread and in pieces. It does not wait for the answer, which goes to take.
func (c *connection) relay(h head, take func(size int) error) error {
	c.broker.expect(h.correlation, take)
	_ = c.broker.SetWriteDeadline(time.Now().Add(c.options.Config.Now().Timeouts.Write))
	return copyFrame(c.broker, c.fromClient, h.size)
}

func copyFrame(to io.Writer, from io.Reader, size int) error {
	buffer := inflight.TakeBuffer(min(size, copyBytes))
	defer inflight.PutBuffer(buffer)
	// The wrapper hides a socket's ReadFrom, which would allocate a buffer of its own.
	copied, err := io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, int64(size)), *buffer)
	if err == nil && copied < int64(size) {
		return io.EOF
	}
	return err
}

// isRewritten reports whether a relayed request's answer has versions or brokers' addresses.
func isRewritten(key kmsg.Key) bool {
	return slices.Contains([]kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.FindCoordinator, kmsg.DescribeCluster, kmsg.ShareFetch, kmsg.ShareAcknowledge}, key)
}

// relayAndRewrite is relay for a request that isRewritten.
func (c *connection) relayAndRewrite(caller *access.Caller, h head) error {
	if h.size > maxDecodedBytes {
		return fmt.Errorf("a %s request may have %d bytes, not %d", h.key.Name(), maxDecodedBytes, h.size)
	}
	return c.relay(h, func(size int) error {
		cost := decodedCost
		if h.key == kmsg.ShareFetch {
			cost = recordsCost
		}
		return c.withMemory(caller, cost*size, func(memory *inflight.Reservation) error {
			answer := h.key.Response()
			answer.SetVersion(h.version)
			frame, err := c.broker.readFrame(size)
			if err == nil {
				err = decodeAnswer(frame, answer)
			}
			if err != nil {
				return err
			}
			versions, isVersions := answer.(*kmsg.ApiVersionsResponse)
			if isVersions {
				narrowVersions(versions)
			}
			if isVersions || c.brokers.readdress(answer) {
				frame = encodeAnswer(h.correlation, answer)
			}
			return c.whilePaused(memory, inflight.Reader, func() error { return c.write(h.key, frame) })
		})
	})
}

// withMemory runs work under a reservation. If there is no room, the error ends the connection, and the client tries again.
func (c *connection) withMemory(caller *access.Caller, bytes int, work func(*inflight.Reservation) error) error {
	var memory inflight.Reservation
	defer memory.Release()
	memory.OpenApart(c.options.Budget, caller.Name)
	if err := memory.Take(bytes); err != nil {
		return err
	}
	return work(&memory)
}

// whilePaused runs what waits for the client. The connection is closed if that stalls while others need its memory.
func (c *connection) whilePaused(memory *inflight.Reservation, awaited inflight.Awaited, wait func() error) (err error) {
	memory.Pause(awaited, c)
	defer func() {
		if cut := memory.Resume(); cut != nil {
			err = cut
		}
	}()
	return wait()
}
