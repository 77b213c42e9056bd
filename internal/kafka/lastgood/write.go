package lastgood

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/registry"
)

const (
	// writePause is the wait between two rounds of writes, and between two tries to reach
	// Kafka.
	writePause = 250 * time.Millisecond
	// missingPause is the wait between two checks for a topic that is missing or denied.
	missingPause = 5 * time.Second
	// evictionAge is how old a record must be before it is deleted to make room. Without it,
	// a full topic would be rewritten over and over.
	evictionAge = 24 * time.Hour
	// batchBytes is about the most that is written at once, unless one record is larger.
	batchBytes = 256 << 10

	notKept = "schemas are not kept in Kafka, so a replica that starts while the registry is away will lack them"
)

// Run follows the topic and writes to it until ctx ends. Nothing that goes
// wrong here fails a request.
func (s *Store) Run(ctx context.Context) {
	if !s.awaitTopic(ctx) {
		return
	}
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { s.log.Run(ctx) })
	for {
		select {
		case <-s.woken:
		case <-ctx.Done():
			return
		}
		if s.log.Ready() != nil || s.flush(ctx) != nil {
			s.wake()
		}
		if !kafka.Pause(ctx, writePause) {
			return
		}
	}
}

// awaitTopic waits until the topic exists, and returns false if ctx ends first. The topic is
// optional and may never exist, so it retries much more slowly than the state store would.
func (s *Store) awaitTopic(ctx context.Context) bool {
	for {
		var err error
		if s.options.Config.Now().Kafka.CreateTopics {
			err = s.options.Kafka.EnsureTopic(ctx, s.topic)
		}
		if err == nil {
			_, err = s.options.Kafka.Spans(ctx, s.topic.Name)
		}
		if err == nil {
			s.missing.Store(false)
			return true
		}
		wait := writePause
		if _, refused := errors.AsType[*kafka.RefusedError](err); refused || errors.Is(err, kafka.ErrUnknownTopic) {
			s.warnOnce(notKept, "cause", err)
			s.missing.Store(true)
			wait = missingPause
		}
		if !kafka.Pause(ctx, wait) {
			return false
		}
	}
}

func (s *Store) warnOnce(message string, details ...any) {
	if !s.warned[message] {
		s.warned[message] = true
		s.options.Logger.Warn(message, append([]any{"topic", s.topic.Name}, details...)...)
	}
}

// flush writes what is pending. After an error, the rest is still pending.
func (s *Store) flush(ctx context.Context) error {
	if err := s.log.Sync(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	// In this order, a subject's versions come before the record that names its latest.
	facts := slices.SortedFunc(maps.Values(s.pending), func(a, b *registry.Fact) int { return cmp.Compare(a.Name, b.Name) })
	s.mu.Unlock()
	topics := sync.OnceValues(func() (map[string]bool, error) { return s.realTopics(ctx) })
	for len(facts) > 0 {
		entries, covered, err := s.batchOf(facts, topics)
		if err == nil {
			err = s.log.Put(ctx, entries...)
		}
		if _, refused := errors.AsType[*kafka.RefusedError](err); err != nil && !refused {
			return err
		}
		// This skips what the batch has stored. If Kafka refused the batch, it finds out for which facts.
		next := min(covered+1, len(facts))
		if err := s.writeEach(ctx, facts[:next], topics); err != nil {
			return err
		}
		facts = facts[next:]
	}
	return nil
}

// batchOf encodes the first facts, for as long as they only add small records for which the
// topic has room. One at a time, the facts of thousands of topics would take minutes to write.
func (s *Store) batchOf(facts []*registry.Fact, topics func() (map[string]bool, error)) (entries []state.Entry, covered int, err error) {
	s.mu.Lock()
	records, bytes := maxRecords-len(s.stored), min(maxBytes-s.bytes, batchBytes)
	s.mu.Unlock()
	for i, pending := range facts {
		fact, changed, err := s.toStore(*pending, topics)
		if err != nil {
			return nil, 0, err
		}
		if !changed {
			continue
		}
		if fact.Value == nil || len(fact.Value) > bytes || len(entries) >= records {
			return entries, i, nil
		}
		encoded := encode(fact)
		entries, bytes = append(entries, entryOf(fact.Name, encoded)), bytes-len(encoded)
	}
	return entries, len(facts), nil
}

func (s *Store) writeEach(ctx context.Context, facts []*registry.Fact, topics func() (map[string]bool, error)) error {
	for _, fact := range facts {
		err := s.write(ctx, *fact, topics)
		if _, refused := errors.AsType[*kafka.RefusedError](err); refused {
			s.warnOnce(notKept, "cause", err)
		} else if err != nil {
			return err
		}
		s.mu.Lock()
		s.dequeue(fact)
		s.mu.Unlock()
	}
	return nil
}

// realTopics returns the topics that Kafka has or that the config names.
func (s *Store) realTopics(ctx context.Context) (map[string]bool, error) {
	cluster, err := s.options.Kafka.Cluster(ctx)
	names := map[string]bool{}
	for _, topic := range cluster.Topics {
		names[topic.Name] = true
	}
	for _, topic := range s.options.Config.Now().Topics {
		names[topic.Name] = true
	}
	return names, err
}

// toStore returns a fact as it is to be stored, and whether that changes the topic. Of absent
// subjects, only the key subject of a real topic is kept.
func (s *Store) toStore(fact registry.Fact, topics func() (map[string]bool, error)) (_ registry.Fact, changed bool, _ error) {
	digest := digestOf(fact.Value)
	s.mu.Lock()
	changed, stored := s.changesStored(&fact, digest), s.stored[fact.Name] != nil
	s.mu.Unlock()
	if !changed || fact.AbsentSubject == "" {
		return fact, changed, nil
	}
	known, err := topics()
	if topic, isKey := contract.Key.TopicOf(fact.AbsentSubject); !isKey || !known[topic] {
		fact.Value, changed = nil, stored
	}
	return fact, changed, err
}

// write stores a fact. If the fact cannot be stored, it deletes the older record of that
// name, which would otherwise be taken as current.
func (s *Store) write(ctx context.Context, fact registry.Fact, topics func() (map[string]bool, error)) error {
	fact, changed, err := s.toStore(fact, topics)
	if err != nil || !changed {
		return err
	}
	if fact.Value != nil {
		if written, err := s.put(ctx, fact); written || err != nil {
			return err
		}
	}
	s.mu.Lock()
	stored := s.stored[fact.Name] != nil
	s.mu.Unlock()
	if !stored {
		return nil
	}
	return s.log.Put(ctx, entryOf(fact.Name, nil))
}

func (s *Store) put(ctx context.Context, fact registry.Fact) (written bool, err error) {
	const tooLarge = "a schema is too large to be kept in Kafka"
	encoded := encode(fact)
	if len(encoded) > maxRecordBytes {
		s.warnOnce(tooLarge, "name", fact.Name, "bytes", len(encoded))
		return false, nil
	}
	evictions, fits := s.makeRoom(fact.Name, len(encoded))
	if !fits {
		s.warnOnce("the topic of last good schemas is full, so some are not kept")
		return false, nil
	}
	err = s.log.Put(ctx, append(evictions, entryOf(fact.Name, encoded))...)
	if refused, ok := errors.AsType[*kafka.RefusedError](err); ok && refused.TooLarge {
		s.warnOnce(tooLarge, "name", fact.Name, "bytes", len(encoded), "cause", err)
		return false, nil
	}
	return err == nil, err
}

// makeRoom picks the oldest records to delete. One that is still in use is written again at
// its next refresh.
func (s *Store) makeRoom(name string, size int) (evictions []state.Entry, fits bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records, bytes := len(s.stored)+1, s.bytes+size
	if replaced := s.stored[name]; replaced != nil {
		records, bytes = records-1, bytes-len(replaced.Packed)
	}
	if records <= maxRecords && bytes <= maxBytes {
		return nil, true
	}
	var old []string
	for other, stored := range s.stored {
		if other != name && time.Since(stored.Asked) > evictionAge {
			old = append(old, other)
		}
	}
	slices.SortFunc(old, func(a, b string) int { return s.stored[a].Asked.Compare(s.stored[b].Asked) })
	for _, other := range old {
		evictions = append(evictions, entryOf(other, nil))
		if records, bytes = records-1, bytes-len(s.stored[other].Packed); records <= maxRecords && bytes <= maxBytes {
			return evictions, true
		}
	}
	return nil, false
}

func entryOf(name string, value []byte) state.Entry {
	return state.Entry{Key: keyPrefix + "/" + name, Value: value}
}
