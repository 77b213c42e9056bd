// Package pipelinetest runs the parts of a replica that judge and write records,
// with no HTTP gateway in front of them. It is for the tests of single packages.
package pipelinetest

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/halt"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/ingest/quota"
	"schemagate/internal/inspect/schemacheck"
	"schemagate/internal/inspect/tail"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/internal/rollout"
	"schemagate/registry"
)

// Replica is a pipeline and the parts that it works with.
type Replica struct {
	Config   *config.Live
	Logger   *slog.Logger
	Kafka    *kafka.Client
	Registry *registry.Cache
	State    *state.Store
	Stats    *stats.Stats
	Halts    *halt.Board
	Budget   *inflight.Budget
	Rollout  *rollout.Manager
	Pipeline *ingest.Pipeline
	// Sampler is the real one, unless a test replaces it.
	rollout.Sampler
}

// Start runs a replica on the config's Kafka and registry until the test ends.
// It returns once the replica has read the state topic.
func Start(t testing.TB, settings config.Config, counters ...stats.Counter) *Replica {
	t.Helper()
	r := &Replica{Config: config.NewLive(settings), Logger: slog.New(slog.DiscardHandler)}
	var err error
	timeout := settings.Kafka.DeliveryTimeout
	if r.Kafka, err = kafka.New(kafka.Config{Brokers: settings.Kafka.Brokers, DeliveryTimeout: timeout}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Kafka.Close)
	r.Registry, err = registry.New(registry.Config{URL: settings.Registry.URL, Refresh: settings.Registry.Refresh, RequestsPerSecond: settings.Registry.RequestsPerSecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Registry.Close)

	r.State = state.New(state.Config{Kafka: r.Kafka, Topic: state.TopicSpec(settings.Kafka.StateTopic(), 0), Create: true, Timeout: timeout, Logger: r.Logger})
	r.Stats = stats.New(stats.Config{
		Kafka: r.Kafka, Topic: stats.TopicSpec(settings.Kafka.StatsTopic(), 0), Create: true, Window: settings.Alerts.Window, Timeout: timeout, Logger: r.Logger,
	})
	r.Halts, r.Budget = halt.New(r.State, r.Logger), inflight.New(r.Config)
	r.Sampler = &schemacheck.Sampler{Registry: r.Registry, Tail: &tail.Reader{Kafka: r.Kafka, Registry: r.Registry}}
	finder := contract.NewVersionFinder(r.Registry, settings.Registry.Refresh)
	r.Rollout = rollout.New(rollout.Options{Config: r.Config, Registry: r.Registry, Finder: finder, State: r.State, Stats: r.Stats, Sampler: r, Logger: r.Logger})
	r.Pipeline = ingest.New(ingest.Options{
		Judge: contract.NewJudge(contract.Options{Registry: r.Registry, Finder: finder, Rollouts: r.Rollout, KafkaLacks: r.Kafka.Lacks, Logger: r.Logger}),
		Kafka: r.Kafka, Halts: r.Halts, Rollout: r.Rollout, Counters: append(counters, r.Stats),
		Quotas: quota.New(r.Config), Budget: r.Budget, Idempotency: settings.Idempotency,
	})

	var running sync.WaitGroup
	for _, run := range []func(context.Context){r.State.Run, r.Stats.Run, r.Rollout.Run} {
		running.Go(func() { run(t.Context()) })
	}
	t.Cleanup(running.Wait)
	if err := r.State.CaughtUp(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

// Request returns a request with one record for each JSON text.
func Request(topic, producer string, values ...string) *ingest.Request {
	request := &ingest.Request{Topic: topic, Producer: producer}
	for _, value := range values {
		request.Records = append(request.Records, contract.Record{Value: contract.Datum{Encoding: contract.JSON, Bytes: []byte(value)}})
	}
	return request
}
