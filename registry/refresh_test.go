package registry

import (
	"log/slog"
	"slices"
	"testing"
	"time"
)

func TestOnlyIdleNumberedVersionsAreDroppedAndNotInAnOutage(t *testing.T) {
	latest, idle, used := key{subject: "s"}, key{subject: "s", number: 1}, key{subject: "s", number: 2}
	c := &Cache{client: &client{health: health{logger: slog.Default(), failures: failuresForOutage, lastFailure: ErrUnavailable}}}
	longAgo := time.Now().Add(-2 * idleLimit)
	for i, k := range []key{latest, idle, used} {
		e := &entry{due: longAgo.Add(time.Duration(i)), lastUsed: longAgo}
		e.used.Store(k == used)
		c.entries.put(k, e)
	}
	if due := c.dueKeys(); !slices.Equal(due, []key{latest, idle, used}) {
		t.Errorf("in an outage, got %v", due)
	}
	c.client.health.failures = 0
	if due := c.dueKeys(); !slices.Equal(due, []key{latest, used}) || c.entryFor(idle) != nil {
		t.Errorf("got %v", due)
	}
}
