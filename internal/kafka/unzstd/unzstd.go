// Package unzstd decompresses zstd that is whole in memory, straight into the
// caller's buffer. A streaming reader would set aside whatever window a frame
// asks for, up to 512 MiB for a few bytes of input; this needs none.
package unzstd

import (
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Slack is the room, beyond what the output needs, with which damaged input
// can be told from a buffer that is too small. It is the size of the largest block.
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
