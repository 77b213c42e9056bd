package alerts

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/quartz"
	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/config"
	"schemagate/internal/halt"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// sender is a Service on a Kafka of its own. The test runs each evaluation itself,
// so it can skip hours. Times are given as offsets from start, which is a midnight.
type sender struct {
	*evaluator
	t       *testing.T
	mock    *quartz.Mock
	start   time.Time
	cluster *kfake.Cluster
	url     string

	mu       sync.Mutex
	received []received
	answer   http.HandlerFunc // nil accepts everything
}

// received has the fields of both an alert and a digest.
type received struct {
	path string
	Alert
	Since, Until      time.Time
	Accepted, Invalid int
}

// skippingClock keeps the stats' ticker off the mock, which cannot skip a tick.
type skippingClock struct{ *quartz.Mock }

func (skippingClock) TickerFunc(ctx context.Context, every time.Duration, tick func() error, _ ...string) quartz.Waiter {
	return quartz.NewReal().TickerFunc(ctx, every, tick)
}

// startSender takes YAML in which HOOKS stands for the webhooks' server. The window is one minute.
func startSender(t *testing.T, settings string) *sender {
	t.Helper()
	t.Parallel()
	// A config is dated by the real clock, so the mock starts later.
	s := &sender{t: t, mock: quartz.NewMock(t).WithLogger(quartz.NoOpLogger), start: time.Now().UTC().Truncate(24 * time.Hour).Add(48 * time.Hour)}
	s.setClock(0)
	hooks := httptest.NewServer(http.HandlerFunc(s.receive))
	t.Cleanup(hooks.Close)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	s.check(err)
	t.Cleanup(cluster.Close)
	s.cluster, s.url = cluster, hooks.URL
	client, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs()})
	s.check(err)
	t.Cleanup(client.Close)

	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	store := state.New(state.Config{Kafka: client, Topic: state.TopicSpec("_test.state", 0), Create: true, Timeout: time.Minute, Logger: logger})
	counts := stats.New(stats.Config{
		Kafka: client, Topic: stats.TopicSpec("_test.stats", 0), Create: true, Window: time.Minute, Timeout: time.Minute, Clock: skippingClock{s.mock}, Logger: logger,
	})
	s.takeOver(New(Options{Config: config.NewLive(s.parse(settings)), Kafka: client, State: store, Stats: counts, Halts: halt.New(store, logger), Logger: logger}))
	s.background(store.Run)
	s.background(counts.Run)
	return s
}

// takeOver starts a term that knows only what is stored.
func (s *sender) takeOver(service *Service) {
	s.evaluator = &evaluator{Service: service, poller: &poller{Service: service}, healthySince: s.mock.Now()}
}

func (s *sender) background(run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func (s *sender) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *sender) parse(settings string) config.Config {
	s.t.Helper()
	base := config.Default()
	base.Kafka.Brokers, base.Registry.URL, base.Auth.Disabled = s.cluster.ListenAddrs(), s.url, true
	parsed, err := config.Parse("test config", []byte(strings.ReplaceAll(settings, "HOOKS", s.url)), base)
	s.check(err)
	return parsed
}

func (s *sender) setClock(at time.Duration) { s.mock.Set(s.start.Add(at)).MustWait(s.t.Context()) }

// count adds records to the topic orders. Those that are not valid have a violation at /sku.
func (s *sender) count(at time.Duration, producer string, outcome stats.Outcome, records int) {
	s.setClock(at)
	series := stats.Series{Topic: "orders", Producer: producer, Outcome: outcome}
	if outcome == stats.Accepted {
		s.options.Stats.Add(series, records)
		return
	}
	for range records {
		s.options.Stats.AddInvalid(series, []validate.Violation{{Path: "/sku", Code: validate.CodeType}})
	}
}

func (s *sender) receive(w http.ResponseWriter, r *http.Request) {
	got := received{path: r.URL.Path}
	if err := json.NewDecoder(r.Body).Decode(&got); err != nil {
		s.t.Error(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = append(s.received, got)
	if s.answer != nil {
		s.answer(w, r)
	}
}

// wantReceived compares the requests that came since the last call, and returns them, ordered by path.
func (s *sender) wantReceived(want ...string) []received {
	s.t.Helper()
	s.mu.Lock()
	all := s.received
	s.received = nil
	s.mu.Unlock()
	slices.SortStableFunc(all, func(a, b received) int { return strings.Compare(a.path, b.path) })
	var got []string
	for _, r := range all {
		if r.Kind == "digest" {
			got = append(got, fmt.Sprintf("%s digest %v to %v: %d invalid, %d accepted", r.path, r.Since.Sub(s.start), r.Until.Sub(s.start), r.Invalid, r.Accepted))
		} else {
			got = append(got, fmt.Sprintf("%s %s %s %d", r.path, r.Kind, r.State, r.Count))
		}
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("at %v the webhooks got %q, want %q", s.mock.Since(s.start), got, want)
	}
	return all
}

// wantAt evaluates at a time, delivers all that is due, and compares what the webhooks got.
func (s *sender) wantAt(at time.Duration, want ...string) []received {
	s.t.Helper()
	s.setClock(at)
	s.check(s.evaluate(s.t.Context()))
	for _, to := range s.destinations(s.options.Config.Now()) {
		for _, m := range s.queueOf(to) {
			s.send(s.t.Context(), to, m)
		}
	}
	return s.wantReceived(want...)
}
