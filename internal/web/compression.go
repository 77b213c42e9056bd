package web

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"schemagate/internal/ingest/inflight"
	"schemagate/internal/kafka/unzstd"
	"schemagate/internal/problem"
)

type coding int

const (
	identity coding = iota
	gzipCoding
	zstdCoding
)

const (
	// gzipReaderBytes is a gzip reader's window and tables.
	gzipReaderBytes = 48 << 10
	// zstdStreamWindow is the largest window that RFC 9659 lets a sender use. A stream's reader
	// allocates the window that a frame asks for, and zstdReaderBytes more.
	zstdStreamWindow, zstdReaderBytes = 8 << 20, 2 << 20
)

var errNotGzip = problem.BadRequest.New("the body is not gzip, as Content-Encoding says it is")

func codingOf(r *http.Request) (coding, error) {
	switch name := strings.Join(r.Header["Content-Encoding"], ","); strings.ToLower(name) {
	case "", "identity":
		return identity, nil
	case "gzip", "x-gzip":
		return gzipCoding, nil
	case "zstd":
		return zstdCoding, nil
	default:
		return identity, problem.UnsupportedMedia.New("Content-Encoding %.40q is not supported: use gzip, zstd or none", name)
	}
}

// inflate replaces the bytes with what they decompress to.
func (b *Body) inflate(ctx context.Context, coding coding, limit int) error {
	defer b.memory.EndTurn()
	packed, buffer := b.bytes, b.buffer
	b.bytes, b.buffer = nil, nil
	defer b.discard(buffer)
	if coding == gzipCoding {
		return readProblem(b.gunzip(ctx, packed, limit), limit)
	}
	return readProblem(b.unzstd(ctx, packed, limit), limit)
}

// startInflating makes the first buffer for the decompressed body. The stated size is only a
// guess: it may be false, or be the size of one part of several.
func (b *Body) startInflating(stated uint64, limit int) error {
	size := int(min(stated, uint64(limit))) //nolint:gosec // limit is positive
	if err := b.memory.Expect(usualCost * size); err != nil {
		return err
	}
	return b.grow(max(size+1, freeBytes))
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func (b *Body) gunzip(ctx context.Context, packed []byte, limit int) error {
	reader, source := gzipReaders.Get().(*gzip.Reader), bytes.NewReader(packed)
	defer gzipReaders.Put(reader)
	defer source.Reset(nil) // a pooled reader must not hold on to the body
	if reader.Reset(source) != nil {
		return errNotGzip
	}
	// A gzip trailer ends with the decompressed size. Deflate cannot expand a byte to more than bestRatio bytes.
	const sizeBytes, bestRatio = 4, 1032
	stated := binary.LittleEndian.Uint32(packed[len(packed)-sizeBytes:]) // a header is longer than that
	if err := b.startInflating(min(uint64(stated), bestRatio*uint64(len(packed))), limit); err != nil {
		return err
	}
	return b.fill(readerFunc(func(p []byte) (int, error) {
		if err := b.memory.TakeTurn(ctx); err != nil {
			return 0, err
		}
		return reader.Read(p)
	}), limit)
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

// unzstd tries ever larger buffers if the size is not stated.
func (b *Body) unzstd(ctx context.Context, packed []byte, limit int) error {
	guess, stated := unzstd.StatedSize(packed)
	if !stated {
		guess = growth * uint64(len(packed))
	} else if guess > uint64(limit) { //nolint:gosec // limit is positive
		return errOverLimit
	}
	largest := limit + unzstd.Slack
	err := b.startInflating(guess, limit)
	for ; err == nil; err = b.grow(min(growth*cap(b.bytes), largest)) {
		if err := b.memory.TakeTurn(ctx); err != nil {
			return err
		}
		plain, err := unzstd.Into(b.bytes, packed)
		noRoom := errors.Is(err, unzstd.ErrNoRoom)
		if len(plain) > limit || noRoom && cap(b.bytes) >= largest {
			return errOverLimit
		} else if !noRoom {
			b.bytes = plain
			return err
		}
	}
	return err
}

// Decompress undoes the Content-Encoding of a stream as it comes, and reserves the decoder's
// memory. It sets no limit on the length.
func Decompress(r *http.Request, sent io.Reader, memory *inflight.Reservation) (io.ReadCloser, error) {
	coding, err := codingOf(r)
	switch {
	case err != nil:
		return nil, err
	case coding == gzipCoding:
		if err := memory.Keep(gzipReaderBytes); err != nil {
			return nil, err
		}
		reader, err := gzip.NewReader(sent)
		if err != nil {
			return nil, errNotGzip
		}
		return reader, nil
	case coding == zstdCoding:
		if err := memory.Keep(zstdStreamWindow + zstdReaderBytes); err != nil {
			return nil, err
		}
		reader, err := zstd.NewReader(sent, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdStreamWindow))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}
	return io.NopCloser(sent), nil
}
