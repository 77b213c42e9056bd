package app

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"schemagate/internal/config"
)

// sweepEvery is the least time for which a connection has had no request when it is closed to make room.
const sweepEvery = time.Second

// What a connection is doing. One whose request's header is still coming is quiet.
const (
	quiet int32 = iota
	busy
	stale // quiet since before the last sweep
)

// doorway holds a server to limits.connections. At the limit, newcomers wait in
// the system's backlog, where they cost the gateway nothing, while others make room.
type doorway struct {
	config *config.Live
	states sync.Map // net.Conn to *atomic.Int32
	open   atomic.Int64
	// crowded is set while a newcomer waits.
	crowded  atomic.Bool
	left     chan struct{}
	shutdown chan struct{}
	swept    time.Time
}

func limitConnections(server *http.Server, settings *config.Live) {
	d := &doorway{config: settings, left: make(chan struct{}, 1), shutdown: make(chan struct{})}
	routes := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.crowded.Load() {
			w.Header().Set("Connection", "close")
		}
		routes.ServeHTTP(w, r)
	})
	server.ConnState = d.observe
	server.RegisterOnShutdown(sync.OnceFunc(func() { close(d.shutdown) }))
}

// observe blocks for a new connection until there is room. net/http accepts no other meanwhile.
func (d *doorway) observe(connection net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		d.awaitRoom()
		d.open.Add(1)
		d.states.Store(connection, new(atomic.Int32))
	case http.StateActive:
		d.set(connection, busy)
	case http.StateIdle:
		d.set(connection, quiet)
	case http.StateClosed, http.StateHijacked:
		d.states.Delete(connection)
		d.open.Add(-1)
		select {
		case d.left <- struct{}{}:
		default:
		}
	}
}

func (d *doorway) set(connection net.Conn, to int32) {
	if state, ok := d.states.Load(connection); ok {
		state.(*atomic.Int32).Store(to)
	}
}

func (d *doorway) awaitRoom() {
	defer d.crowded.Store(false)
	for d.open.Load() >= int64(d.config.Now().Limits.Connections) {
		d.crowded.Store(true)
		if time.Since(d.swept) >= sweepEvery {
			d.sweep()
		}
		select {
		case <-d.left:
		case <-time.After(sweepEvery):
		case <-d.shutdown:
			return
		}
	}
}

// sweep ends the connections that have been quiet since the last one.
func (d *doorway) sweep() {
	d.swept = time.Now()
	d.states.Range(func(connection, value any) bool {
		if state := value.(*atomic.Int32); !state.CompareAndSwap(quiet, stale) && state.Load() == stale {
			// Not Close: an HTTP/1.1 request that has just come still gets its reply.
			_ = connection.(net.Conn).SetReadDeadline(d.swept) // it fails only if the connection has ended
		}
		return true
	})
}
