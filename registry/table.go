package registry

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// table is a map of at most tableLimit items that is read without a lock. When
// full, it drops the oldest item that was not read since it was last passed over.
type table[K comparable, V any] struct {
	slots sync.Map // K to *slot[V]
	mu    sync.Mutex
	queue list.List // of K, oldest first
}

type slot[V any] struct {
	value V
	read  atomic.Bool
	place *list.Element
}

func (t *table[K, V]) get(key K) (value V, ok bool) {
	found, ok := t.slots.Load(key)
	if !ok {
		return value, false
	}
	s := found.(*slot[V])
	raise(&s.read)
	return s.value, true
}

func (t *table[K, V]) put(key K, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old, ok := t.slots.Load(key); ok {
		t.queue.Remove(old.(*slot[V]).place)
	} else if t.queue.Len() >= tableLimit {
		t.evict()
	}
	t.slots.Store(key, &slot[V]{value: value, place: t.queue.PushBack(key)})
}

func (t *table[K, V]) evict() {
	for range t.queue.Len() {
		oldest, _ := t.slots.Load(t.queue.Front().Value)
		if !oldest.(*slot[V]).read.Swap(false) {
			break
		}
		t.queue.MoveToBack(t.queue.Front())
	}
	t.slots.Delete(t.queue.Remove(t.queue.Front()))
}

func (t *table[K, V]) delete(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old, ok := t.slots.LoadAndDelete(key); ok {
		t.queue.Remove(old.(*slot[V]).place)
	}
}

func (t *table[K, V]) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slots.Clear()
	t.queue.Init()
}

// all is an iterator. The table may be changed while it runs.
func (t *table[K, V]) all(yield func(K, V) bool) {
	t.slots.Range(func(key, s any) bool { return yield(key.(K), s.(*slot[V]).value) })
}

// raise sets a flag that every core reads, and so writes only if it must.
func raise(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
