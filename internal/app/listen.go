package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// listener is a socket and the server that answers on it.
type listener struct {
	socket net.Listener
	server *http.Server
}

func (l *listener) url() string { return "http://" + l.socket.Addr().String() }

// listen opens every socket, or none.
func (a *App) listen() error {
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
		a.monitoring = &listener{socket: own, server: newServer(a.metricsRoutes(), settings.Timeouts, logger)}
	}
	serving, endStreams := context.WithCancel(context.Background())
	a.main = &listener{socket: socket, server: newServer(a.routes(serving), settings.Timeouts, logger)}
	a.main.server.RegisterOnShutdown(endStreams)
	return nil
}

func (a *App) serve(l *listener) {
	a.serving.Go(func() {
		if err := l.server.Serve(l.socket); !errors.Is(err, http.ErrServerClosed) {
			a.failed <- err
		}
	})
}
