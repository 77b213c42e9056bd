package drive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"
)

// replyLimit is well over the gateway's delivery timeout.
const replyLimit = 30 * time.Second

// conn is one keep-alive HTTP/1.1 connection, opened again when it breaks.
type conn struct {
	root    *url.URL
	socket  net.Conn // nil while closed
	unwatch func() bool
	reader  *bufio.Reader
	body    bytes.Buffer
}

// open ties the socket to ctx, so that ending ctx ends an exchange.
func (c *conn) open(ctx context.Context) error {
	dialer := &net.Dialer{Timeout: replyLimit}
	dial := dialer.DialContext
	if c.root.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	socket, err := dial(ctx, "tcp", net.JoinHostPort(c.root.Hostname(), cmp.Or(c.root.Port(), c.root.Scheme)))
	if err != nil {
		return err
	}
	c.socket, c.reader = socket, bufio.NewReaderSize(socket, 16<<10)
	c.unwatch = context.AfterFunc(ctx, func() { _ = socket.Close() })
	return nil
}

func (c *conn) close() {
	if c.socket != nil {
		c.unwatch()
		_ = c.socket.Close()
		c.socket = nil
	}
}

// exchange never sends a request twice. The body is good until the next call.
func (c *conn) exchange(ctx context.Context, wire []byte) (status int, body []byte, err error) {
	if c.socket == nil {
		if err := c.open(ctx); err != nil {
			return 0, nil, err
		}
	}
	_ = c.socket.SetDeadline(time.Now().Add(replyLimit)) // fails only if closed, and then so does Write
	// A server may refuse a large request before it has read it all, so a reply is worth reading even after a failed write.
	_, writeErr := c.socket.Write(wire)
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		c.close()
		return 0, nil, cmp.Or(writeErr, err)
	}
	defer response.Body.Close()
	c.body.Reset()
	_, err = c.body.ReadFrom(response.Body)
	if err != nil || writeErr != nil || response.Close {
		c.close()
	}
	return response.StatusCode, c.body.Bytes(), err
}
