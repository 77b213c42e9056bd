package web

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"schemagate/internal/config"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
)

const (
	// freeBytes of a body are read without a claim on the budget. So a client
	// that sends nothing holds none of it, and an operator's order always fits.
	freeBytes = 4 << 10
	// growth bounds a buffer by the bytes that have come, whatever Content-Length says.
	growth = 4
	// usualCost is what a byte of a body comes to cost: as sent, as encoded, and in Kafka's batch.
	usualCost = 3
)

// Body is a request's body, decompressed, in pooled memory.
type Body struct {
	claim inflight.Claim
	bytes []byte
	// buffer is what bytes is in, once it has outgrown first.
	buffer *[]byte
	first  [freeBytes]byte
}

var bodies = sync.Pool{New: func() any { return new(Body) }}

// Bodies reads the bodies of one gateway's requests.
type Bodies struct {
	budget *inflight.Budget
	// arriving is needed because one HTTP/2 connection carries many requests.
	arriving atomic.Int64
}

// NewBodies returns the reader that all routes share.
func NewBodies(settings *config.Live) *Bodies {
	return &Bodies{budget: inflight.New(settings)}
}

// Budget returns the budget that bodies are counted in.
func (b *Bodies) Budget() *inflight.Budget { return b.budget }

var errTooManyArriving = problem.Overloaded.New("more bodies are arriving at once than limits.connections allows")

func (b *Bodies) read(settings *config.Config, r *http.Request, limit int) (*Body, error) {
	if r.ContentLength > int64(limit) {
		return nil, bodyTooLarge(limit)
	}
	coding, err := codingOf(r)
	if err != nil {
		return nil, err
	}
	body := bodies.Get().(*Body)
	body.claim.Open(b.budget)
	body.bytes = body.first[:0]
	if err = b.receive(settings, body, r, limit); err == nil && coding != identity {
		err = body.inflate(coding, limit)
	}
	if err != nil {
		body.Release()
		return nil, err
	}
	return body, nil
}

// receive reads the body as it was sent. It is inflated only once it is whole,
// so that a client cannot send a little, have it grow large, and then stall.
func (b *Bodies) receive(settings *config.Config, body *Body, r *http.Request, limit int) error {
	defer b.arriving.Add(-1)
	if b.arriving.Add(1) > int64(settings.Limits.Connections) {
		return errTooManyArriving
	}
	most := limit
	if r.ContentLength >= 0 {
		most = int(r.ContentLength)
	}
	if r.ContentLength >= freeBytes {
		if err := body.claim.Expect(usualCost * most); err != nil {
			return err
		}
	}
	err := body.fill(r.Body, most)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problem.RequestTimeout.New("the body did not come whole within timeouts.read; nothing was written")
	}
	return readProblem(err, limit)
}

var errOverLimit = errors.New("the body is over its limit")

// fill reads source to its end, which must come within most bytes.
func (b *Body) fill(source io.Reader, most int) error {
	for {
		if len(b.bytes) == cap(b.bytes) {
			if err := b.grow(min(growth*cap(b.bytes), most+1)); err != nil {
				return err
			}
		}
		n, err := source.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		switch b.bytes = b.bytes[:len(b.bytes)+n]; {
		case len(b.bytes) > most:
			return errOverLimit
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// grow moves the bytes to a buffer of at least this size.
func (b *Body) grow(size int) error {
	if err := b.claim.Take(bufferSize(size)); err != nil {
		return err
	}
	old := b.buffer
	b.buffer = takeBuffer(size)
	b.bytes = append((*b.buffer)[:0], b.bytes...)
	b.discard(old)
	return nil
}

func (b *Body) discard(buffer *[]byte) {
	if buffer != nil {
		b.claim.Give(len(*buffer))
		putBuffer(buffer)
	}
}

// Bytes returns the body. It is good until Release.
func (b *Body) Bytes() []byte { return b.bytes }

// Claim is where the rest of the request's memory is to be counted. It is good until Release.
func (b *Body) Claim() *inflight.Claim { return &b.claim }

// ClaimDecoded claims what the body may cost once a library has decoded it, as
// a list of empty strings would. A small body needs no claim.
func (b *Body) ClaimDecoded() error {
	const worstCost = 16
	if len(b.bytes) < freeBytes {
		return nil
	}
	return b.claim.Take(worstCost * len(b.bytes))
}

// Release gives the memory back. Call it once the reply is written.
func (b *Body) Release() {
	b.claim.Release()
	putBuffer(b.buffer)
	b.bytes, b.buffer = nil, nil
	bodies.Put(b)
}

func readProblem(err error, limit int) error {
	if err == nil {
		return nil
	}
	if _, known := errors.AsType[*problem.Error](err); known {
		return err
	}
	if errors.Is(err, errOverLimit) {
		return bodyTooLarge(limit)
	}
	return problem.BadRequest.New("the body could not be read whole: %v", err)
}

func bodyTooLarge(limit int) error {
	return problem.TooLarge.New("the body is over %d bytes, which is limits.body_bytes; send fewer records at a time", limit)
}
