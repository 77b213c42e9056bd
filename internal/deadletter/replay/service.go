// Package replay deals with dead letters: it lists them, replays them through
// the pipeline, discards them, and takes consumers' errant records. Its errors
// are *problem.Error.
//
// A dead letter is never changed or removed. What became of it is a resolution
// in the state topic (ledger.go), which counts only while the dead-letter topic
// is still the one that it was made for (standing.go). A replay or a discard
// reads letters (scan.go) in batches (job.go), takes a lease on each batch
// (lease.go), acts, and stores the resolutions as it gives the lease back.
package replay

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
	"schemagate/registry"
)

// Options are what a Service works with.
type Options struct {
	Config   *config.Live
	Kafka    *kafka.Client
	Registry *registry.Cache
	State    *state.Store
	Pipeline *ingest.Pipeline
	Logger   *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	options Options
	ledger  ledger
	claims  claims
	reports reports

	tallies  sync.Map // a tallyKey to its *tally
	counting chan census
}

// New registers the service's views, so it must come before the store runs.
func New(options Options) *Service {
	const queuedCounts = 256
	s := &Service{options: options, counting: make(chan census, queuedCounts)}
	for prefix, view := range map[string]state.View{resolvedPrefix: &s.ledger, claimPrefix: &s.claims, errantPrefix: &s.reports} {
		view.Reset()
		options.State.Register(prefix, view)
	}
	return s
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { s.finishCounts(ctx) })
	work.Go(func() { s.sweepRegularly(ctx) })
	work.Wait()
}

// source is a topic, and where its dead letters are.
type source struct {
	topic    string
	settings *config.Topic
	queue    string // the dead-letter topic
	shared   bool   // with other topics
}

func (s *Service) source(topic string) (source, error) {
	settings, err := s.options.Config.Now().Topic(topic)
	if err != nil {
		return source{}, err
	}
	found := source{topic: topic, settings: settings, queue: settings.DeadLetterTopicOf(topic)}
	topics := s.options.Config.Now().Topics
	for i := range topics {
		other := &topics[i]
		if other.IsGlob() {
			found.shared = found.shared || other.DeadLetterTopic == found.queue
		} else if other.Name != topic {
			found.shared = found.shared || other.DeadLetterTopicOf(other.Name) == found.queue
		}
	}
	return found, nil
}

// sync makes what any replica has answered so far visible here.
func (s *Service) sync(ctx context.Context) error { return stateProblem(s.options.State.Sync(ctx)) }

func stateProblem(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, state.ErrBehind):
		return problem.NotReady.New("%v", err)
	}
	return problem.KafkaUnavailable.New("%v", err)
}
