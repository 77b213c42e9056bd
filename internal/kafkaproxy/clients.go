package kafkaproxy

import (
	"sync"
	"time"
)

// clients is the open connections.
type clients struct {
	mu   sync.Mutex
	open map[*connection]struct{}
}

// activity is what other goroutines may know of a connection.
type activity struct {
	// name is empty until the client has one.
	name string
	// idle says that the connection waits for a request, and since is when that last changed.
	idle  bool
	since time.Time
}

// add enters a connection. At the limit it returns another, which the caller must close. Kafka
// clients keep their connections for ever, so a newcomer that waited for room would never get it.
func (s *clients) add(c *connection, limit int) (evicted *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= limit {
		evicted = s.leastMissed()
		delete(s.open, evicted)
	}
	s.open[c] = struct{}{}
	return evicted
}

// leastMissed picks among the connections of the name that has most: one that is idle if it can, and the oldest such.
func (s *clients) leastMissed() (chosen *connection) {
	held := map[string]int{}
	for c := range s.open {
		held[c.state().name]++
	}
	var worst activity
	for c := range s.open {
		this := c.state()
		goesFirst := this.since.Before(worst.since)
		if held[this.name] != held[worst.name] {
			goesFirst = held[this.name] > held[worst.name]
		} else if this.idle != worst.idle {
			goesFirst = this.idle
		}
		if chosen == nil || goesFirst {
			chosen, worst = c, this
		}
	}
	return chosen
}

func (s *clients) remove(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, c)
}

func (s *clients) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

func (s *clients) each(visit func(*connection)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		visit(c)
	}
}
