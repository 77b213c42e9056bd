package devbroker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"
)

const childDirVariable = "DEVBROKER_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		serveAsChild(dir)
		return
	}
	goleak.VerifyTestMain(m)
}

// serveAsChild runs a broker until it is killed or its parent goes.
func serveAsChild(dir string) {
	broker, err := Start(Config{Listen: "127.0.0.1:0", Dir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println(broker.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string) *Broker {
	t.Helper()
	broker, err := Start(Config{Listen: "127.0.0.1:0", Dir: dir})
	check(t, err)
	t.Cleanup(broker.Close)
	return broker
}

func startChild(t *testing.T, dir string) (address string, kill func()) {
	t.Helper()
	child := exec.Command(must(os.Executable()))
	child.Env, child.Stderr = append(os.Environ(), childDirVariable+"="+dir), os.Stderr
	must(child.StdinPipe())
	stdout := must(child.StdoutPipe())
	check(t, child.Start())
	kill = func() { _, _ = child.Process.Kill(), child.Wait() }
	t.Cleanup(kill)
	address, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(address), kill
}

// connect returns a client that sends no metrics. Otherwise Close would try for a
// second to send them to a broker that the test has stopped.
func connect(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options,
		kgo.SeedBrokers(address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.DisableClientMetrics())...))
	t.Cleanup(client.Close)
	return client
}

func write(t *testing.T, client *kgo.Client, topic string, values ...string) {
	t.Helper()
	for _, value := range values {
		record := &kgo.Record{Topic: topic, Key: []byte(value), Value: []byte(value)}
		check(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
}

// read returns the values in a topic's first partition.
func read(t *testing.T, address, topic string) (values []string) {
	t.Helper()
	client := connect(t, address, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}}))
	admin := kadm.NewClient(client)
	first, _ := must(admin.ListStartOffsets(t.Context(), topic)).Lookup(topic, 0)
	end, _ := must(admin.ListEndOffsets(t.Context(), topic)).Lookup(topic, 0)
	for next := first.Offset; next < end.Offset; {
		fetches := client.PollFetches(t.Context())
		check(t, fetches.Err())
		for _, record := range fetches.Records() {
			values, next = append(values, string(record.Value)), record.Offset+1
		}
	}
	return values
}

// fill makes the data that checkFilled expects.
func fill(t *testing.T, address string) {
	t.Helper()
	client := connect(t, address)
	admin := kadm.NewClient(client)
	must(admin.CreateTopic(t.Context(), 3, -1, map[string]*string{"cleanup.policy": new("compact")}, "orders"))
	write(t, client, "orders", "a", "b", "c")
	var offsets kadm.Offsets
	offsets.AddOffset("orders", 0, 2, -1)
	check(t, admin.CommitAllOffsets(t.Context(), "billing", offsets))
}

func checkFilled(t *testing.T, address string, later ...string) {
	t.Helper()
	if got, want := read(t, address, "orders"), append([]string{"a", "b", "c"}, later...); !slices.Equal(got, want) {
		t.Errorf("the topic has %q, want %q", got, want)
	}
	admin := kadm.NewClient(connect(t, address))
	if got := len(must(admin.ListTopics(t.Context()))["orders"].Partitions); got != 3 {
		t.Errorf("the topic has %d partitions, want 3", got)
	}
	configs := must(admin.DescribeTopicConfigs(t.Context(), "orders"))[0].Configs
	if !slices.ContainsFunc(configs, func(c kadm.Config) bool { return c.Key == "cleanup.policy" && c.MaybeValue() == "compact" }) {
		t.Error("the topic is no longer compacted")
	}
	if committed, _ := must(admin.FetchOffsets(t.Context(), "billing")).Lookup("orders", 0); committed.At != 2 {
		t.Errorf("the group is at %d, want 2", committed.At)
	}
}

func TestDataSurvivesKillsAndCleanStops(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "made", "on demand")
	address, kill := startChild(t, dir)
	fill(t, address)
	kill()

	broker := start(t, dir)
	checkFilled(t, broker.Addr())
	write(t, connect(t, broker.Addr()), "orders", "d")
	broker.Close()

	address, kill = startChild(t, dir)
	write(t, connect(t, address), "orders", "e")
	kill()
	if _, err := os.Stat(filepath.Join(dir, "seq_windows.json")); err == nil {
		t.Error("a crash left the sequence numbers of an earlier clean stop")
	}
	checkFilled(t, start(t, dir).Addr(), "d", "e")
}

func TestAKillInMidWriteLosesNothingAcknowledged(t *testing.T) {
	dir := t.TempDir()
	address, kill := startChild(t, dir)
	client := connect(t, address, kgo.ProducerBatchCompression(kgo.NoCompression()))
	must(kadm.NewClient(client).CreateTopic(t.Context(), 1, -1, nil, "orders"))
	// Enough to fill more than one segment.
	const sent, awaited = 4000, 2500
	value := func(i int) string { return fmt.Sprintf("%4096d", i) }
	acknowledged := make(chan error, sent)
	for i := range sent {
		client.Produce(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(value(i))},
			func(_ *kgo.Record, err error) { acknowledged <- err })
	}
	for range awaited {
		check(t, <-acknowledged)
	}
	kill()

	values := read(t, start(t, dir).Addr(), "orders")
	if len(values) < awaited {
		t.Errorf("%d records are left of at least %d acknowledged", len(values), awaited)
	}
	for i, got := range values {
		if got != value(i) {
			t.Fatalf("offset %d holds record %s", i, strings.TrimSpace(got))
		}
	}
}

func TestOpensTheFolderOfTheFirstRelease(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	broker := start(t, dir)
	write(t, connect(t, broker.Addr()), "orders", "d")
	checkFilled(t, broker.Addr(), "d")
}

func TestOldRecordsExpireOnlyWhereATopicAsks(t *testing.T) {
	broker := start(t, t.TempDir())
	client := connect(t, broker.Addr())
	for topic, configs := range map[string]map[string]*string{
		"plain": nil, "compacted": {"cleanup.policy": new("compact")}, "brief": {"retention.ms": new("1000")},
	} {
		must(kadm.NewClient(client).CreateTopic(t.Context(), 1, -1, configs, topic))
		old := &kgo.Record{Topic: topic, Key: []byte("old"), Value: []byte("old"), Timestamp: time.Now().AddDate(-1, 0, 0)}
		check(t, client.ProduceSync(t.Context(), old).FirstErr())
	}
	broker.clean()
	for topic, want := range map[string]int{"plain": 1, "compacted": 1, "brief": 0} {
		if got := len(read(t, broker.Addr(), topic)); got != want {
			t.Errorf("%s has %d records, want %d", topic, got, want)
		}
	}
}

func TestTopicsAreNotCreatedByUse(t *testing.T) {
	client := connect(t, start(t, t.TempDir()).Addr(), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(0))
	err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "typo"}).FirstErr()
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Errorf("got %v, want an unknown topic", err)
	}
}

func TestAdvertisesTheHostItWasGiven(t *testing.T) {
	broker, err := Start(Config{Listen: "localhost:0", Dir: t.TempDir()})
	check(t, err)
	defer broker.Close()
	node := must(kadm.NewClient(connect(t, broker.Addr())).ListBrokers(t.Context()))[0]
	if got := fmt.Sprintf("%s:%d", node.Host, node.Port); got != broker.Addr() || node.Host != "localhost" {
		t.Errorf("advertises %s and reports %s, want localhost for both", got, broker.Addr())
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	address := start(t, t.TempDir()).Addr()
	_, err := Start(Config{Listen: address, Dir: t.TempDir()})
	if !errors.Is(err, syscall.EADDRINUSE) || !strings.Contains(err.Error(), address) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedFolderIsNamedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	meta := filepath.Join(dir, "meta.json")
	check(t, os.WriteFile(meta, []byte("{"), 0o600))
	if _, err := Start(Config{Listen: "127.0.0.1:0", Dir: dir}); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
	if got := string(must(os.ReadFile(meta))); got != "{" {
		t.Errorf("the file now holds %q", got)
	}
}

func TestHTTPOnTheKafkaPortIsTurnedAway(t *testing.T) {
	client := http.Client{Timeout: time.Minute}
	response, err := client.Post("http://"+start(t, t.TempDir()).Addr(), "application/json", strings.NewReader("{}"))
	if err == nil {
		_ = response.Body.Close()
	}
	if failure, ok := errors.AsType[net.Error](err); !ok || failure.Timeout() {
		t.Errorf("got %v, want a closed connection", err)
	}
}
