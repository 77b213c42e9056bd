package alerts

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"schemagate/internal/kafka/state"
)

// cleanUp returns the changes that remove what has been delivered. Notices come
// before receipts, so that nothing is sent again if only a first part is stored.
func (e *evaluation) cleanUp() (changes []state.Entry) {
	notices := e.notices.All()
	destinations := sync.OnceValue(func() []*destination { return e.destinations(e.settings) })
	for _, id := range slices.Sorted(maps.Keys(notices)) {
		n := notices[id]
		waiting := func(to *destination) bool { return len(e.unsent(n, to)) > 0 }
		switch {
		case n.delivered() && e.now.Sub(n.Until) > e.lookback()+e.window: // its windows are too old to fire
			changes = append(changes, e.notices.Remove(id))
		case n.delivered() || n.firing() || slices.ContainsFunc(destinations(), waiting): // still needed as it is
		case n.Digest != nil:
			changes = append(changes, e.notices.Remove(id))
		default:
			changes = append(changes, e.notices.Set(id, &notice{ID: id, Cause: n.Cause, Until: n.Until}))
		}
	}
	for key := range e.receipts.All() {
		id, _, _ := strings.Cut(key, "/")
		if n := notices[id]; n == nil || n.delivered() {
			changes = append(changes, e.receipts.Remove(key))
		}
	}
	return changes
}
