package restproxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/web"
)

// A stream reads ahead of the records that are being written. It stops at readAheadBytes or at
// longestRun records, so it can go past readAheadBytes by one record.
const readAheadBytes = 4 << 20

// intake reads a stream's records while earlier ones are being written.
type intake struct {
	body   *watchedBody
	memory *inflight.Reservation
	// ready says that take may have something new.
	ready chan struct{}
	done  chan struct{}
	// lingered is set once the time for discarding the rest of the body is over.
	lingered atomic.Bool

	mu      sync.Mutex
	room    sync.Cond
	entries []entry
	// bytes is the memory that is reserved for entries. lent is the same for the entries that were
	// taken and are not yet answered.
	bytes, lent int
	ended       bool
	err         error
	stopped     bool
}

// watchedBody notes that a request's body has been read to its end.
type watchedBody struct {
	io.ReadCloser
	ended atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		b.ended.Store(true)
	}
	return n, err
}

// startIntake starts reading. One record's JSON may have up to limit bytes. The caller must call stop.
func startIntake(request *http.Request, limit int, memory *inflight.Reservation) *intake {
	in := &intake{body: &watchedBody{ReadCloser: request.Body}, memory: memory, ready: make(chan struct{}, 1), done: make(chan struct{})}
	in.room.L = &in.mu
	go func() {
		defer close(in.done)
		err := in.read(request, limit)
		in.mu.Lock()
		in.ended, in.err = true, err
		in.mu.Unlock()
		in.signal()
		in.discard()
	}()
	return in
}

// discard reads the rest of the body and throws it away. Some callers read no reply until they
// have sent everything, and would otherwise never see why the stream ended.
func (in *intake) discard() {
	for !in.lingered.Load() {
		if _, err := io.CopyN(io.Discard, in.body, 4<<10); err != nil {
			return
		}
	}
}

// read returns an error only if the body has no entries.
func (in *intake) read(request *http.Request, limit int) error {
	plain, err := web.Decompress(request, in.body, in.memory)
	if err != nil {
		return err
	}
	defer plain.Close()
	values := newFrames(plain, limit, in.memory.Keep)
	for empty := true; ; empty = false {
		value, err := values.next()
		switch {
		case errors.Is(err, io.EOF) && empty:
			return errNoRecords
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			in.add(entry{err: err}, 0)
			return nil
		}
		e := parseEntry(value, entryFields)
		cost := entryCost(value) + len(e.record.Headers)*ingest.HeaderCost
		if err := in.memory.Take(cost); err != nil {
			in.add(entry{err: err}, 0)
			return nil
		}
		if !in.add(e, cost) {
			return nil
		}
	}
}

// add blocks until there is room for another entry. It returns false after stop.
func (in *intake) add(e entry, size int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.entries, in.bytes = append(in.entries, e), in.bytes+size
	in.signal()
	for !in.stopped && (len(in.entries) >= longestRun || in.bytes >= readAheadBytes) {
		in.room.Wait()
	}
	return !in.stopped
}

func (in *intake) signal() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

// take returns what has come, without waiting. If no entry ever came, err says why.
func (in *intake) take() (entries []entry, ended bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	entries, in.entries, in.lent, in.bytes = in.entries, nil, in.lent+in.bytes, 0
	in.room.Signal()
	return entries, in.ended, in.err
}

// answered releases the memory of the entries that were taken.
func (in *intake) answered() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.memory.Give(in.lent)
	in.lent = 0
}

// stop blocks until reading is over. interrupt must make a read of the body fail soon.
func (in *intake) stop(interrupt func()) {
	in.mu.Lock()
	in.stopped = true
	in.room.Signal()
	in.mu.Unlock()
	if !in.body.ended.Load() {
		defer time.AfterFunc(linger, func() { in.lingered.Store(true) }).Stop()
		interrupt()
	}
	<-in.done
}
