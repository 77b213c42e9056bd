package kafkaproxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
	"schemagate/internal/ingest/inflight"
)

// lingerTime is how long a connection that ends waits for an answer that is due, and then for the client to take it.
const lingerTime = time.Second

// errStopped ends a connection for a reason that needs no line in the log.
var errStopped = errors.New("the connection is being closed")

// connection is one client. Its goroutine reads the client, and that of its broker writes the answers that are relayed.
type connection struct {
	*Proxy
	slot int
	// socket is the TCP connection. Without TLS it is the same as client.
	socket     *net.TCPConn
	client     net.Conn
	fromClient *bufio.Reader
	secure     *tls.ConnectionState // nil without TLS
	// broker is nil until the first request.
	broker *broker

	signIn      signIn
	permissions permissions
	// expansion is how many times its size the last compressed batch took.
	expansion int

	// ctx ends when the connection is closed, and stopping when it should take no more requests.
	ctx, stopping  context.Context
	close, stopNow context.CancelFunc

	// isServed is set by the first answer that is not a list of versions.
	isServed atomic.Bool

	mu       sync.Mutex
	activity activity
}

func (p *Proxy) newConnection(socket *net.TCPConn, slot int) *connection {
	c := &connection{Proxy: p, slot: slot, socket: socket, client: socket, activity: activity{since: time.Now()}}
	c.ctx, c.close = context.WithCancel(p.life)
	c.stopping, c.stopNow = context.WithCancel(c.ctx)
	// franz-go takes an orderly close before its first answer for a wrong setting, and fails
	// its records for good. It retries after a reset, so until then every close is one.
	_ = socket.SetLinger(0)
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	return c
}

func (c *connection) state() activity {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.activity
}

// stop ends the connection after the request in progress.
func (c *connection) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopNow(); c.activity.idle {
		_ = c.socket.SetReadDeadline(time.Now()) // It fails only if the connection has ended.
	}
}

// Cut implements inflight.Cutter.
func (c *connection) Cut(inflight.Awaited) { c.close() }

func (c *connection) run() {
	defer func() {
		if c.close(); c.broker != nil {
			<-c.broker.ended
		}
	}()
	defer c.survivePanic()
	err := c.serve()
	if errors.Is(err, errStopped) {
		c.linger()
	} else if !isHangUp(err) {
		c.complaints.log(c.socket.RemoteAddr().(*net.TCPAddr).IP.String()+" "+c.state().name, "a Kafka client's connection is closed",
			"client", c.socket.RemoteAddr(), "name", c.state().name, "cause", err)
	}
}

// survivePanic keeps one client from ending the process. It must be deferred.
func (c *connection) survivePanic() {
	if cause := recover(); cause != nil {
		c.options.Logger.Error("a Kafka client's request caused a panic", "cause", cause, "stack", string(debug.Stack()))
	}
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// serve never returns nil.
func (c *connection) serve() error {
	timeouts, connected := c.options.Config.Now().Timeouts, time.Now()
	deadline := connected.Add(timeouts.ReadHeader)
	if c.options.TLS != nil {
		encrypted := tls.Server(c.socket, c.options.TLS)
		_ = c.socket.SetDeadline(deadline)
		if err := encrypted.HandshakeContext(c.stopping); err != nil {
			return fmt.Errorf("the listener uses TLS, and the handshake failed: %w", err)
		}
		c.client, c.secure = encrypted, new(encrypted.ConnectionState())
	}
	for c.fromClient = bufio.NewReader(c.client); ; {
		err := c.awaitRequest(deadline)
		if err == nil || errors.Is(err, errStopped) {
			err = cmp.Or(c.broker.awaitRelayed(c.stopping), err)
		}
		if err == nil {
			err = c.handle(c.options.Config.Now())
		}
		if err != nil {
			return err
		}
		// Once the client has a name and a broker, that broker closes the connection when it has been idle for as long as clients expect.
		if deadline = connected.Add(timeouts.Read); c.broker != nil && c.state().name != "" {
			deadline = time.Time{}
		}
	}
}

// awaitRequest blocks until the first byte of a request has come. It runs while a relayed
// request is with the broker, so that a client who hangs up on a long wait is noticed.
func (c *connection) awaitRequest(deadline time.Time) error {
	setIdle := func(idle bool) (stopped bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.activity.idle, c.activity.since = idle, time.Now()
		return c.stopping.Err() != nil
	}
	_ = c.socket.SetReadDeadline(deadline)
	if setIdle(true) {
		return errStopped
	}
	_, err := c.fromClient.Peek(1)
	if setIdle(false) {
		return errStopped
	}
	return err
}

func (c *connection) handle(settings *config.Config) error {
	_ = c.socket.SetReadDeadline(time.Now().Add(settings.Timeouts.ReadHeader))
	h, err := peekHead(c.fromClient)
	if err != nil {
		return err
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(settings.Timeouts.Read))
	if err := h.checkVersion(); err != nil && h.key == kmsg.ApiVersions && h.size <= maxDecodedBytes {
		_, err = c.fromClient.Discard(h.size)
		return errors.Join(err, c.write(h.key, encodeAnswer(h.correlation, tooNew())))
	} else if err != nil {
		return err
	}
	caller, err := c.identify(settings, h)
	if err == nil && c.broker == nil {
		err = c.dial(settings)
	}
	if err != nil {
		return err
	}
	switch {
	case h.key == kmsg.Produce:
		return c.produce(settings, caller, h)
	case h.key == kmsg.SASLHandshake || h.key == kmsg.SASLAuthenticate:
		return c.relaySignIn(caller, h)
	case isRewritten(h.key):
		return c.relayAndRewrite(caller, h)
	default:
		return c.relay(h, func(size int) error {
			c.beginAnswer(h.key)
			return copyFrame(c.client, c.broker.reader, size)
		})
	}
}

func (c *connection) beginAnswer(key kmsg.Key) {
	if key != kmsg.ApiVersions && !c.isServed.Swap(true) {
		_ = c.socket.SetLinger(-1)
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.options.Config.Now().Timeouts.Write))
}

func (c *connection) write(key kmsg.Key, answer []byte) error {
	c.beginAnswer(key)
	_, err := c.client.Write(answer)
	return err
}

// linger lets the client take the last answer. Closing a socket that has unread requests would reset it, and could destroy that answer.
func (c *connection) linger() {
	if c.isServed.Load() && c.socket.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.socket)
	}
}
