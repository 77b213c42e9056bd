// Package stats counts records and their faults for the whole fleet.
//
// Each replica counts in memory, and every few seconds writes its running
// totals for the current bucket of time to the stats topic, under a key of its
// own. Every replica reads them all. A total that is written twice counts once,
// and compaction keeps only the last for each replica and bucket, so neither
// the topic nor the memory grows with traffic.
package stats

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
)

// How long each resolution is kept.
const (
	MinutesKept = 24 * time.Hour
	HoursKept   = 7 * 24 * time.Hour
)

// Config says where counts are kept, and how finely.
type Config struct {
	Kafka *kafka.Client
	Topic kafka.TopicSpec
	// Create lets the topic be created if it is missing.
	Create bool
	// Window is the alerts' window, in whole seconds.
	Window time.Duration
	// Timeout bounds a wait for this replica to catch up.
	Timeout time.Duration
	Logger  *slog.Logger
}

// TopicSpec says how the stats topic must be created.
func TopicSpec(name string, replicationFactor int) kafka.TopicSpec {
	return kafka.TopicSpec{
		Name:              name,
		Partitions:        1,
		ReplicationFactor: replicationFactor,
		Configs: map[string]string{
			"cleanup.policy":    "compact,delete",
			"retention.ms":      strconv.FormatInt((HoursKept + 24*time.Hour).Milliseconds(), 10),
			"segment.ms":        strconv.FormatInt(time.Hour.Milliseconds(), 10),
			"max.message.bytes": strconv.Itoa(8 << 20),
		},
	}
}

// Stats is one replica's counter, and its view of the fleet's counts. It is
// safe for concurrent use.
type Stats struct {
	config   Config
	store    *state.Store
	recorder *recorder
	fleet    *fleet
	flushing chan struct{} // a lock that a caller can stop waiting for
}

// New returns a Stats that counts at once, and writes and reads nothing until Run.
func New(config Config) *Stats {
	s := &Stats{
		config:   config,
		store:    state.New(state.Config{Kafka: config.Kafka, Topic: config.Topic, Create: config.Create, Timeout: config.Timeout, Logger: config.Logger}),
		recorder: &recorder{replica: rand.Text()[:12], bucket: bucketFor(config.Window)},
		fleet:    newFleet(config.Window),
		flushing: make(chan struct{}, 1),
	}
	s.store.Register(keyPrefix, s.fleet)
	return s
}

// bucketFor returns the longest span that divides both a window and a minute.
func bucketFor(window time.Duration) time.Duration {
	a, b := window, time.Minute
	for b > 0 {
		a, b = b, a%b
	}
	return a
}

// FlushInterval is how far another replica's counts may lag, and how much a
// replica that is killed can lose.
func (s *Stats) FlushInterval() time.Duration { return min(2*time.Second, s.config.Window/4) }

// Run writes and reads counts until ctx ends, and then writes what is left.
// Through an outage of Kafka, counts wait in memory.
func (s *Stats) Run(ctx context.Context) {
	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	var reader sync.WaitGroup
	reader.Go(func() { s.store.Run(reading) })
	defer reader.Wait()
	defer stopReading()

	tick := time.NewTicker(s.FlushInterval())
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			_ = s.flush(ctx, false) // the broker logs outages, and the next flush tries again
		case <-ctx.Done():
			if err := s.flush(reading, true); err != nil {
				s.config.Logger.Warn("this replica's last counts are missing from reports", "cause", err)
			}
			return
		}
	}
}

// Sync brings the view up to date with all that this replica has counted, and
// all that others have flushed.
func (s *Stats) Sync(ctx context.Context) error {
	if err := s.flush(ctx, false); err != nil {
		return err
	}
	return s.store.Sync(ctx)
}

// Loaded says whether the view has read the stats topic through, at least once.
func (s *Stats) Loaded() bool { return s.store.Ready() == nil }

func (s *Stats) flush(ctx context.Context, last bool) error {
	select {
	case s.flushing <- struct{}{}:
		defer func() { <-s.flushing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, snapshot := range s.recorder.unflushed(last) {
		entry, err := snapshot.entry()
		if err == nil {
			err = s.store.Put(ctx, entry)
		}
		if err != nil {
			return err
		}
		s.recorder.flushed(snapshot)
	}
	return nil
}
