package app

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"schemagate/internal/config"
	"schemagate/internal/ingest/inflight"
)

// sweepEvery is how often quiet connections are closed while the limit is reached.
// A connection is closed only if it has had no request for at least this long.
const sweepEvery = time.Second

// freeEvery is how often requests that hold a connection needlessly are ended, while the limit is reached.
const freeEvery = 20 * time.Millisecond

// yieldsASecond bounds how many busy connections are closed to make room. Their callers
// connect again at once, so closing them all would spend the processor on connecting.
const yieldsASecond = 1000

// What a connection is doing. It counts as quiet until a request's whole header has come.
const (
	quiet int32 = iota
	busy
	stale // quiet since before the last sweep
)

// connections counts a server's connections, and enforces limits.connections. At the
// limit, new ones wait in the system's backlog, where they cost the gateway nothing.
type connections struct {
	config *config.Live
	budget *inflight.Budget // nil on the metrics listener
	yields *rate.Limiter
	states sync.Map // net.Conn to *atomic.Int32
	// open includes the one that waits for room.
	open atomic.Int64
	// full is set while a new connection waits for room.
	full         atomic.Bool
	closed       chan struct{} // signals that a connection has ended
	shutdown     chan struct{}
	swept, freed time.Time
}

// observe is the server's ConnState hook. For a new connection it blocks until
// there is room, and net/http accepts no other meanwhile.
func (c *connections) observe(connection net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.open.Add(1)
		c.awaitRoom()
		c.states.Store(connection, new(atomic.Int32))
	case http.StateActive:
		c.set(connection, busy)
	case http.StateIdle:
		c.set(connection, quiet)
	case http.StateClosed, http.StateHijacked:
		c.states.Delete(connection)
		c.open.Add(-1)
		select {
		case c.closed <- struct{}{}:
		default:
		}
	}
}

func (c *connections) set(connection net.Conn, to int32) {
	if state, ok := c.states.Load(connection); ok {
		state.(*atomic.Int32).Store(to)
	}
}

func (c *connections) awaitRoom() {
	defer c.full.Store(false)
	for c.open.Load() > int64(c.config.Now().Limits.Connections) {
		c.full.Store(true)
		if time.Since(c.swept) >= sweepEvery {
			c.sweep()
		}
		if c.budget != nil && time.Since(c.freed) >= freeEvery {
			c.freed = time.Now()
			c.budget.FreeConnections()
		}
		select {
		case <-c.closed:
		case <-time.After(freeEvery):
		case <-c.shutdown:
			return
		}
	}
}

// mustYield reports whether a caller's connection must close after its request, so that one that
// waits gets room. A caller that has fewer requests open than others keeps its connections.
func (c *connections) mustYield(caller string) bool {
	return c.full.Load() && !c.budget.IsCrowdedOut(caller) && c.yields.Allow()
}

// sweep ends the connections that have been quiet since the last one.
func (c *connections) sweep() {
	c.swept = time.Now()
	c.states.Range(func(connection, value any) bool {
		if state := value.(*atomic.Int32); !state.CompareAndSwap(quiet, stale) && state.Load() == stale {
			// Unlike Close, a deadline lets an HTTP/1.1 request that has just come get its reply.
			_ = connection.(net.Conn).SetReadDeadline(c.swept) // it fails only if the connection has ended
		}
		return true
	})
}
