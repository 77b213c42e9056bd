package devbroker

import (
	"errors"
	"net"
	"strconv"
	"sync"
)

// listener gives kfake the address to advertise, and keeps track of the
// connections, which kfake leaves open when it stops.
type listener struct {
	net.Listener
	advertised advertisedAddr
	// replies is locked to hold back every reply that is not yet on its way.
	replies sync.RWMutex

	mu    sync.Mutex
	conns map[*trackedConn]struct{} // nil once disconnected
}

type advertisedAddr string

func (advertisedAddr) Network() string  { return "tcp" }
func (a advertisedAddr) String() string { return string(a) }

func listen(address string) (*listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	bound := socket.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return &listener{
		Listener:   socket,
		advertised: advertisedAddr(net.JoinHostPort(host, strconv.Itoa(bound.Port))),
		conns:      map[*trackedConn]struct{}{},
	}, nil
}

func (l *listener) Addr() net.Addr { return l.advertised }

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		_ = socket.Close()
		return nil, net.ErrClosed
	}
	conn := &trackedConn{Conn: socket, listener: l}
	l.conns[conn] = struct{}{}
	return conn, nil
}

func (l *listener) disconnect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		_ = conn.Conn.Close()
	}
	l.conns = nil
}

type trackedConn struct {
	net.Conn
	listener *listener
	greeted  bool
}

// Read refuses a client that speaks another protocol. kfake would read "POST" as the size of a
// request, and allocate a gigabyte for it.
func (c *trackedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.greeted {
		c.greeted = true
		// A client's first request is small, so its size starts with a zero.
		if p[0] != 0 {
			return 0, errors.New("not the Kafka protocol")
		}
	}
	return n, err
}

// Write waits while replies are held back. It does not hold the lock while it writes, because
// a client that does not read would then block all the others.
func (c *trackedConn) Write(p []byte) (int, error) {
	c.listener.replies.RLock()
	c.listener.replies.RUnlock() //nolint:staticcheck // Only the wait is wanted.
	return c.Conn.Write(p)
}

func (c *trackedConn) Close() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	delete(c.listener.conns, c)
	return c.Conn.Close()
}
