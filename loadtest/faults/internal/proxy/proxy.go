// Package proxy stands between two programs on loopback, and fails on demand as
// a network does. Each proxy counts the harm that it has really done.
package proxy

import (
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
)

// Proxy forwards TCP connections to one address.
type Proxy struct {
	listener net.Listener
	target   string
	// relay carries one connection's traffic, and returns to end it.
	relay   func(client, server net.Conn)
	running sync.WaitGroup

	refusing atomic.Bool
	refused  atomic.Int64

	mu   sync.Mutex
	open map[net.Conn]net.Conn // each client's server
}

func listen(target string, relay func(client, server net.Conn)) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Proxy{listener: listener, target: target, relay: relay, open: map[net.Conn]net.Conn{}}, nil
}

// start comes once all that relay reads is in place.
func (p *Proxy) start() {
	p.running.Go(func() {
		for {
			client, err := p.listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	server := p.connect(client)
	if server == nil {
		return
	}
	defer server.Close()
	p.relay(client, server)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, client)
}

// connect holds the lock throughout, so that a Cut after Refuse misses nobody.
func (p *Proxy) connect(client net.Conn) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusing.Load() {
		p.refused.Add(1)
		return nil
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return nil
	}
	p.open[client] = server
	return server
}

// Address is the host and port to use in place of the target's.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Refuse says whether to hang up on new connections. Open ones carry on.
func (p *Proxy) Refuse(refuse bool) { p.refusing.Store(refuse) }

// Refused counts the connections that Refuse has turned away.
func (p *Proxy) Refused() int64 { return p.refused.Load() }

// Cut closes every open connection, and returns how many there were.
func (p *Proxy) Cut() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	cut := len(p.open)
	for client, server := range p.open {
		_ = client.Close()
		_ = server.Close()
	}
	clear(p.open)
	return int64(cut)
}

// Close returns once every connection has ended.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Refuse(true)
	p.Cut()
	p.running.Wait()
}

// HTTP is a proxy for a server that speaks only to reply.
type HTTP struct {
	*Proxy
	dropping atomic.Bool
	dropped  atomic.Int64
}

// NewHTTP starts a proxy to a host and port.
func NewHTTP(target string) (h *HTTP, err error) {
	h = &HTTP{}
	if h.Proxy, err = listen(target, h.relay); err != nil {
		return nil, err
	}
	h.start()
	return h, nil
}

// DropReplies says whether to cut some connections as their reply passes.
func (h *HTTP) DropReplies(drop bool) { h.dropping.Store(drop) }

// Dropped counts the replies lost so, in whole or in part.
func (h *HTTP) Dropped() int64 { return h.dropped.Load() }

func (h *HTTP) relay(client, server net.Conn) {
	h.running.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})
	chunk := make([]byte, 32<<10)
	for {
		n, err := server.Read(chunk)
		if err != nil {
			return
		}
		if h.dropping.Load() && unlucky() {
			h.dropped.Add(1)
			return
		}
		if _, err := client.Write(chunk[:n]); err != nil {
			return
		}
	}
}

// unlucky picks one time in three, so that retries both fail and succeed.
func unlucky() bool { return rand.N(3) == 0 }
