package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"schemagate/client"
	"schemagate/internal/files/recordfile"
)

// Arrays says what a top-level array is.
type Arrays string

// The values of --arrays.
const (
	ArraysAuto  Arrays = "auto"  // a list of records, unless the schema is one for arrays
	ArraysSplit Arrays = "split" // a list of records
	ArraysKeep  Arrays = "keep"  // one record
)

// maxRecordBytes is the size of the largest record that is read into memory. It is the
// gateway's default limit on a whole request, so no larger record could be sent.
const maxRecordBytes = 16 << 20

// Input is the files that a command reads records from.
type Input struct {
	// Files may have "-" for Stdin, which is also read if there are none.
	Files  []string
	Stdin  *os.File
	Arrays Arrays
}

// source is an input that has been checked to exist.
type source struct {
	name  string
	info  os.FileInfo
	stdin *os.File // nil for a named file
}

// sources checks every file first, so that a misspelt name stops a command
// before it has done half its work.
func (in Input) sources() ([]source, error) {
	names := in.Files
	if len(names) == 0 {
		names = []string{"-"}
	}
	sources := make([]source, len(names))
	for i, name := range names {
		var err error
		if name == "-" {
			sources[i] = source{name: "stdin", stdin: in.Stdin}
			sources[i].info, err = in.Stdin.Stat()
		} else {
			sources[i].name = name
			sources[i].info, err = statReadable(name)
		}
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func statReadable(name string) (os.FileInfo, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s: there is no such file", name)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name the files in it", name)
	case !info.Mode().IsRegular():
		return info, nil // opening a pipe would disturb its writer
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

var errNoRecords = errors.New("there are no records in it")

// each calls visit for every record, and adds the number of bytes that it reads to read. If
// the file as a whole is invalid, the error is errNoRecords or a *recordfile.ArrayError.
func (s source) each(options recordfile.Options, read *atomic.Int64, visit func(recordfile.Record) error) error {
	file := s.stdin
	if file == nil {
		var err error
		if file, err = os.Open(s.name); err != nil {
			return err
		}
		defer file.Close()
	}
	reader := recordfile.NewReader(countingReader{file, read}, options)
	for atEnd := errNoRecords; ; atEnd = nil {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return atEnd
		}
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
}

type countingReader struct {
	io.Reader
	read *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.read.Add(int64(n))
	return n, err
}

// splitter returns a function that says whether an array is a list of records. Under auto it
// is, unless the schema takes arrays and does not take objects. The function finds that out
// once, by checking an empty array and an empty object.
func (a Arrays) splitter(check func(record []byte) ([]client.Violation, error)) func() (bool, error) {
	wrongKind := func(v client.Violation) bool {
		return v.Part == "" && v.Path == "" && (v.Code == "type" || v.Code == "union")
	}
	return sync.OnceValues(func() (bool, error) {
		if a != ArraysAuto {
			return a == ArraysSplit, nil
		}
		asArray, err := check([]byte("[]"))
		if err != nil || slices.ContainsFunc(asArray, wrongKind) {
			return true, err
		}
		asObject, err := check([]byte("{}"))
		return !slices.ContainsFunc(asObject, wrongKind), err
	})
}
