// Package unzstd decompresses zstd that is whole in memory, straight into the caller's
// buffer. A streaming reader would allocate the window that a frame asks for, up to 512 MiB
// for a few bytes of input. This package needs no window.
package unzstd

import (
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Slack is the size of zstd's largest block. A buffer needs this much room beyond the output
// for Into to tell damaged input from a buffer that is too small.
const Slack = 128 << 10

// ErrNoRoom means that a larger buffer may do.
var ErrNoRoom = errors.New("the output does not fit its buffer")

var shared = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// Into decompresses packed into the capacity of buffer. One call runs for each CPU, and the others wait.
func Into(buffer, packed []byte) ([]byte, error) {
	decoder, err := shared()
	if err != nil {
		return nil, err
	}
	plain, err := decoder.DecodeAll(packed, buffer[:0])
	// The library reports a block that overruns the buffer as if it were damaged.
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || err != nil && len(plain)+Slack > cap(buffer) {
		return nil, ErrNoRoom
	}
	return plain, err
}

// StatedSize returns the size of the first frame's content, if the frame gives it.
func StatedSize(packed []byte) (size uint64, stated bool) {
	var header zstd.Header
	err := header.Decode(packed)
	return header.FrameContentSize, err == nil && header.HasFCS
}
