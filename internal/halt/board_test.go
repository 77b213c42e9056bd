package halt

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func startBoard(t *testing.T, cluster *kfake.Cluster) *Board {
	t.Helper()
	kafka, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs()})
	must(t, err)
	store := state.New(state.Config{Kafka: kafka, Topic: state.TopicSpec("_test.state", 0), Create: true, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler)})
	board := New(store, slog.New(slog.DiscardHandler))
	var running sync.WaitGroup
	running.Go(func() { store.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		kafka.Close()
	})
	return board
}

func wantStoppedBy(t *testing.T, board *Board, by string) {
	t.Helper()
	halt, err := board.Stopping(t.Context(), "orders", "checkout")
	if must(t, err); halt == nil && by != "" || halt != nil && halt.By != by {
		t.Fatalf("stopped by %+v, want %q", halt, by)
	}
}

// The entries are written as docs/internals/stored-formats.md gives them, and as racing replicas leave them.
func TestFirstStoredCauseCountsAlsoAfterCompaction(t *testing.T) {
	cluster := startCluster(t)
	board := startBoard(t, cluster)
	must(t, board.store.Put(t.Context(),
		state.Entry{Key: "halt/orders/Z", Value: []byte(`{"cause":"manual","by":"first","time":"2026-03-14T09:26:55Z","later_field":1}`)},
		state.Entry{Key: "halt/orders/A", Value: []byte(`{"cause":"manual","by":"second","time":"2026-03-14T09:26:53Z"}`)}))
	wantStoppedBy(t, board, "first")
	cluster.Compact()
	late := startBoard(t, cluster)
	wantStoppedBy(t, late, "first")

	_, err := late.Lift(t.Context(), "orders", "")
	must(t, err)
	wantStoppedBy(t, late, "")
	cluster.Compact()
	wantStoppedBy(t, startBoard(t, cluster), "")

	must(t, late.store.Put(t.Context(), state.Entry{Key: "halt/orders/B", Value: []byte("not JSON")}))
	wantStoppedBy(t, late, "unknown")
}

func TestFloodOfHaltsStoresOne(t *testing.T) {
	board := startBoard(t, startCluster(t))
	var flood sync.WaitGroup
	for range 20 {
		flood.Go(func() {
			if _, _, err := board.Add(t.Context(), "orders", Halt{Cause: Manual}); err != nil {
				t.Error(err)
			}
		})
	}
	if flood.Wait(); board.view.entries.Load() != 1 {
		t.Errorf("%d entries are stored", board.view.entries.Load())
	}
}

func TestCheckAllocatesNothing(t *testing.T) {
	cluster := startCluster(t)
	board := startBoard(t, cluster)
	_, _, err := board.Add(t.Context(), "orders", Halt{Producer: "checkout", Cause: Manual})
	must(t, err)
	topics := []string{"orders", "other"}
	// The average is rounded down, which leaves out the broker's own allocations.
	allocations := testing.AllocsPerRun(100_000, func() {
		for _, topic := range topics {
			_, _ = board.Stopping(t.Context(), topic, "checkout")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
