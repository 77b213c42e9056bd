package devbroker

import (
	"net"
	"strconv"
	"sync"
)

// listener gives kfake the address to advertise, and keeps track of the
// connections, which kfake leaves open when it stops.
type listener struct {
	net.Listener
	advertised advertisedAddr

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
}

func (c *trackedConn) Close() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	delete(c.listener.conns, c)
	return c.Conn.Close()
}
