package dev

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/files/schemadir"
	"schemagate/internal/files/schemapush"
)

// SchemaSync keeps a folder of schema files registered.
type SchemaSync struct {
	// Files is the folder. If it is an embed.FS, it holds the built-in examples, which are
	// registered only under subjects that have no version.
	Files    fs.FS
	Registry *devregistry.Server
	Logger   *slog.Logger

	started bool
	stamp   string
}

// Register registers each file that is new or has changed, after those that it
// refers to. A file that fails is logged, and leaves its subject as it was.
func (s *SchemaSync) Register() error {
	saved := s.started
	s.started, s.stamp = true, s.currentStamp()
	entries, err := schemapush.Order(s.Files)
	if err != nil {
		return fmt.Errorf("reading the schemas folder: %w", err)
	}
	versions := map[*schemapush.Entry]int{}
	for _, entry := range entries {
		outcome, err := s.register(entry, versions)
		switch versions[entry] = outcome.First; {
		case err != nil:
			s.explain(entry, err)
		case outcome.Added > outcome.First:
			s.Logger.Info("a schema file is back at an earlier version, which is now the latest again",
				"file", entry.Path, "subject", entry.Subject, "version", outcome.Added, "same_as", outcome.First)
		case outcome.Added > 1 || outcome.Added == 1 && saved:
			s.Logger.Info("registered a schema file", "file", entry.Path, "subject", entry.Subject, "version", outcome.Added)
		}
		for _, misreading := range outcome.Misreadings {
			s.Logger.Warn("a compatible change alters what stored values mean", "file", entry.Path, "change", misreading)
		}
	}
	return nil
}

// register registers one entry. versions has the version of each earlier entry, or zero if that failed.
func (s *SchemaSync) register(entry *schemapush.Entry, versions map[*schemapush.Entry]int) (devregistry.FileOutcome, error) {
	if entry.Err != nil {
		return devregistry.FileOutcome{}, entry.Err
	}
	if _, examples := s.Files.(embed.FS); examples {
		if latest, taken := s.Registry.Latest(entry.Subject); taken {
			return devregistry.FileOutcome{First: latest}, nil
		}
	}
	registration := devregistry.Registration{Format: entry.Source.Format, Text: entry.Source.Text, Enforce: true}
	for _, use := range entry.Uses {
		if versions[use.Entry] == 0 {
			return devregistry.FileOutcome{}, fmt.Errorf("it refers to %s, which was not registered", use.Entry.Path)
		}
		reference := devregistry.Reference{Name: use.Name, Subject: use.Entry.Subject, Version: versions[use.Entry]}
		registration.References = append(registration.References, reference)
	}
	return s.Registry.RegisterFile(entry.Subject, registration)
}

// explain logs why a file was not registered, with one line for each reason and each remedy.
func (s *SchemaSync) explain(entry *schemapush.Entry, err error) {
	logger := s.Logger.With("file", entry.Path)
	breach, incompatible := errors.AsType[*devregistry.IncompatibleError](err)
	if !incompatible {
		logger.Error("a schema file was not registered", "cause", err)
		return
	}
	logger.Error("a schema file was not registered: it is not compatible with its subject", "subject", entry.Subject, "compatibility", breach.Level)
	for _, reason := range breach.Reasons {
		logger.Error("incompatible change", "reason", reason)
	}
	// PathEscape leaves $ and &, which a shell would act on.
	subject := strings.ReplaceAll(url.QueryEscape(entry.Subject), "+", "%20")
	// The log puts a backslash before each double quote, which is what a shell needs.
	logger.Error("to allow any change, set the level and save the file again", "run",
		fmt.Sprintf(`curl -X PUT -d {"compatibility":"NONE"} %s/config/%s`, s.Registry.URL(), subject))
	logger.Error("or, to start afresh, delete the subject and save the file again", "run",
		fmt.Sprintf("curl -X DELETE %s/subjects/%s", s.Registry.URL(), subject))
}

// Watch registers files again as they are saved, until ctx ends. It polls,
// which works on every file system and with every editor's way of saving.
func (s *SchemaSync) Watch(ctx context.Context) {
	poll := time.NewTicker(200 * time.Millisecond)
	defer poll.Stop()
	for previous := s.stamp; ; {
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		}
		// Two polls must agree, so that a file is not read half written.
		current := s.currentStamp()
		if current != s.stamp && current == previous {
			if err := s.Register(); err != nil {
				s.Logger.Error("schemas are no longer registered as they are saved", "cause", err)
			}
		}
		previous = current
	}
}

func (s *SchemaSync) currentStamp() string {
	var stamp strings.Builder
	schemadir.Open(s.Files).Walk(func(name string, _ fs.DirEntry) {
		if info, err := fs.Stat(s.Files, name); err == nil {
			fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano())
		}
	})
	return stamp.String()
}
