package halt

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

// keyPrefix starts the keys halt/<topic>/<random id>.
const keyPrefix = "halt"

type entry struct {
	key  string
	halt *Halt
}

// topicHalts is never changed once it is published, so readers need no lock.
type topicHalts struct {
	entries []entry          // in log order
	first   map[string]*Halt // by the producer stopped; "" is the whole topic
}

// view holds the halts that the state topic has, as far as this replica has read it.
type view struct {
	topics  sync.Map // topic name to *topicHalts
	entries atomic.Int64
}

var noHalts topicHalts

func (v *view) of(topic string) *topicHalts {
	if halts, ok := v.topics.Load(topic); ok {
		return halts.(*topicHalts)
	}
	return &noHalts
}

func (v *view) Apply(stored state.Entry) {
	topic, _, _ := strings.Cut(strings.TrimPrefix(stored.Key, keyPrefix+"/"), "/")
	before := v.of(topic).entries
	entries := slices.DeleteFunc(slices.Clone(before), func(e entry) bool { return e.key == stored.Key })
	if stored.Value != nil {
		entries = append(entries, entry{stored.Key, decode(stored.Value)})
	}
	v.entries.Add(int64(len(entries) - len(before)))
	if len(entries) == 0 {
		v.topics.Delete(topic)
		return
	}
	first := map[string]*Halt{}
	for _, e := range slices.Backward(entries) {
		first[e.halt.Producer] = e.halt
	}
	v.topics.Store(topic, &topicHalts{entries: entries, first: first})
}

func (v *view) Reset() {
	v.topics.Clear()
	v.entries.Store(0)
}

// decode takes an entry that it cannot read as a halt of the whole topic,
// since somebody meant to stop something. A resume removes it like any other.
func decode(value []byte) *Halt {
	var halt Halt
	if json.Unmarshal(value, &halt) != nil {
		return &Halt{Cause: Manual, By: "unknown", Reason: "the state topic holds a halt that cannot be read"}
	}
	return &halt
}

// inForce lists the first halt of each scope, oldest first.
func (t *topicHalts) inForce() []Halt {
	halts := []Halt{}
	for _, e := range t.entries {
		if t.first[e.halt.Producer] == e.halt {
			halts = append(halts, *e.halt)
		}
	}
	return halts
}
