package web

import (
	"io"
	"net/http"
	"time"

	"schemagate/internal/ingest/inflight"
)

// unreadBodyWait is how long an HTTP/1.1 body that nobody will use may still take to come.
// net/http reads it to keep the connection, and would wait for it until timeouts.read.
const unreadBodyWait = time.Second

// mostUnreadBytes bounds the work of reading such a body.
const mostUnreadBytes = 32 << 20

// The first bufferedBytes of a reply go into net/http's buffer, so writing them cannot block.
const bufferedBytes = 2 << 10

// Cut makes the read or write that the request waits in fail. The budget calls it when others need the room.
func (c *Context) Cut(awaited inflight.Awaited) {
	// Setting a deadline fails only on a broken connection, where nothing waits.
	if control := http.NewResponseController(c.Response().Writer); awaited == inflight.Reader {
		_ = control.SetWriteDeadline(time.Unix(1, 0))
	} else {
		_ = control.SetReadDeadline(time.Unix(1, 0))
	}
}

// CloseAfterReply ends an HTTP/1.1 connection after this request. In HTTP/2, a request's body does not block others.
func (c *Context) CloseAfterReply() {
	if c.Request().ProtoMajor == 1 {
		c.Response().Header().Set("Connection", "close")
	}
}

// endUnreadBody keeps a caller from holding a connection with a body that it does not finish.
// It follows the reply, and can block for unreadBodyWait.
func (c *Context) endUnreadBody() {
	request := c.Request()
	if request.ProtoMajor != 1 || request.ContentLength == 0 || c.bodyIsOver {
		return
	}
	control := http.NewResponseController(c.Response().Writer)
	_ = control.SetReadDeadline(time.Now().Add(unreadBodyWait))
	// If the caller asked to close the connection, as nginx and Python's urllib do, net/http closes it at
	// once. Closing with unread bytes sends a reset, and the caller would see that in place of the reply.
	if request.Close && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, request.Body, mostUnreadBytes)
	}
}

// Send writes a part of the reply. While the request holds memory for its body, a caller that
// does not take the reply can be cut off.
func (c *Context) Send(part []byte) {
	const pieceBytes = 64 << 10
	if c.body == nil || c.Response().Size+int64(len(part)) <= bufferedBytes {
		_, _ = c.Response().Write(part) // it fails only if the caller has gone
		return
	}
	memory := c.body.Memory()
	memory.Pause(inflight.Reader, c)
	defer func() { _ = memory.Resume() }() // After a cut, the writes fail.
	for ; len(part) > pieceBytes; part = part[pieceBytes:] {
		if _, err := c.Response().Write(part[:pieceBytes]); err != nil {
			return
		}
		memory.Progress()
	}
	_, _ = c.Response().Write(part)
}
