// Package state keeps what replicas share in a compacted Kafka topic of one partition. Every
// replica reads it from the start and then follows it, so the order of the log decides races
// between them.
//
// The store holds no data itself. Each of its users registers a View, which keeps what it
// needs in its own form.
//
// The topic is read uncommitted. The gateway writes no transactions, and one that somebody
// else left open would otherwise hide every later entry, halts included.
package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"schemagate/internal/kafka"
)

// Entry is one record of the state topic. A nil Value deletes the key.
type Entry struct {
	Key   string
	Value []byte
	// Offset orders entries. It is ignored by Put.
	Offset int64
}

// View builds its data from the entries under one key prefix. Its methods are called from
// one goroutine, in log order, and block every other view while they run.
//
// Compaction keeps only a key's last entry. So a replica that starts later sees fewer
// entries than one that was running, and its view must come to the same result.
type View interface {
	// Apply must copy what it keeps of the entry's value.
	Apply(Entry)
	// Reset forgets everything, before the log is read again from its start.
	Reset()
}

// Config says where the state is kept.
type Config struct {
	Kafka *kafka.Client
	Topic kafka.TopicSpec
	// Create lets the store create the topic if it is missing.
	Create bool
	// Timeout bounds a wait for this replica to catch up.
	Timeout time.Duration
	Logger  *slog.Logger
}

// TopicSpec says how the state topic must be created.
func TopicSpec(name string, replicationFactor int) kafka.TopicSpec {
	return kafka.TopicSpec{
		Name:              name,
		Partitions:        1,
		ReplicationFactor: replicationFactor,
		Configs: map[string]string{
			"cleanup.policy": "compact",
			"retention.ms":   "-1",
			// The segment being written is never compacted, and every start reads it whole.
			"segment.bytes": "67108864",
		},
	}
}

// ErrBehind means that this replica has not read the topic far enough.
var ErrBehind = errors.New("the gateway has not caught up with its topic")

// Store is one replica's connection to the shared state.
type Store struct {
	config Config
	views  map[string]View // by key prefix

	caughtUp atomic.Bool

	mu       sync.Mutex
	next     int64         // the offset up to which the views are current
	progress chan struct{} // closed and replaced when next or caughtUp changes
	failure  error         // why the last read failed, if it did
	current  time.Time     // when a read last reached the topic's end
}

// New returns a store that reads nothing until Run.
func New(config Config) *Store {
	return &Store{config: config, views: map[string]View{}, progress: make(chan struct{}), current: time.Now()}
}

// Register gives a view the entries whose keys are prefix + "/" + anything.
// Call it before Run.
func (s *Store) Register(prefix string, view View) { s.views[prefix] = view }

// Put stores entries in order, and returns once this replica's views have applied them.
// After an error, none, the first few or all of them may be stored.
func (s *Store) Put(ctx context.Context, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if err := s.CaughtUp(ctx); err != nil {
		return err
	}
	records := make([]kafka.Record, len(entries))
	for i, entry := range entries {
		records[i] = kafka.Record{Key: []byte(entry.Key), Value: entry.Value, Headers: formatHeaders, Partition: 0}
	}
	receipts, err := s.config.Kafka.Produce(ctx, s.config.Topic.Name, kafka.Murmur2, records)
	for _, receipt := range receipts {
		if err == nil {
			err = receipt.Err
		}
	}
	if err != nil {
		return fmt.Errorf("writing to %s: %w", s.config.Topic.Name, err)
	}
	return s.waitFor(ctx, receipts[len(receipts)-1].Offset+1)
}

// Sync returns once the views have applied all that any replica stored before the call.
func (s *Store) Sync(ctx context.Context) error {
	ends, err := s.config.Kafka.HighWatermarks(ctx, s.config.Topic.Name)
	if errors.Is(err, kafka.ErrUnknownTopic) {
		return s.CaughtUp(ctx) // the topic is about to be created, with nothing in it
	} else if err != nil {
		return fmt.Errorf("reading %s: %w", s.config.Topic.Name, err)
	}
	return s.waitFor(ctx, ends[0])
}

// CaughtUp returns once the replica has read all that was stored before it
// started. From then on it costs one atomic load.
func (s *Store) CaughtUp(ctx context.Context) error {
	if s.caughtUp.Load() {
		return nil
	}
	return s.waitFor(ctx, 0)
}

// Ready is CaughtUp without the wait.
func (s *Store) Ready() error {
	if s.caughtUp.Load() {
		return nil
	}
	return s.behind()
}

// Staleness returns how long ago a read last reached the topic's end. Before the first such
// read it returns the store's age. It stays under about a second while Kafka is healthy.
func (s *Store) Staleness() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.current)
}

func (s *Store) noteCurrent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = time.Now()
}

func (s *Store) waitFor(ctx context.Context, offset int64) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	for {
		s.mu.Lock()
		reached, progress := s.caughtUp.Load() && s.next >= offset, s.progress
		s.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return s.behind()
		}
	}
}

func (s *Store) behind() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return fmt.Errorf("%w %s: %s", ErrBehind, s.config.Topic.Name, s.failure.Error())
	}
	return fmt.Errorf("%w %s", ErrBehind, s.config.Topic.Name)
}

func (s *Store) advance(next int64, caughtUp bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next, s.failure = next, nil
	s.caughtUp.Store(caughtUp)
	close(s.progress)
	s.progress = make(chan struct{})
}
