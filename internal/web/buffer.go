package web

import (
	"math/bits"
	"sync"
)

// Buffers of up to keptBytes are reused. Each pool holds buffers of one power of two, so that
// a small body never holds a large buffer.
const keptBytes = 1 << keptBits

const keptBits = 20

var buffers [keptBits + 1]sync.Pool // of *[]byte

func sizeClass(size int) int { return bits.Len(uint(size - 1)) }

// bufferSize is the length of the buffer that takeBuffer gives for a size.
func bufferSize(size int) int {
	if size > keptBytes {
		return size
	}
	return 1 << sizeClass(size)
}

func takeBuffer(size int) *[]byte {
	if size <= keptBytes {
		if kept, ok := buffers[sizeClass(size)].Get().(*[]byte); ok {
			return kept
		}
	}
	return new(make([]byte, bufferSize(size)))
}

func putBuffer(buffer *[]byte) {
	if buffer != nil && len(*buffer) <= keptBytes {
		buffers[sizeClass(len(*buffer))].Put(buffer)
	}
}
