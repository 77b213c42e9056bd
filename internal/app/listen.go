package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// farewell is how long, once no new connection is taken, an open one still has its next request answered.
const farewell = 500 * time.Millisecond

// listener is a socket and the server that answers on it.
type listener struct {
	socket net.Listener
	server *http.Server
	scheme string

	closing     atomic.Bool
	connections atomic.Int64
}

// newListener speaks TLS unless secure is nil.
func newListener(socket net.Listener, server *http.Server, secure *tls.Config) *listener {
	l := &listener{socket: socket, server: server, scheme: "http"}
	if secure != nil {
		l.socket, l.scheme = tls.NewListener(socket, secure), "https"
	}
	routes, observe := server.Handler, server.ConnState
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.closing.Load() {
			w.Header().Set("Connection", "close") // for HTTP/2, net/http turns it into a GOAWAY
		}
		routes.ServeHTTP(w, r)
	})
	server.ConnState = func(connection net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			l.connections.Add(1)
		case http.StateClosed, http.StateHijacked:
			l.connections.Add(-1)
		}
		if observe != nil {
			observe(connection, state)
		}
	}
	return l
}

func (l *listener) url() string { return l.scheme + "://" + l.socket.Addr().String() }

// drain reports whether every request was answered in time.
func (l *listener) drain(timeout time.Duration) bool {
	// Shutdown hangs up on a request that is just arriving, and its caller cannot
	// tell that nothing was written. So busy callers are first told to leave.
	l.closing.Store(true)
	_ = l.socket.Close() // it fails only if the socket is broken already
	for end := time.Now().Add(farewell); l.connections.Load() > 0 && time.Now().Before(end); {
		time.Sleep(farewell / 100)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if errors.Is(l.server.Shutdown(ctx), context.DeadlineExceeded) {
		l.close()
		return false
	}
	return true
}

// close cuts off whatever is in progress.
func (l *listener) close() {
	l.closing.Store(true)
	_ = l.server.Close() // nothing is left to do about a socket that will not close
}

// listen opens every socket, or none.
func (a *App) listen(secure *tls.Config) error {
	settings, logger := a.config.Now(), a.options.Logger
	socket, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("the gateway cannot listen (choose another address with --listen): %w", err)
	}
	if settings.Metrics.Listen != "" {
		own, err := net.Listen("tcp", settings.Metrics.Listen)
		if err != nil {
			return errors.Join(fmt.Errorf("the gateway cannot listen at metrics.listen: %w", err), socket.Close())
		}
		a.monitoring = newListener(own, newServer(a.metricsRoutes(), a.config, logger), nil)
	}
	serving, endStreams := context.WithCancel(context.Background())
	a.main = newListener(socket, newServer(a.newRouter(serving), a.config, logger), secure)
	a.main.server.RegisterOnShutdown(endStreams)
	return nil
}

func (a *App) serve(l *listener) {
	a.serving.Go(func() {
		if err := l.server.Serve(l.socket); !l.closing.Load() {
			a.failed <- err
		}
	})
}
