package replay

import (
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
)

const claimPrefix = "claim"

// claim asks for some records to be left alone for a time. It is a stored
// format, written once under a key of its own and deleted when the work is done.
type claim struct {
	LeaseMillis int64  `json:"lease_ms"`
	Holds       []hold `json:"holds"`

	offset int64 // in the state topic
	// expires counts from when this replica read the claim, which is after its
	// maker began to count. So replicas' clocks need not agree.
	expires time.Time
}

// hold names dead letters or, with a group, records that it is reporting.
type hold struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Group     string `json:"group,omitzero"`
	Offsets   runs   `json:"offsets"`
}

func (c *claim) overlaps(other *claim) bool {
	return slices.ContainsFunc(c.Holds, func(a hold) bool {
		return slices.ContainsFunc(other.Holds, func(b hold) bool {
			return a.Topic == b.Topic && a.Partition == b.Partition && a.Group == b.Group && a.Offsets.overlaps(b.Offsets)
		})
	})
}

// claims is the view of the claims. Of two that overlap, the earlier in the log goes first.
type claims struct {
	mu      sync.Mutex
	byKey   map[string]*claim
	removed chan struct{} // closed and replaced when a claim goes
}

func (c *claims) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byKey = map[string]*claim{}
	c.wake()
}

func (c *claims) Apply(entry state.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.Value == nil {
		delete(c.byKey, entry.Key)
		c.wake()
		return
	}
	read := &claim{offset: entry.Offset}
	if json.Unmarshal(entry.Value, read) == nil {
		read.expires = time.Now().Add(time.Duration(read.LeaseMillis) * time.Millisecond)
		c.byKey[entry.Key] = read
	}
}

func (c *claims) wake() {
	if c.removed != nil {
		close(c.removed)
	}
	c.removed = make(chan struct{})
}

// ahead returns how long the claims ahead of one may still last, and a channel
// that is closed when that may have changed. known is false if the view has no such claim.
func (c *claims) ahead(key string) (wait time.Duration, changed <-chan struct{}, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.byKey[key]
	if own == nil {
		return 0, nil, false
	}
	for _, other := range c.byKey {
		if other.offset < own.offset && other.overlaps(own) {
			wait = max(wait, time.Until(other.expires))
		}
	}
	return wait, c.removed, true
}

func (c *claims) expired() (keys []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, claim := range c.byKey {
		if time.Now().After(claim.expires) {
			keys = append(keys, key)
		}
	}
	return keys
}
