package alerts

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/kafka/state"
)

// notice is an alert or a digest. It is stored before it is sent, as one
// record, so that a crash cannot leave half of it.
type notice struct {
	ID string `json:"id"`
	// Cause names what an alert is about. At most one alert fires for a cause.
	Cause    string     `json:"cause,omitzero"`
	Firing   *fullAlert `json:"firing,omitzero"`
	Resolved *fullAlert `json:"resolved,omitzero"`
	Digest   *digest    `json:"digest,omitzero"`
	// Until is the end of the time that a resolved alert covers. It is kept after
	// delivery, when Firing and Resolved are removed, so that old windows do not fire again.
	Until time.Time `json:"until,omitzero"`
}

func (n *notice) firing() bool { return n.Firing != nil && n.Resolved == nil }

func (n *notice) delivered() bool { return n.Firing == nil && n.Digest == nil }

// receipt says how many of a notice's messages were delivered to a destination, or given up.
type receipt struct {
	Messages int `json:"messages"`
}

// tables are this package's part of the state topic.
type tables struct {
	notices  table[*notice]       // by id
	receipts table[receipt]       // by the notice's id, "/" and the destination's
	digests  table[digestCursor]  // by team
	watches  table[watchProgress] // by topic
}

func (t *tables) register(store *state.Store) {
	t.notices.register(store, "notice")
	t.receipts.register(store, "sent")
	t.digests.register(store, "digest")
	t.watches.register(store, "watch")
}

// table is a state.View that keeps each key's last value. Callers must not change the values.
type table[Value any] struct {
	prefix string

	mu      sync.Mutex
	rows    map[string]Value
	changed chan struct{} // closed and replaced at each change
}

func (t *table[Value]) register(store *state.Store, prefix string) {
	t.prefix, t.rows, t.changed = prefix+"/", map[string]Value{}, make(chan struct{})
	store.Register(prefix, t)
}

// Apply implements state.View. A value that cannot be parsed counts as deleted.
func (t *table[Value]) Apply(entry state.Entry) {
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

// Reset implements state.View.
func (t *table[Value]) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.rows)
}

func (t *table[Value]) get(key string) (Value, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, found := t.rows[key]
	return value, found
}

func (t *table[Value]) all() map[string]Value {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.rows)
}

func (t *table[Value]) nextChange() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

// set and remove only build an entry. The table changes once that is stored and read back.
func (t *table[Value]) set(key string, value Value) state.Entry {
	return state.Entry{Key: t.prefix + key, Value: encode(value)}
}

func (t *table[Value]) remove(key string) state.Entry { return state.Entry{Key: t.prefix + key} }

// encode cannot fail on this package's types, which hold only text, integers and recent times.
func encode[Value any](value Value) []byte {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return text
}
