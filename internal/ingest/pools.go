package ingest

import (
	"math/bits"
	"sync"
)

// pools reuses values whose lists have an entry for each record of a request. Growing such lists
// anew costs a request of thousands of records more than checking them does.
//
// There is a pool for up to manyRecords, and one for each doubling of that. With only one, thousands
// of small requests could each hold the long lists of an earlier one, and nothing would count them.
type pools[T any] [bits.UintSize]sync.Pool

func sizeClass(records int) int { return bits.Len(uint(max(records-1, 0) / manyRecords)) }

func (p *pools[T]) get(records int) *T {
	if kept, ok := p[sizeClass(records)].Get().(*T); ok {
		return kept
	}
	return new(T)
}

func (p *pools[T]) put(records int, value *T) { p[sizeClass(records)].Put(value) }
