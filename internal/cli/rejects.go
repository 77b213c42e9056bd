package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

// rejectsFile collects the records to fix, one on each line. A nil *rejectsFile discards them.
type rejectsFile struct {
	file    *os.File
	out     *bufio.Writer
	emptied bool
	records int
	// leftOut counts the records that were too large to hold.
	leftOut int
}

// newRejectsFile opens the file but does not empty it yet, so that a run which fails at its
// first request keeps the rejects of the run before.
func newRejectsFile(name string, sources []source) (*rejectsFile, error) {
	if name == "" {
		return nil, nil
	}
	if name == "-" {
		return nil, errors.New("--rejects needs a file's name: standard output has the summary")
	}
	if existing, err := os.Stat(name); err == nil && existing.Mode().IsRegular() {
		for _, source := range sources {
			if os.SameFile(existing, source.info) {
				return nil, fmt.Errorf("--rejects %s would overwrite the input (%s); name another file", name, source.name)
			}
		}
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("--rejects: %w", err)
	}
	return &rejectsFile{file: file, out: bufio.NewWriter(file)}, nil
}

// add writes the batch's records that need fixing. It flushes, so that the file is complete up
// to the last reply even if the process is killed.
func (r *rejectsFile) add(batch []*item) error {
	if r == nil {
		return nil
	}
	for _, item := range batch {
		if !item.final() {
			continue
		}
		if err := r.empty(); err != nil {
			return err
		}
		switch {
		case !item.needsFixing():
		case item.Text == nil:
			r.leftOut++
		default:
			r.records++
			_, _ = r.out.Write(item.OneLine()) // Flush has the error
			_ = r.out.WriteByte('\n')
		}
	}
	return r.out.Flush()
}

func (r *rejectsFile) empty() error {
	if r.emptied {
		return nil
	}
	r.emptied = true
	if info, err := r.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	return r.file.Truncate(0)
}

func (r *rejectsFile) close(finished bool) (err error) {
	if r == nil {
		return nil
	}
	if finished {
		err = r.empty()
	}
	return errors.Join(err, r.file.Close())
}
