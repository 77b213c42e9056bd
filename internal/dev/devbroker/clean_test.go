package devbroker

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// afterKill starts a broker on the files as they are now.
func afterKill(t *testing.T, dir string) *Broker {
	t.Helper()
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	return start(t, copied)
}

func wantEndOffset(t *testing.T, broker *Broker, topic string, want int64) {
	t.Helper()
	end, _ := must(kadm.NewClient(connect(t, broker.Addr())).ListEndOffsets(t.Context(), topic)).Lookup(topic, 0)
	if end.Offset != want {
		t.Errorf("%s ends at offset %d, want %d", topic, end.Offset, want)
	}
}

func TestAStartCompactsAndKeepsTheEndOffset(t *testing.T) {
	dir := t.TempDir()
	broker := start(t, dir)
	fill(t, broker.Addr())
	write(t, connect(t, broker.Addr()), "orders", "c", "c", "c")
	broker.Close()

	broker = start(t, dir)
	checkFilled(t, broker.Addr(), "c") // The last batch is never compacted.
	broker.Close()

	// This leaves files of the same sizes as at the last clean stop.
	broker = start(t, dir)
	write(t, connect(t, broker.Addr()), "orders", "c", "c")
	broker.clean()
	wantEndOffset(t, afterKill(t, dir), "orders", 8)
}

func TestAKillDuringCompactionLosesNothing(t *testing.T) {
	dir := t.TempDir()
	address, kill := startChild(t, dir)
	fill(t, address)
	kill()
	check(t, backUp(dir))
	check(t, os.Remove(filepath.Join(dir, partitionsFolder, "orders-0", "0.dat")))
	checkFilled(t, start(t, dir).Addr())
}

func TestOffsetsGoOnAfterEveryRecordHasExpired(t *testing.T) {
	dir := t.TempDir()
	broker := start(t, dir)
	client := connect(t, broker.Addr())
	must(kadm.NewClient(client).CreateTopic(t.Context(), 1, -1, map[string]*string{"retention.ms": new("3600000")}, "brief"))
	for range 2 {
		check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "brief", Timestamp: time.Now().AddDate(-1, 0, 0)}).FirstErr())
		broker.clean()
	}
	wantEndOffset(t, afterKill(t, dir), "brief", 2)
	broker.Close()

	broker = start(t, dir)
	write(t, connect(t, broker.Addr()), "brief", "new")
	for _, b := range []*Broker{broker, afterKill(t, dir)} {
		wantEndOffset(t, b, "brief", 3)
		if got := read(t, b.Addr(), "brief"); !slices.Equal(got, []string{"new"}) {
			t.Errorf("the topic has %q", got)
		}
	}
}
