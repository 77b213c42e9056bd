package report

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
)

func startStats(t *testing.T) *stats.Stats {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	kafka, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs()})
	if err != nil {
		t.Fatal(err)
	}
	counts := stats.New(stats.Config{
		Kafka: kafka, Topic: stats.TopicSpec("_test.stats", 0), Create: true, Window: time.Minute, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler),
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { counts.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
		kafka.Close()
	})
	return counts
}

func TestRatesHaveEveryMinuteOfEachTopic(t *testing.T) {
	reporter := Reporter{Stats: startStats(t)}
	for outcome, records := range map[stats.Outcome]int{
		stats.Accepted: 7, stats.Rejected: 2, stats.Dropped: 1, stats.Errant: 10, stats.TrialInvalid: 100, stats.ShadowFailed: 1000,
	} {
		reporter.Stats.Add(stats.Series{Topic: "orders", Outcome: outcome}, records)
	}
	reporter.Stats.Add(stats.Series{Topic: "views", Outcome: stats.Accepted}, 1)
	reporter.Stats.Add(stats.Series{Topic: "on-another-page", Outcome: stats.Accepted}, 1)
	if err := reporter.Stats.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	for since, minutes := range map[time.Time]int{{}: 61, time.Now().Add(-stats.HoursKept): 24*60 + 1} {
		rates, err := reporter.Rates(t.Context(), &config.Config{}, access.Everything(), since, []string{"orders", "views", "quiet"})
		var sum Period
		for _, period := range rates["orders"] {
			sum.Accepted, sum.Invalid = sum.Accepted+period.Accepted, sum.Invalid+period.Invalid
		}
		if err != nil || len(rates) != 2 || len(rates["orders"]) != minutes || sum != (Period{Accepted: 7, Invalid: 3}) {
			t.Errorf("since %v: %d topics, %d minutes, in all %+v, error %v", since, len(rates), len(rates["orders"]), sum, err)
		}
	}
}

func TestWouldRefuseNamesTheWorstProducersAndCountsAll(t *testing.T) {
	reporter := Reporter{Stats: startStats(t)}
	for n := 1; n <= 23; n++ {
		reporter.Stats.Add(stats.Series{Topic: "orders", Producer: fmt.Sprint("p", n), Outcome: stats.Observed}, n)
	}
	reporter.Stats.Add(stats.Series{Topic: "orders", Producer: "p23", Outcome: stats.Accepted}, 7)
	reporter.Stats.Add(stats.Series{Topic: "orders", Producer: "reader", Outcome: stats.Errant}, 100)
	reporter.Stats.Add(stats.Series{Topic: "views", Producer: "p1", Outcome: stats.Observed}, 100)
	if err := reporter.Stats.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	found, err := reporter.WouldRefuse(t.Context(), &config.Config{}, access.Everything())("orders")
	if err != nil {
		t.Fatal(err)
	}
	worst := found.Producers[0]
	if got, want := fmt.Sprint(found.Invalid, found.Sent, len(found.Producers), found.MoreProducers, " ", worst.Name, " ", worst.Sent), "276 283 20 3 p23 30"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
