package cli

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"schemagate/internal/files/recordfile"
)

const (
	batchRecords = 2000
	batchBytes   = 1 << 20
	// batchWait is how long a record from a slow pipe waits for more records to fill its batch.
	batchWait = 100 * time.Millisecond
	// aheadBytes bounds what is read while a request is under way.
	aheadBytes = 2 * batchBytes
)

// readAhead reads the input in a goroutine of its own, because a read from a pipe cannot be interrupted.
type readAhead struct {
	items chan *item
	room  *semaphore.Weighted
	err   error // set before items is closed
	ended bool  // items was seen to be closed
}

func startReadAhead(ctx context.Context, sources []source, skip int, options recordfile.Options) *readAhead {
	f := &readAhead{items: make(chan *item, batchRecords), room: semaphore.NewWeighted(aheadBytes)}
	go func() {
		defer close(f.items)
		f.err = f.read(ctx, sources, skip, options)
	}()
	return f
}

func (f *readAhead) read(ctx context.Context, sources []source, skip int, options recordfile.Options) error {
	var read atomic.Int64
	count := 0
	for _, source := range sources {
		err := source.each(options, &read, func(record recordfile.Record) error {
			if count++; count <= skip {
				return nil
			}
			next := newItem(source.name, record)
			next.number, next.readTo = count, read.Load()
			return f.put(ctx, next)
		})
		if finding, ok := fileViolation(source.name, err); ok {
			if putErr := f.put(ctx, &item{fileViolation: &finding, readTo: read.Load()}); putErr != nil {
				return putErr
			}
			// The rest of the array was not read. Sending the next file would put its records ahead of those.
			if finding.Code == "syntax" {
				return errBrokenArray
			}
		} else if err != nil {
			return err
		}
	}
	if count < skip {
		return fmt.Errorf("--skip is %d, but the input has only %s", skip, counted(count, "record"))
	}
	return nil
}

func (it *item) weight() int64 { return int64(min(len(it.Text), aheadBytes)) }

func (f *readAhead) put(ctx context.Context, next *item) error {
	if err := f.room.Acquire(ctx, next.weight()); err != nil {
		return err
	}
	select {
	case f.items <- next:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// next blocks until it has a batch, or the input has ended, or ctx has ended.
func (f *readAhead) next(ctx context.Context, mostRecords int) (batch []*item, more bool) {
	var waited <-chan time.Time
	for size := 0; len(batch) < mostRecords && size < batchBytes; {
		select {
		case next, open := <-f.items:
			if f.ended = !open; f.ended {
				return batch, false
			}
			f.room.Release(next.weight())
			if batch, size = append(batch, next), size+len(next.Text); waited == nil {
				waited = time.After(batchWait)
			}
		case <-waited:
			return batch, true
		case <-ctx.Done():
			return batch, false
		}
	}
	return batch, true
}

// outcome says why next has no more, or is nil if all the input was read. After Ctrl-C it is
// never nil. Ctrl-C also ends the program that writes to the pipe, so the input may have ended
// early.
func (f *readAhead) outcome(ctx context.Context) error {
	if !f.ended || ctx.Err() != nil {
		return errInterrupted
	}
	return f.err
}
