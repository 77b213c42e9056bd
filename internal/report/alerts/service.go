// Package alerts tells teams of trouble: by alerts as it begins and ends, and
// by digests on a schedule. Nothing in it runs on a request's path.
//
// One replica is the sender, for a term (service.go). In each round (round.go)
// it judges the fleet's counts (rate.go, watch.go), the halts (halts.go), what
// its survey has found (survey.go) and the digests that are due (digest.go),
// and stores a notice for each change in the state topic (records.go). A
// courier for each destination (courier.go) sends the stored notices and stores
// receipts. So the next sender carries on from the state topic alone.
package alerts

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/halt"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/internal/rollout"
	"schemagate/registry"
)

// Options are what a Service works with.
type Options struct {
	Config      *config.Live
	Kafka       *kafka.Client
	Registry    *registry.Cache
	State       *state.Store
	Stats       *stats.Stats
	Halts       *halt.Board
	Pipeline    *ingest.Pipeline
	Rollout     *rollout.Manager
	DeadLetters *replay.Service
	Logger      *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	options Options
	records
}

// New registers the service's views, so it must come before the store runs.
func New(options Options) *Service {
	s := &Service{options: options}
	s.register(options.State)
	return s
}

// Firing lists the fleet's alerts that have not resolved, newest first, with
// their figures as of when they fired. It reads only memory, on any replica.
func (s *Service) Firing() []Alert {
	var alerts []Alert
	for _, n := range s.notices.all() {
		if n.firing() {
			alert := n.Firing.Alert
			alert.Groups = slices.Clone(alert.Groups)
			alerts = append(alerts, alert)
		}
	}
	slices.SortFunc(alerts, func(a, b Alert) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	return alerts
}

// Run stands for sender until ctx ends.
func (s *Service) Run(ctx context.Context) {
	settings := s.options.Config.Now()
	s.options.Kafka.Lead(ctx, kafka.Election{
		Group: settings.Kafka.SenderGroup(), Topic: settings.Kafka.StateTopic(), SessionTimeout: settings.Alerts.SessionTimeout,
	}, s.serve)
}

// serve is one term as the sender.
func (s *Service) serve(term context.Context) {
	// The last sender's receipts must be seen before anything is sent.
	for s.options.State.Sync(term) != nil {
		if !kafka.Pause(term, time.Second) {
			return
		}
	}
	s.options.Logger.Info("this replica now sends the alerts")
	defer s.options.Logger.Info("this replica no longer sends the alerts")

	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		for term.Err() == nil {
			s.runCouriers(term)
		}
	})
	work.Go(func() { _ = ensureAlertsTopic(term, s.options) }) // so that consumers can subscribe; the first alert tries again
	survey := &survey{Service: s}
	work.Go(func() { survey.run(term) })
	(&judge{Service: s, survey: survey}).run(term)
}

// link returns the address of a console page, or "" if the console's is not known.
func (s *Service) link(section, name string) string {
	base := s.options.Config.Now().Alerts.ConsoleURL
	if base == "" {
		return ""
	}
	return strings.TrimRight(base, "/") + "/console/" + section + "/" + url.PathEscape(name)
}
