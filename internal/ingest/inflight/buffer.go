package inflight

import (
	"math/bits"
	"sync"
)

// Buffers of up to keptBytes are reused. Each pool holds buffers of one power of two, so that
// a small body never holds a large buffer.
const keptBytes = 1 << keptBits

const keptBits = 20

var buffers [keptBits + 1]sync.Pool // of *[]byte

func sizeClass(size int) int { return bits.Len(uint(max(size, 1) - 1)) }

// BufferSize is the length of the buffer that TakeBuffer gives for a size.
func BufferSize(size int) int {
	if size > keptBytes {
		return size
	}
	return 1 << sizeClass(size)
}

// TakeBuffer returns a buffer with old bytes in it. Reserve its BufferSize first.
func TakeBuffer(size int) *[]byte {
	if size <= keptBytes {
		if kept, ok := buffers[sizeClass(size)].Get().(*[]byte); ok {
			return kept
		}
	}
	return new(make([]byte, BufferSize(size)))
}

// PutBuffer keeps a buffer, which may be nil, for another request.
func PutBuffer(buffer *[]byte) {
	if buffer != nil && len(*buffer) <= keptBytes {
		buffers[sizeClass(len(*buffer))].Put(buffer)
	}
}
