package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"schemagate/internal/kafka"
)

const (
	fetchBytes = 4 << 20
	// fetchWait adds no delay, because a waiting fetch returns as soon as there is a record.
	fetchWait  = 500 * time.Millisecond
	retryPause = 200 * time.Millisecond
)

// formatHeaders mark each entry with the version of its key's and value's layout.
var formatHeaders = []kafka.Header{{Key: "gateway.format", Value: []byte("1")}}

// Run follows the topic until ctx ends. Through an outage the views keep
// what they have.
func (s *Store) Run(ctx context.Context) {
	reader := reader{Store: s, position: unplaced}
	for ctx.Err() == nil {
		if err := reader.step(ctx); err != nil && ctx.Err() == nil {
			reader.interrupted = true
			s.noteFailure(err)
			kafka.Pause(ctx, retryPause)
		}
	}
}

const unplaced = -1

type reader struct {
	*Store
	position int64
	target   int64 // the topic's end when reading began
	sawNewer bool

	// latest is the last record read. checkpoint is the one that was latest at the last
	// check.
	latest, checkpoint fingerprint
	checked            time.Time
	interrupted        bool // whether a read has failed since that check
}

func (r *reader) step(ctx context.Context) error {
	if r.position == unplaced {
		return r.startOver(ctx)
	}
	page, err := r.config.Kafka.FetchUncommitted(ctx, r.config.Topic.Name, 0, r.position, fetchBytes, fetchWait)
	if err == nil {
		err = r.checkSameTopic(ctx)
	}
	switch {
	case errors.Is(err, kafka.ErrOffsetOutOfRange), errors.Is(err, kafka.ErrUnknownTopic), errors.Is(err, errReplaced):
		// The topic was deleted, or this replica fell behind its start.
		r.position = unplaced
		return err
	case err != nil:
		return err
	}
	for _, record := range page.Records {
		r.apply(record)
	}
	if len(page.Records) > 0 {
		r.latest = fingerprintOf(page.Records[len(page.Records)-1])
		r.checkpoint = cmp.Or(r.checkpoint, r.latest)
	}
	if r.position = page.Next; r.position >= page.End {
		r.noteCurrent()
	}
	r.advance(r.position, r.position >= r.target)
	return nil
}

// startOver prepares to read the topic from its start. It empties the views only after it
// has found the topic, so that they keep their data through an outage.
func (r *reader) startOver(ctx context.Context) error {
	if r.config.Create {
		if err := r.config.Kafka.EnsureTopic(ctx, r.config.Topic); err != nil {
			return fmt.Errorf("it could not be found or created: %w", err)
		}
	}
	spans, err := r.config.Kafka.Spans(ctx, r.config.Topic.Name)
	if errors.Is(err, kafka.ErrUnknownTopic) && !r.config.Create {
		return errors.New("it does not exist, and kafka.create_topics is off: create it with " + settingsOf(r.config.Topic))
	} else if err != nil {
		return err
	}
	r.warnOfSettings(ctx, len(spans))
	r.position, r.target = spans[0].First, spans[0].HighWatermark
	r.latest, r.checkpoint, r.checked, r.interrupted = fingerprint{}, fingerprint{}, time.Now(), false
	r.advance(r.position, false)
	for _, view := range r.views {
		view.Reset()
	}
	if r.position >= r.target {
		r.noteCurrent()
	}
	r.advance(r.position, r.position >= r.target)
	return nil
}

// apply skips records in a format that this release does not know, so that it can run beside
// a later release during an upgrade.
func (r *reader) apply(record kafka.Stored) {
	known := slices.ContainsFunc(record.Headers, func(h kafka.Header) bool {
		return h.Key == formatHeaders[0].Key && string(h.Value) == string(formatHeaders[0].Value)
	})
	if !known {
		if !r.sawNewer {
			r.config.Logger.Warn("one of the gateway's own topics has records of a format that this release does not know; it ignores them",
				"topic", r.config.Topic.Name, "offset", record.Offset)
		}
		r.sawNewer = true
		return
	}
	key := string(record.Key)
	prefix, _, _ := strings.Cut(key, "/")
	if view := r.views[prefix]; view != nil {
		view.Apply(Entry{Key: key, Value: record.Value, Offset: record.Offset})
	}
}

// noteFailure remembers why a read failed. It logs only the first of several failures in a
// row.
func (s *Store) noteFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.config.Logger.Warn("one of the gateway's own topics cannot be read", "topic", s.config.Topic.Name, "cause", err)
	}
	s.failure = err
}
