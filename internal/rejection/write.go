package rejection

import (
	"context"
	"slices"
	"time"

	"schemagate/internal/kafka"
)

const (
	writeEvery = time.Second
	// entriesAtOnce keeps a write from taking much of the room that producers' records wait in.
	entriesAtOnce = 500
)

// Run writes what is queued until ctx ends, and then once more. While Kafka is down, that takes up to one delivery timeout.
func (s *Store) Run(ctx context.Context) {
	ticker := time.NewTicker(writeEvery)
	defer ticker.Stop()
	for minuteBegan, last := time.Now(), false; !last; {
		var tried chan struct{}
		select {
		case <-ticker.C:
		case tried = <-s.hurry:
		case <-ctx.Done():
			last = true
			s.endMinute()
		}
		err := s.writeQueue(context.WithoutCancel(ctx))
		if tried != nil {
			close(tried)
		}
		switch {
		case err != nil && ctx.Err() != nil:
			s.warn("the last rejections could not be written, and are lost", err)
			return
		case err != nil: // While nothing can be written, no minute ends. So the allowances bound the queue too.
			s.failures.Do(func() { s.warn("rejections cannot be written, and wait in memory", err) })
		case time.Since(minuteBegan) >= time.Minute:
			minuteBegan = time.Now()
			s.endMinute()
		}
	}
}

func (s *Store) warn(message string, cause error) {
	s.options.Logger.Warn(message, "topic", s.options.Config.Now().Kafka.RejectionsTopic(), "cause", cause)
}

// writeQueue writes what was queued before the call. An entry stays in the queue until Kafka has it. So one
// whose outcome is unknown is sent again, since to show a rejection twice is better than to lose it.
func (s *Store) writeQueue(ctx context.Context) error {
	s.mu.Lock()
	queued := s.queue
	s.mu.Unlock()
	if len(queued) == 0 {
		return nil
	}
	settings := s.options.Config.Now()
	ctx, cancel := context.WithTimeout(ctx, settings.Kafka.DeliveryTimeout)
	defer cancel()
	var (
		written int
		err     error
	)
	keys := s.newKeyMasks(settings)
	for entries := range slices.Chunk(queued, entriesAtOnce) {
		var some int
		some, err = s.write(ctx, keys, entries)
		if written += some; err != nil {
			break
		}
	}
	if written > 0 {
		s.mu.Lock()
		for i := range written {
			s.valueBytes -= len(queued[i].value)
		}
		s.queue = append([]entry(nil), s.queue[written:]...) // The copy frees the memory of a flood.
		s.mu.Unlock()
	}
	return err
}

// write returns how many of the first entries were written.
func (s *Store) write(ctx context.Context, keys *keyMasks, entries []entry) (written int, err error) {
	var key secret
	records := make([]kafka.Record, len(entries))
	for i, e := range entries {
		if keys.mustHash(ctx, &e) {
			if key == (secret{}) {
				if key, err = s.secretForWriting(ctx); err != nil {
					return 0, err
				}
			}
			e.Key, e.KeyMasked, e.KeyHash = "", true, key.hash(e.topic, e.Key)
		}
		records[i] = e.record()
	}
	spec := TopicSpec(keys.settings)
	var toCreate *kafka.TopicSpec
	if keys.settings.Kafka.CreateTopics {
		toCreate = &spec
	}
	for i, receipt := range s.options.Kafka.ProduceOrCreate(ctx, spec.Name, toCreate, kafka.Murmur2, records, nil) {
		if receipt.Outcome != kafka.Written {
			return i, receipt.Err
		}
	}
	return len(records), nil
}
