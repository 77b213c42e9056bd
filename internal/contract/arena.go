package contract

import "slices"

const chunkBytes = 1 << 20

// arena holds the encoded keys and values of a request, one after another.
// Slices of it stay good when it grows, because their bytes are never written again.
type arena struct {
	chunk []byte
	// fullBytes is the size of the earlier chunks, which encoded records still point into.
	fullBytes int
}

func (a *arena) size() int { return a.fullBytes + len(a.chunk) }

func (a *arena) clear() { a.chunk, a.fullBytes = a.chunk[:0], 0 }

// reused returns an empty arena for the next request. It lets an unusually large chunk go.
func (a *arena) reused() arena {
	if cap(a.chunk) > chunkBytes {
		return arena{}
	}
	return arena{chunk: a.chunk[:0]}
}

// makeRoom starts a new chunk when a large one is nearly full. If append grew it,
// the encoded records would keep every old copy alive, at five times their size.
func (a *arena) makeRoom(sentBytes int) {
	const slack = 1 << 10
	needed := sentBytes + slack
	if cap(a.chunk)-len(a.chunk) >= needed {
		return
	}
	if len(a.chunk)+needed <= chunkBytes/8 {
		// Left to append, a small chunk would grow anew for each invalid record, because what those append is not kept.
		a.chunk = slices.Grow(a.chunk, needed)
		return
	}
	a.fullBytes += cap(a.chunk)
	a.chunk = make([]byte, 0, max(needed, min(chunkBytes, 4*cap(a.chunk))))
}
