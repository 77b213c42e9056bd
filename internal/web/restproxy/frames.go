package restproxy

import (
	"bufio"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

// frames cuts JSON values that follow one another out of a body of any length.
// It returns a value as soon as its last byte has come.
type frames struct {
	source  *bufio.Reader
	decoder *jsontext.Decoder
	limit   int
	// taken counts the bytes given to the decoder, and start is where the last value ended.
	taken, start int64
	// reserved is the largest size that the decoder's buffer has had. It stays reserved until the request ends.
	reserved int
	reserve  func(bytes int) error
}

var errFrameTooLarge = errors.New("the value is too large")

// newFrames blocks until the body has begun. A value may have up to limit bytes.
func newFrames(body io.Reader, limit int, reserve func(bytes int) error) *frames {
	const byteOrderMark = "\uFEFF"
	f := &frames{source: bufio.NewReader(body), limit: limit, reserve: reserve}
	// If reading fails here, it fails again in next, which reports it.
	if first, _ := f.source.Peek(1); string(first) == byteOrderMark[:1] {
		if mark, _ := f.source.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
			_, _ = f.source.Discard(len(mark))
		}
	}
	// Repeated names and bad UTF-8 make only their own record invalid, so they must not end the stream.
	f.decoder = jsontext.NewDecoder(f, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return f
}

// Read feeds the decoder, and stops a value that is over the limit. The decoder alone would
// buffer a value of any size.
func (f *frames) Read(p []byte) (int, error) {
	allowed := f.start + int64(f.limit) - f.taken
	if allowed <= 0 {
		if _, err := f.source.Peek(1); err != nil {
			return 0, err
		}
		return 0, errFrameTooLarge
	}
	if buffer := int(f.taken-f.start) + len(p); buffer > f.reserved {
		if err := f.reserve(buffer - f.reserved); err != nil {
			return 0, err
		}
		f.reserved = buffer
	}
	n, err := f.source.Read(p[:min(int64(len(p)), allowed)])
	f.taken += int64(n)
	return n, err
}

// next returns a copy of the next value, or io.EOF. After any other error,
// nobody can tell where the next value starts.
func (f *frames) next() (jsontext.Value, error) {
	const consequence = "; neither it nor anything after it was written"
	value, err := f.decoder.ReadValue()
	_, badSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil:
		f.start = f.decoder.InputOffset()
		return value.Clone(), nil
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case ingest.TurnedAway(err):
		return nil, problem.Of(err)
	case errors.Is(err, errFrameTooLarge):
		return nil, problem.TooLarge.New("the record's JSON is over %d bytes, which is limits.body_bytes"+consequence, f.limit)
	case badSyntax && !errors.Is(err, io.ErrUnexpectedEOF):
		// The decoder's own message is not used, because it would quote the producer's text.
		return nil, problem.BadRequest.New("the record after byte %d is not valid JSON"+consequence, f.start)
	}
	return nil, problem.BadRequest.New("the body breaks off in the record after byte %d"+consequence, f.start)
}
