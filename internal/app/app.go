// Package app wires the gateway together, starts it and drains it. Tests start
// it in-process, exactly as the commands do.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/broker"
	"schemagate/internal/browse"
	"schemagate/internal/config"
	"schemagate/internal/halt"
	"schemagate/internal/httpreq"
	"schemagate/internal/ingest"
	"schemagate/internal/metrics"
	"schemagate/internal/notify"
	"schemagate/internal/overview"
	"schemagate/internal/replay"
	"schemagate/internal/report"
	"schemagate/internal/rollout"
	"schemagate/internal/state"
	"schemagate/internal/stats"
	"schemagate/registry"
)

// Options say how to run the gateway.
type Options struct {
	Config config.Config
	Logger *slog.Logger
	// CreateProducerTopics is for gateway dev.
	CreateProducerTopics bool
}

// App is a running gateway.
type App struct {
	options     Options
	config      *config.Live
	guard       *access.Guard
	bodies      *httpreq.Bodies
	kafka       *broker.Client
	registry    *registry.Cache
	state       *state.Store
	halts       *halt.Board
	pipeline    *ingest.Pipeline
	deadLetters *replay.Service
	stats       *stats.Stats
	metrics     *metrics.Metrics
	rollout     *rollout.Manager
	reporter    *report.Reporter
	alerts      *notify.Service
	overview    *overview.Reader
	browser     *browse.Browser
	server      *http.Server
	address     net.Addr
	failed      chan error

	kafkaProbe probe
	warm       atomic.Bool
	draining   atomic.Bool

	stopBackground context.CancelFunc
	background     sync.WaitGroup
}

// Start returns once the gateway is listening. It does not wait for Kafka or
// the registry: /readyz says when they have been reached.
func Start(options Options) (_ *App, err error) {
	settings, logger := options.Config, options.Logger
	a := &App{options: options, config: config.NewLive(settings), failed: make(chan error, 1)}
	defer func() {
		if err != nil {
			a.closeClients()
		}
	}()

	if err := a.connect(); err != nil {
		return nil, err
	}
	work := a.assemble()
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("the gateway cannot listen (choose another address with --listen): %w", err)
	}
	serving, endStreams := context.WithCancel(context.Background())
	a.address, a.server = listener.Addr(), newServer(a.routes(serving), settings.Timeouts, logger)
	a.server.RegisterOnShutdown(endStreams)

	ctx, cancel := context.WithCancel(context.Background())
	a.stopBackground = cancel
	for _, run := range work {
		a.background.Go(func() { run(ctx) })
	}
	a.background.Go(func() {
		if err := a.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.failed <- err
		}
	})
	return a, nil
}

// URL returns where the gateway listens.
func (a *App) URL() string { return "http://" + a.address.String() }

// Failed delivers the error if the listener breaks.
func (a *App) Failed() <-chan error { return a.failed }

// Drain stops taking requests, answers those in progress, and frees everything.
// Requests still running after drain.timeout are cut off, which is an error:
// their callers cannot know what was written.
func (a *App) Drain() error {
	drain := a.options.Config.Drain
	a.draining.Store(true)
	time.Sleep(drain.Delay) // for load balancers to see /readyz fail

	ctx, cancel := context.WithTimeout(context.Background(), drain.Timeout)
	defer cancel()
	err := a.server.Shutdown(ctx)
	if err != nil {
		_ = a.server.Close() // the listener is closed already, so there is nothing to report
		err = fmt.Errorf("requests still running after drain.timeout (%v) were cut off", drain.Timeout)
	}
	a.stopBackground()
	a.background.Wait()
	a.closeClients()
	return err
}

func (a *App) closeClients() {
	if a.registry != nil {
		a.registry.Close()
	}
	if a.kafka != nil {
		a.kafka.Close()
	}
}
