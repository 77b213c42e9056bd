package web

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
)

// streamed compresses as a writer does that does not know the size beforehand.
func streamed(writer io.WriteCloser, plain []byte) {
	_, _ = writer.Write(plain) // a bytes.Buffer takes everything
	writer.Close()
}

func codings(t *testing.T, plain []byte) map[string][][]byte {
	gzipOf := func(plain []byte) []byte {
		var out bytes.Buffer
		streamed(gzip.NewWriter(&out), plain)
		return out.Bytes()
	}
	var unsized bytes.Buffer
	writer, err := zstd.NewWriter(&unsized, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
	if err != nil {
		t.Fatal(err)
	}
	streamed(writer, plain)
	head, tail := plain[:len(plain)/3], plain[len(plain)/3:]
	return map[string][][]byte{
		"":     {plain},
		"gzip": {gzipOf(plain), slices.Concat(gzipOf(tail[:0]), gzipOf(plain), gzipOf(nil))},
		"zstd": {zstd.EncodeTo(nil, plain), unsized.Bytes(), slices.Concat(zstd.EncodeTo(nil, head), zstd.EncodeTo(nil, tail))},
	}
}

func contextOf(budget *inflight.Budget, request *http.Request) *Context {
	return &Context{Context: echo.New().NewContext(request, nil), Caller: unidentified, router: &Router{options: Options{Budget: budget}}}
}

func TestBodyOfAnySizeAndCodingIsReadWholeOrRefused(t *testing.T) {
	const keptBytes = 1 << 20 // the largest buffer that is reused
	const limit = keptBytes + keptBytes/2
	budget, random := inflight.New(config.NewLive(config.Default())), rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 3*limit)
	for i := 0; i < len(text); i += 1 + random.IntN(200) {
		text[i] = byte(i)
	}
	for _, size := range []int{1, freeBytes - 1, freeBytes, freeBytes + 1, 4 * freeBytes, 300_000, keptBytes, limit, limit + 1, len(text)} {
		for coding, forms := range codings(t, text[:size]) {
			for form, sent := range forms {
				for _, length := range []int{-1, len(sent)} {
					body, err := contextOf(budget, &http.Request{
						Header: http.Header{"Content-Encoding": {coding}}, Body: io.NopCloser(bytes.NewReader(sent)), ContentLength: int64(length),
					}).ReadBody(limit)
					whole := err == nil && bytes.Equal(body.Bytes(), text[:size]) && (size < freeBytes || budget.Counts().Held >= int64(size))
					if size <= limit && !whole || size > limit && problem.Of(err).Kind != problem.TooLarge {
						t.Errorf("%d bytes as %q, form %d, length %d: got %v", size, coding, form, length, err)
					}
					if err == nil {
						body.Release()
					}
					if held := budget.Counts().Held; held != 0 {
						t.Fatalf("%d bytes as %q, form %d: %d bytes are still held", size, coding, form, held)
					}
				}
			}
		}
	}
}

func BenchmarkSmallBody(b *testing.B) {
	source, text := bytes.NewReader(nil), make([]byte, 400)
	c := contextOf(inflight.New(config.NewLive(config.Default())), &http.Request{Body: io.NopCloser(source), ContentLength: int64(len(text))})
	b.ReportAllocs()
	for b.Loop() {
		source.Reset(text)
		body, err := c.ReadBody(1 << 20)
		if err != nil {
			b.Fatal(err)
		}
		body.Release()
	}
}
