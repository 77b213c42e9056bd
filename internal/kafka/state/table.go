package state

import (
	"maps"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Table is a View that keeps each key's last value, which is stored as a JSON object.
// Its methods take and return keys without the prefix. Callers must not change the values.
type Table[Value any] struct {
	prefix string

	mu      sync.Mutex
	rows    map[string]Value
	changed chan struct{} // closed and replaced at each change
}

// Register makes the table the view of a prefix. Call it before the store starts to run.
func (t *Table[Value]) Register(store *Store, prefix string) {
	t.prefix, t.rows, t.changed = prefix+"/", map[string]Value{}, make(chan struct{})
	store.Register(prefix, t)
}

// Apply implements View. A value that cannot be parsed counts as deleted.
func (t *Table[Value]) Apply(entry Entry) {
	var value Value
	readable := jsontext.Value(entry.Value).Kind() == '{' && json.Unmarshal(entry.Value, &value) == nil
	t.mu.Lock()
	defer t.mu.Unlock()
	if key := strings.TrimPrefix(entry.Key, t.prefix); readable {
		t.rows[key] = value
	} else {
		delete(t.rows, key)
	}
	close(t.changed)
	t.changed = make(chan struct{})
}

// Reset implements View.
func (t *Table[Value]) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.rows)
}

// Get returns a key's value.
func (t *Table[Value]) Get(key string) (Value, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, found := t.rows[key]
	return value, found
}

// All returns a copy of the table.
func (t *Table[Value]) All() map[string]Value {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.rows)
}

// NextChange returns a channel that is closed when the next entry is applied.
func (t *Table[Value]) NextChange() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

// Set only builds an entry. The table changes once that is stored and read back.
func (t *Table[Value]) Set(key string, value Value) Entry {
	// This cannot fail on a type that holds only text, integers and recent times.
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return Entry{Key: t.prefix + key, Value: text}
}

// Remove builds the entry that deletes a key.
func (t *Table[Value]) Remove(key string) Entry { return Entry{Key: t.prefix + key} }
