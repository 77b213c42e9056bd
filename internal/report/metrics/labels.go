package metrics

import (
	"strings"
	"sync"

	"schemagate/internal/report/stats"
)

// MaxTopics is how many topics get a label of their own.
const MaxTopics = 500

// How many producers get a label of their own: on one topic, and on all together.
const maxProducersOfTopic, maxSources = 50, 2000

type source struct{ topic, producer string }

// names gives the first topics and producers their own label. Later ones share stats.Other.
type names struct {
	mu          sync.RWMutex
	sources     map[source]bool
	producersOf map[string]int
}

func newNames() names { return names{sources: map[source]bool{}, producersOf: map[string]int{}} }

func (n *names) labelsFor(s source) source {
	n.mu.RLock()
	known := n.sources[s]
	n.mu.RUnlock()
	if known {
		return s
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	producers, topicKnown := n.producersOf[s.topic]
	if !topicKnown && len(n.producersOf) >= MaxTopics {
		return source{stats.Other, stats.Other}
	}
	// A name may be a slice of a large request, which it would keep in memory.
	s = source{strings.Clone(s.topic), strings.Clone(s.producer)}
	switch {
	case n.sources[s]:
	case producers < maxProducersOfTopic && len(n.sources) < maxSources:
		n.sources[s] = true
		producers++
	default:
		s.producer = stats.Other
	}
	n.producersOf[s.topic] = producers
	return s
}

// children caches the metric for each set of labels. The library's own lookup
// checks the labels and allocates, which is too slow for every request.
type children[Key comparable, Child any] struct {
	mu     sync.RWMutex
	known  map[Key]Child
	create func(Key) Child
}

func newChildren[Key comparable, Child any](create func(Key) Child) *children[Key, Child] {
	return &children[Key, Child]{known: map[Key]Child{}, create: create}
}

func (c *children[Key, Child]) get(key Key) Child {
	c.mu.RLock()
	child, known := c.known[key]
	c.mu.RUnlock()
	if !known {
		child = c.create(key) // the library returns the same metric to concurrent callers
		c.mu.Lock()
		c.known[key] = child
		c.mu.Unlock()
	}
	return child
}
