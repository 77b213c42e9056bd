package replay

import (
	"encoding/binary"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/kafka/state"
)

const resolvedPrefix = "resolved"

// resolution says what became of some letters of one partition. It is a stored
// format, written once under a key of its own.
type resolution struct {
	Queue     string `json:"topic"`
	Partition int    `json:"partition"`
	// Generation groups the resolutions made for one life of the partition.
	Generation string `json:"generation"`
	Offsets    runs   `json:"offsets"`
	// Last is the id of the letter at the highest of the offsets.
	Last string `json:"last"`

	State     State          `json:"state"`
	By        string         `json:"by"`
	Time      time.Time      `json:"time"`
	Reason    string         `json:"reason,omitzero"`
	Patch     jsontext.Value `json:"patch,omitzero"`
	Corrected bool           `json:"corrected,omitzero"`
	WrittenTo string         `json:"written_to,omitzero"`
	// Written has two varints for each replayed letter: its new partition, and
	// its new offset less that of the letter before it in that partition.
	Written []byte `json:"written,omitzero"`
}

func (r *resolution) lastOffset() int64 { return r.Offsets[len(r.Offsets)-1][1] }

// writtenAt returns where the letter with this index among the offsets went.
func (r *resolution) writtenAt(index int64) *Place {
	var (
		offsets = map[int64]int64{}
		rest    = r.Written
		pair    [2]int64
	)
	for range index + 1 {
		for i := range pair {
			value, length := binary.Varint(rest)
			if length <= 0 {
				return nil
			}
			pair[i], rest = value, rest[length:]
		}
		offsets[pair[0]] += pair[1]
	}
	return &Place{Topic: r.WrittenTo, Partition: int(pair[0]), Offset: offsets[pair[0]]}
}

// generation is the resolutions of one life of one partition.
type generation struct {
	name        string
	resolutions map[string]*resolution // by key
	members     map[State]offsetSet
	// newest has the highest offset, which retention removes last.
	newest *resolution
}

type queuePartition struct {
	queue     string
	partition int
}

// ledger is the view of the resolutions.
type ledger struct {
	mu          sync.RWMutex
	byKey       map[string]*resolution
	generations map[queuePartition]map[string]*generation
	resets      int
}

func (l *ledger) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byKey, l.generations = map[string]*resolution{}, map[queuePartition]map[string]*generation{}
	l.resets++
}

func (l *ledger) Apply(entry state.Entry) {
	r := new(resolution)
	readable := entry.Value != nil && json.Unmarshal(entry.Value, r) == nil && r.Offsets.wellFormed() &&
		(r.State == Replayed || r.State == Discarded)
	l.mu.Lock()
	defer l.mu.Unlock()
	if entry.Value == nil {
		l.remove(entry.Key)
	} else if readable {
		l.add(entry.Key, r)
	}
}

func (l *ledger) add(key string, r *resolution) {
	place := queuePartition{r.Queue, r.Partition}
	if l.generations[place] == nil {
		l.generations[place] = map[string]*generation{}
	}
	g := l.generations[place][r.Generation]
	if g == nil {
		g = &generation{name: r.Generation, resolutions: map[string]*resolution{}, members: map[State]offsetSet{Replayed: {}, Discarded: {}}, newest: r}
		l.generations[place][r.Generation] = g
	}
	l.byKey[key], g.resolutions[key] = r, r
	members := g.members[r.State]
	for offset := range r.Offsets.all() {
		members.add(offset)
	}
	if r.lastOffset() > g.newest.lastOffset() {
		g.newest = r
	}
}

// remove is only ever asked for once the resolution's letters are gone.
func (l *ledger) remove(key string) {
	r := l.byKey[key]
	if r == nil {
		return
	}
	place := queuePartition{r.Queue, r.Partition}
	g := l.generations[place][r.Generation]
	delete(l.byKey, key)
	delete(g.resolutions, key)
	for offset := range r.Offsets.all() {
		g.members[r.State].remove(offset)
	}
	if len(g.resolutions) == 0 {
		delete(l.generations[place], r.Generation)
	}
	if len(l.generations[place]) == 0 {
		delete(l.generations, place)
	}
}

// witnesses returns a partition's generations, each with the id of its newest letter.
func (l *ledger) witnesses(place queuePartition) map[*generation]string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	found := map[*generation]string{}
	for _, g := range l.generations[place] {
		found[g] = g.newest.Last
	}
	return found
}

func (l *ledger) snapshot() map[string]*resolution {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return maps.Clone(l.byKey)
}

func (l *ledger) timesReset() int {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.resets
}
