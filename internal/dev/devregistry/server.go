// Package devregistry is a Confluent-compatible Schema Registry for laptops and
// CI. It keeps everything in one file, and accepts any schema that the gateway
// can load and that the subject's compatibility level allows. It has no authentication.
package devregistry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"schemagate/validate"
)

// drainTime is how long Close waits for requests that are under way.
const drainTime = 2 * time.Second

// Config says where the registry listens and keeps its file.
type Config struct {
	// Listen is a host and port. Empty means a free port on loopback.
	Listen string
	// Dir is created if need be. One registry at a time can use it.
	Dir    string
	Logger *slog.Logger
	// OnChange is called after a registration or a deletion is stored and before
	// it is answered. No lock is held, so calls may overlap.
	OnChange func(subject string)
}

// Server is a running registry.
type Server struct {
	store    *store
	logger   *slog.Logger
	onChange func(subject string)
	url      string
	http     *http.Server
	serving  sync.WaitGroup
}

// Reference points at a version of another subject. Version -1 means the one
// that is the latest at the time of registration.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Registration is a schema to register. An empty Format means Avro.
type Registration struct {
	Format     validate.Format
	Text       string
	References []Reference
	// Enforce checks the subject's compatibility level, as is always done for a request over HTTP.
	// An incompatible schema gives an *IncompatibleError.
	Enforce bool
}

func (r Registration) content() content {
	return content{Format: r.Format, Text: r.Text, References: r.References}
}

// Start opens the registry's file and serves it until Close.
func Start(config Config) (*Server, error) {
	store, err := openStore(config.Dir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		store.close()
		return nil, fmt.Errorf("the embedded schema registry cannot listen: %w", err)
	}
	s := &Server{
		store:    store,
		logger:   cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		onChange: config.OnChange,
		url:      urlOf(listener.Addr().(*net.TCPAddr)),
	}
	s.http = &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	s.serving.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.logger.Error("the embedded schema registry stopped", "error", err)
		}
	})
	return s, nil
}

func urlOf(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", address.Port)
	}
	return "http://" + address.String()
}

// URL returns the address at which clients on this machine reach the registry.
func (s *Server) URL() string { return s.url }

// Close stops serving and frees the folder. Every answered change is already on disk.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // It can fail only on the listener, which is closed.
	}
	s.serving.Wait()
	s.store.close()
}

// Subjects returns the subjects that have a live version, sorted.
func (s *Server) Subjects() []string { return s.store.read().subjectNames(false) }

// Register adds a schema to a subject. A schema that the subject has already, apart from white
// space, keeps its id and version. A new version inherits the metadata and rules of the one
// before.
func (s *Server) Register(subject string, r Registration) (id, version int, err error) {
	registered, err := s.register(subject, r.content(), r.Enforce)
	return registered.ID, registered.Number, err
}

func (s *Server) register(subject string, c content, enforce bool) (registered version, err error) {
	err = s.change(subject, func(next *catalog) (changed bool, err error) {
		registered, changed, err = next.register(subject, c, enforce)
		return changed, err
	})
	if err != nil {
		return version{}, err
	}
	return registered, nil
}

// change stores an edit of a subject's versions, and then calls OnChange.
func (s *Server) change(subject string, edit func(*catalog) (changed bool, err error)) error {
	changed, err := s.store.update(edit)
	if changed && s.onChange != nil {
		s.onChange(subject)
	}
	return err
}
