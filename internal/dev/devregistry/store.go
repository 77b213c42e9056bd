package devregistry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
)

const (
	fileName = "registry.json"
	// fileFormat goes up when an earlier release would misread the file, or
	// would lose part of it by writing it back.
	fileFormat = 1
)

// store keeps the catalog on disk. Readers get a snapshot and never wait.
type store struct {
	path    string
	lock    *flock.Flock
	current atomic.Pointer[catalog]
	writing sync.Mutex
}

func openStore(dir string) (*store, error) {
	if dir == "" {
		return nil, errors.New("the embedded schema registry needs a folder")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the embedded schema registry cannot make its folder: %w", err)
	}
	s := &store{path: filepath.Join(dir, fileName), lock: flock.New(filepath.Join(dir, "registry.lock"))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("the embedded schema registry cannot lock %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("another schema registry is using %s", dir)
	}
	loaded, err := load(s.path)
	if err != nil {
		s.close()
		return nil, err
	}
	s.current.Store(loaded)
	return s, nil
}

func load(path string) (*catalog, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return newCatalog(), nil
	}
	if err != nil {
		return nil, fmt.Errorf("the embedded schema registry cannot read its file: %w", err)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))

	// The format is read on its own, since a later one may differ in all else.
	var header struct {
		Format int `json:"format"`
	}
	loaded := new(catalog)
	if err = json.Unmarshal(data, &header); err == nil && header.Format > fileFormat {
		return nil, fmt.Errorf("%s was written by a newer release (format %d; this one reads up to %d): upgrade, or use another folder", path, header.Format, fileFormat)
	}
	if err = json.Unmarshal(data, loaded); err == nil {
		err = loaded.verify()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, and was left as it is: %w; restore it, or move it away to start empty", path, err)
	}
	loaded.fingerprintAll()
	return loaded, nil
}

func (s *store) read() *catalog { return s.current.Load() }

// update edits a copy of the catalog, which becomes current once it is on disk.
func (s *store) update(edit func(*catalog) (changed bool, err error)) (bool, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if !s.lock.Locked() {
		return false, refuse(codeStoreFailed, "the registry has been closed")
	}
	next := s.read().clone()
	if changed, err := edit(next); err != nil || !changed {
		return false, err
	}
	if err := s.save(next); err != nil {
		return false, refuse(codeStoreFailed, "the change could not be stored: %v", err)
	}
	s.current.Store(next)
	return true, nil
}

// save leaves either the old file or the new one, whenever the process dies.
func (s *store) save(c *catalog) error {
	data, err := json.MarshalIndent(c, "", " ")
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(s.path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), s.path)
}

func (s *store) close() {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.lock.Unlock() // The lock ends with the process in any case.
}
