// Package dev runs the embedded broker and registry of gateway dev on one
// data folder. Only gateway dev and tests use it.
package dev

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/gofrs/flock"

	"schemagate/internal/dev/devbroker"
	"schemagate/internal/dev/devregistry"
)

// Config says where the stack listens and keeps its data.
type Config struct {
	KafkaListen    string
	RegistryListen string
	// Dir holds kafka/ and registry/, and the lock that keeps a second stack out.
	Dir    string
	Logger *slog.Logger
	// OnSubjectChange is called after a subject has changed, before the caller
	// who changed it is answered.
	OnSubjectChange func(subject string)
}

// Stack is a running broker and registry.
type Stack struct {
	Broker   *devbroker.Broker
	Registry *devregistry.Server
	lock     *flock.Flock
}

// Start locks the data folder and starts both servers. The system frees the lock even after kill -9.
func Start(config Config) (*Stack, error) {
	lock, err := lockFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Stack{lock: lock}
	s.Broker, err = devbroker.Start(devbroker.Config{Listen: config.KafkaListen, Dir: filepath.Join(config.Dir, "kafka"), Logger: config.Logger})
	if err != nil {
		s.Close()
		return nil, withFlag(err, "--kafka-listen")
	}
	// After a crash the broker reads each partition into memory at the start, and does not need that memory again.
	debug.FreeOSMemory()
	s.Registry, err = devregistry.Start(devregistry.Config{
		Listen:   config.RegistryListen,
		Dir:      filepath.Join(config.Dir, "registry"),
		Logger:   config.Logger,
		OnChange: config.OnSubjectChange,
	})
	if err != nil {
		s.Close()
		return nil, withFlag(err, "--registry-listen")
	}
	return s, nil
}

// withFlag adds to an "address in use" error the flag that chooses another address.
func withFlag(err error, flag string) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w (choose another address with %s)", err, flag)
	}
	return err
}

func lockFolder(dir string) (*flock.Flock, error) {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(dir, 0o755); err == nil {
			// By default the folder is made in the user's project.
			err = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
		}
	}
	lock, locked := flock.New(filepath.Join(dir, "lock")), false
	if err == nil {
		locked, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the data folder cannot be used (choose another with --data): %w", err)
	case !locked:
		return nil, fmt.Errorf("the data folder %s is in use by another gateway dev: stop that one, or choose another folder with --data", dir)
	}
	return lock, nil
}

// Close stops both servers and frees the folder.
func (s *Stack) Close() {
	if s.Registry != nil {
		s.Registry.Close()
	}
	if s.Broker != nil {
		s.Broker.Close()
	}
	_ = s.lock.Unlock() // at worst, the lock is freed when the process ends
}
