package devstack

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"schemagate/internal/devstack/devregistry"
	"schemagate/internal/schemadir"
)

// SchemaSync keeps a folder of schema files registered.
type SchemaSync struct {
	Files    fs.FS
	Registry *devregistry.Server
	Logger   *slog.Logger

	stamp      string
	registered map[string]registeredFile // by subject
}

type registeredFile struct {
	registration devregistry.Registration
	version      int
}

// Register registers each file that is new or has changed, after those that it
// refers to. A file that fails is logged, and leaves its subject as it was.
func (s *SchemaSync) Register() error {
	if s.registered == nil {
		s.registered = map[string]registeredFile{}
	}
	s.stamp = s.currentStamp()
	folder := schemadir.Open(s.Files)
	names, err := folder.TopLevel()
	if err != nil {
		return fmt.Errorf("reading the schemas folder: %w", err)
	}
	fileOf := map[string]string{}
	for _, name := range names {
		subject := schemadir.Subject(name)
		file, err := folder.Load(name)
		if other, taken := fileOf[subject]; taken {
			err = fmt.Errorf("%s is the file of subject %s already", other, subject)
		} else if fileOf[subject] = name; err == nil {
			_, err = s.register(file, map[*schemadir.File]bool{})
		}
		if err != nil {
			s.Logger.Error("a schema file was not registered", "file", name, "cause", err)
		}
	}
	return nil
}

func (s *SchemaSync) register(file *schemadir.File, users map[*schemadir.File]bool) (version int, err error) {
	if users[file] {
		return 0, fmt.Errorf("%s refers to itself through other files, which a registry cannot hold", file.Path)
	}
	users[file] = true
	defer delete(users, file)

	registration := devregistry.Registration{Format: file.Format, Text: file.Text}
	for _, use := range file.Uses {
		if use.File == file {
			continue
		}
		version, err := s.register(use.File, users)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", use.File.Path, err)
		}
		reference := devregistry.Reference{Name: use.Name, Subject: schemadir.Subject(use.File.Path), Version: version}
		registration.References = append(registration.References, reference)
	}
	subject := schemadir.Subject(file.Path)
	earlier, isEdit := s.registered[subject]
	if isEdit && reflect.DeepEqual(earlier.registration, registration) {
		return earlier.version, nil
	}
	id, version, err := s.Registry.Register(subject, registration)
	if err != nil {
		return 0, err
	}
	s.registered[subject] = registeredFile{registration, version}
	if isEdit && version != earlier.version {
		s.Logger.Info("registered a schema file", "file", file.Path, "subject", subject, "version", version, "id", id)
	}
	return version, nil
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
