package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	kmetadata "github.com/segmentio/kafka-go/protocol/metadata"
)

const (
	// roundPause is the wait after a round that did not find every topic. It keeps callers
	// that ask for a missing topic again and again from flooding Kafka.
	roundPause = 50 * time.Millisecond
	// spreadTime is how long it may take until every broker knows of a new topic or new
	// partitions. During that time, a broker that reports fewer is not believed.
	spreadTime = 2 * time.Second
)

// metadata caches the layout of the topics in use. One goroutine asks Kafka,
// for all callers at once. Only topics that exist are cached, so a new one is
// found by the first call after its creation.
type metadata struct {
	pool    *pool
	seeds   []string
	wake    chan struct{}
	stopped chan struct{}

	mu        sync.RWMutex
	topics    map[string]*layout
	addresses []string // of the brokers last heard of, and the seeds
	preferred string   // the address to ask first
	next      *round
}

// round is one metadata request. All callers that asked before it was sent share it.
type round struct {
	// answers has a key for each topic wanted. Its values and err may be read
	// once done is closed.
	answers map[string]answer
	err     error
	done    chan struct{}
}

type answer struct {
	layout *layout
	err    error
}

func newRound() *round {
	return &round{answers: map[string]answer{}, done: make(chan struct{})}
}

func newMetadata(pool *pool, seeds []string, refreshEvery time.Duration) *metadata {
	seeds = slices.Clone(seeds)
	m := &metadata{
		pool: pool, seeds: seeds, addresses: seeds, topics: map[string]*layout{}, next: newRound(),
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	go m.loop(refreshEvery)
	return m
}

// cached returns nil for a topic that is not known to exist.
func (m *metadata) cached(topic string) *layout {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.topics[topic]
}

// lookup answers from the cache if it can.
func (m *metadata) lookup(ctx context.Context, topic string) (*layout, error) {
	if layout := m.cached(topic); layout != nil {
		return layout, nil
	}
	return m.refresh(ctx, topic)
}

// refresh asks Kafka about a topic and waits. The answer is never older than the call.
func (m *metadata) refresh(ctx context.Context, topic string) (*layout, error) {
	if !legalTopic.MatchString(topic) {
		return nil, ErrUnknownTopic
	}
	round := m.want(topic)
	select {
	case <-round.done:
		if round.err != nil {
			return nil, round.err
		}
		return round.answers[topic].layout, round.answers[topic].err
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	case <-m.stopped:
		return nil, ErrClosed
	}
}

// want puts a topic in the next round, and does not wait for it.
func (m *metadata) want(topic string) *round {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.next.answers[topic] = answer{err: unavailable(errors.New("the broker left the topic out of its answer"))}
	select {
	case m.wake <- struct{}{}:
	default:
	}
	return m.next
}

func (m *metadata) loop(refreshEvery time.Duration) {
	defer close(m.stopped)
	life := m.pool.life
	tick := time.NewTicker(refreshEvery)
	defer tick.Stop()
	for {
		select {
		case <-life.Done():
			return
		case <-tick.C:
			m.wantAll()
		case <-m.wake:
			if !m.runRound(life) {
				Pause(life, roundPause)
			}
		}
	}
}

// wantAll puts every cached topic in the next round, and moves on to the next broker. A
// broker that is cut off from its controller still answers, but with stale metadata.
func (m *metadata) wantAll() {
	m.preferNext(m.candidates()[0])
	m.mu.RLock()
	topics := slices.Collect(maps.Keys(m.topics))
	m.mu.RUnlock()
	for _, topic := range topics {
		m.want(topic)
	}
}

// runRound reports whether every topic wanted was found.
func (m *metadata) runRound(ctx context.Context) (found bool) {
	m.mu.Lock()
	round := m.next
	m.next = newRound()
	m.mu.Unlock()
	defer close(round.done)
	if len(round.answers) == 0 {
		return true
	}

	request := &kmetadata.Request{TopicNames: slices.Collect(maps.Keys(round.answers))}
	response, err := askAny[*kmetadata.Response](ctx, m, request)
	if err != nil {
		round.err = err
		return false
	}
	brokers := brokerAddresses(response)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addresses = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(m.seeds), maps.Values(brokers)))))
	found = true
	for _, topic := range response.Topics {
		layout, err := m.store(topic, brokers)
		round.answers[topic.Name] = answer{layout, err}
		found = found && err == nil
	}
	return found
}

// store updates the cache with what a broker said of a topic. The caller holds m.mu.
func (m *metadata) store(topic kmetadata.ResponseTopic, brokers map[int]string) (*layout, error) {
	old := m.topics[topic.Name]
	fresh, err := newLayout(topic, brokers)
	missing := errors.Is(err, ErrUnknownTopic)
	if old != nil && time.Since(old.since) < spreadTime && (missing || err == nil && len(fresh.leaders) < len(old.leaders)) {
		return old, nil
	}
	if err != nil {
		if isFinal(err) {
			delete(m.topics, topic.Name)
		}
		return nil, err
	}
	if old != nil && len(old.leaders) == len(fresh.leaders) {
		fresh.since = old.since
	}
	m.topics[topic.Name] = fresh
	return fresh, nil
}

// candidates lists the addresses to ask, the preferred one first.
func (m *metadata) candidates() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	first := max(0, slices.Index(m.addresses, m.preferred))
	return slices.Concat(m.addresses[first:], m.addresses[:first])
}

// preferNext makes the address after the given one the first to be asked.
func (m *metadata) preferNext(address string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.preferred = m.addresses[(slices.Index(m.addresses, address)+1)%len(m.addresses)]
}

// askAny tries each broker once, until one answers.
func askAny[R protocol.Message](ctx context.Context, m *metadata, request protocol.Message) (response R, err error) {
	for _, address := range m.candidates() {
		if response, err = ask[R](ctx, m.pool, address, request); err == nil {
			return response, nil
		}
		m.preferNext(address)
		if ctx.Err() != nil {
			break
		}
		m.pool.dropIdle(address)
	}
	return response, unavailable(err)
}
