// Package httpreq reads what every producing route needs from an HTTP request.
// Its errors are *problem.Error.
package httpreq

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// Body is a request's body, decompressed, in pooled memory.
type Body struct{ buffer bytes.Buffer }

var bodies = sync.Pool{New: func() any { return new(Body) }}

// Bodies reads the bodies of one gateway's requests.
type Bodies struct{ config *config.Live }

// NewBodies returns the reader that all routes share.
func NewBodies(settings *config.Live) *Bodies { return &Bodies{config: settings} }

// Read reads the whole body. limit applies both as sent and as decompressed.
func (b *Bodies) Read(w http.ResponseWriter, r *http.Request, limit int) (*Body, error) {
	if r.ContentLength > int64(limit) {
		return nil, bodyTooLarge(limit)
	}
	source, err := Decompress(r, http.MaxBytesReader(w, r.Body, int64(limit)))
	if err != nil {
		return nil, err
	}
	defer source.Close()

	body := bodies.Get().(*Body)
	// Content-Length is only a claim until the bytes arrive.
	body.buffer.Grow(int(min(max(r.ContentLength, 0), keptBytes)) + bytes.MinRead)
	_, err = body.buffer.ReadFrom(io.LimitReader(source, int64(limit)+1))
	if _, overLimit := errors.AsType[*http.MaxBytesError](err); overLimit || body.buffer.Len() > limit {
		err = bodyTooLarge(limit)
	} else if err != nil {
		err = problem.BadRequest.New("the body could not be read whole: %v", err)
	}
	if err != nil {
		body.Release()
		return nil, err
	}
	return body, nil
}

// Bytes returns the body. It is good until Release.
func (b *Body) Bytes() []byte { return b.buffer.Bytes() }

// keptBytes is the size of the largest body whose memory is used again.
const keptBytes = 1 << 20

// Release gives the memory back.
func (b *Body) Release() {
	if b.buffer.Cap() <= 2*keptBytes {
		b.buffer.Reset()
		bodies.Put(b)
	}
}

func bodyTooLarge(limit int) error {
	return problem.TooLarge.New("the body is over %d bytes, which is limits.body_bytes; send fewer records at a time", limit)
}

// Decompress undoes the request's Content-Encoding on sent. It sets no limit.
func Decompress(r *http.Request, sent io.ReadCloser) (io.ReadCloser, error) {
	switch encoding := strings.Join(r.Header.Values("Content-Encoding"), ","); strings.ToLower(encoding) {
	case "", "identity":
		return sent, nil
	case "gzip", "x-gzip":
		reader, err := gzip.NewReader(sent)
		if err != nil {
			return nil, problem.BadRequest.New("the body is not gzip, as Content-Encoding says it is")
		}
		return reader, nil
	case "zstd":
		// The window is allocated as the frame's header asks, before any data arrives.
		const largestWindow = 32 << 20
		reader, err := zstd.NewReader(sent, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	default:
		return nil, problem.UnsupportedMedia.New("Content-Encoding %.40q is not supported: use gzip, zstd or none", encoding)
	}
}
