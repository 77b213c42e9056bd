package alerts

import (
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
	notices  state.Table[*notice]       // by id
	receipts state.Table[receipt]       // by the notice's id, "/" and the destination's
	digests  state.Table[digestCursor]  // by team
	watches  state.Table[watchProgress] // by topic
}

func (t *tables) register(store *state.Store) {
	t.notices.Register(store, "notice")
	t.receipts.Register(store, "sent")
	t.digests.Register(store, "digest")
	t.watches.Register(store, "watch")
}

// encode cannot fail on this package's types, which hold only text, integers and recent times.
func encode[Value any](value Value) []byte {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return text
}
