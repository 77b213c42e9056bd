package replay

import (
	"maps"
	"sync"

	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

const errantPrefix = "errant"

// report names the dead letter of an errant record. It is a stored format.
type report struct {
	Queue string `json:"topic"`
	ID    string `json:"id"`
}

// reports is the view of the reports.
type reports struct {
	mu    sync.Mutex
	byKey map[string]report
}

func (r *reports) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKey = map[string]report{}
}

func (r *reports) Apply(entry state.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var read report
	if delete(r.byKey, entry.Key); entry.Value != nil && json.Unmarshal(entry.Value, &read) == nil {
		r.byKey[entry.Key] = read
	}
}

func (r *reports) get(key string) report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[key]
}

func (r *reports) snapshot() map[string]report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.byKey)
}
