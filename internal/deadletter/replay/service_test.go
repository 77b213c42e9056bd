package replay

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/dev/devbroker"
	"schemagate/internal/dev/devregistry"
	"schemagate/internal/halt"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/ingest/quota"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/rollout"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

const orderSchema = `{"type":"object","required":["id","total"],"additionalProperties":false,
	"properties":{"id":{"type":"string"},"total":{"type":"number"},"note":{"type":"string"}}}`

var rename = Fix{Patch: []byte(`[{"op":"move","from":"/amount","path":"/total"}]`)}

// fleet is the Kafka, registry and topic that some replicas share.
type fleet struct {
	t            testing.TB
	config       config.Config
	admin        *kadm.Client
	topic, queue string
	counters     []ingest.Counter
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFleet(t testing.TB, queuePartitions int) *fleet {
	f := &fleet{t: t, topic: "t" + strings.ToLower(rand.Text()[:10])}
	f.queue = f.topic + ".dlq"
	schemas, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(schemas.Close)
	_, _, err = schemas.Register(f.topic+"-value", devregistry.Registration{Format: validate.JSONSchema, Text: orderSchema})
	check(t, err)

	base := config.Default()
	base.Kafka.Brokers, base.Kafka.Prefix, base.Registry.URL, base.Auth.Disabled = testenv.ApacheKafka(), "_"+f.topic, schemas.URL(), true
	if base.Kafka.Brokers == nil {
		embedded, err := devbroker.Start(devbroker.Config{Listen: "127.0.0.1:0", Dir: t.TempDir()})
		check(t, err)
		t.Cleanup(embedded.Close)
		base.Kafka.Brokers = []string{embedded.Addr()}
	}
	f.config, err = config.Parse("test", []byte("topics: [{name: "+f.topic+", on_invalid: dead_letter}]"), base)
	check(t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(base.Kafka.Brokers...))
	check(t, err)
	t.Cleanup(client.Close)
	f.admin = kadm.NewClient(client)

	gateway := f.kafka()
	check(t, gateway.EnsureTopic(t.Context(), kafka.TopicSpec{Name: f.topic, Partitions: 3}))
	check(t, gateway.EnsureTopic(t.Context(), kafka.TopicSpec{Name: f.queue, Partitions: queuePartitions}))
	return f
}

func (f *fleet) kafka() *kafka.Client {
	client, err := kafka.New(kafka.Config{Brokers: f.config.Kafka.Brokers})
	check(f.t, err)
	f.t.Cleanup(client.Close)
	return client
}

// replica returns a service that has caught up.
func (f *fleet) replica() *Service {
	client, logger := f.kafka(), slog.New(slog.DiscardHandler)
	schemas, err := registry.New(registry.Config{URL: f.config.Registry.URL, Refresh: f.config.Registry.Refresh, Logger: logger})
	check(f.t, err)
	f.t.Cleanup(schemas.Close)
	store := state.New(state.Config{
		Kafka: client, Topic: state.TopicSpec(f.config.Kafka.StateTopic(), 0), Create: true, Timeout: f.config.Kafka.DeliveryTimeout, Logger: logger,
	})
	live := config.NewLive(f.config)
	finder := contract.NewVersionFinder(schemas, f.config.Registry.Refresh)
	rollouts := rollout.New(rollout.Options{Finder: finder, Config: live, Registry: schemas, State: store, Logger: logger})
	pipeline := ingest.New(ingest.Options{
		Judge: contract.NewJudge(contract.Options{Registry: schemas, Finder: finder, Rollouts: rollouts, KafkaLacks: client.Lacks, Logger: logger}),
		Kafka: client, Halts: halt.New(store, logger), Rollout: rollouts, Counters: f.counters,
		Quotas: quota.New(live), Budget: inflight.New(live), Idempotency: f.config.Idempotency,
	})
	s := New(Options{Config: live, Kafka: client, Registry: schemas, State: store, Pipeline: pipeline, Logger: logger})
	var running sync.WaitGroup
	running.Go(func() { store.Run(f.t.Context()) })
	running.Go(func() { s.Run(f.t.Context()) })
	f.t.Cleanup(running.Wait)
	check(f.t, store.CaughtUp(f.t.Context()))
	return s
}

// fill dead-letters records with a renamed field, from two producers in turn.
func (f *fleet) fill(s *Service, count int) {
	const together = 500
	for n := 0; n < count; {
		request := &ingest.Request{Topic: f.topic, Producer: fmt.Sprint("p", n/together%2)}
		for ; n < count && len(request.Records) < together; n++ {
			request.Records = append(request.Records, contract.Record{
				Key:   contract.Datum{Encoding: contract.Text, Bytes: fmt.Append(nil, n)},
				Value: contract.Datum{Encoding: contract.JSON, Bytes: fmt.Appendf(nil, `{"id":"%d","amount":12.50,"note":"%0150d"}`, n, n)},
			})
		}
		_, err := s.options.Pipeline.Ingest(f.t.Context(), s.options.Config.Now(), request)
		check(f.t, err)
	}
}

func (f *fleet) discard(s *Service, limit int) {
	_, err := s.Discard(f.t.Context(), Request{Scope: access.Everything(), Topic: f.topic, Filter: &Filter{}, Limit: limit})
	check(f.t, err)
}

func (f *fleet) wantOpen(s *Service, want int64) {
	f.t.Helper()
	testenv.Eventually(f.t, "the count is finished", func() bool {
		backlog, err := s.Backlog(f.t.Context(), access.Everything(), f.topic)
		if check(f.t, err); backlog.Open > want || !backlog.Counting && backlog.Open != want {
			f.t.Fatalf("the backlog is %+v, want %d", backlog, want)
		}
		return !backlog.Counting
	})
}

func TestLargeBacklogIsCountedInStepsAndResolvedInBatches(t *testing.T) {
	t.Parallel()
	const count, discarded = 20_000, 1234
	f := newFleet(t, 2)
	s := f.replica()
	f.fill(s, count)
	if backlog, err := s.Backlog(t.Context(), access.Everything(), f.topic); err != nil || !backlog.Counting || backlog.Open == 0 {
		t.Errorf("the first call gave %+v, %v", backlog, err)
	}
	f.wantOpen(s, count)
	f.discard(s, discarded)
	f.wantOpen(s, count-discarded)

	replayed := 0
	for request := (Request{Scope: access.Everything(), Topic: f.topic, Filter: &Filter{}}); ; {
		outcome, err := s.Replay(t.Context(), request, rename)
		check(t, err)
		// Only a machine so busy that the call's time runs out needs a second.
		if replayed, request.Cursor = replayed+outcome.Counts[StatusReplayed], outcome.Cursor; outcome.Cursor == "" {
			break
		}
	}
	if entries := len(s.ledger.snapshot()); replayed != count-discarded || entries > 30 {
		t.Errorf("%d were replayed, and noted in %d entries", replayed, entries)
	}
	f.wantOpen(s, 0)
}

func TestResolvedLettersAreSkippedUnread(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	s := f.replica()
	f.fill(s, 5000)
	f.discard(s, 4999)
	_, sc, err := s.open(t.Context(), f.topic, Filter{}, "")
	check(t, err)
	if letter, err := sc.next(t.Context()); err != nil || letter.at.offset != 4999 || sc.spent != letter.size {
		t.Errorf("the scan passed %d bytes to reach %+v, %v", sc.spent, letter, err)
	}
	var keys []string
	for letter, err := range s.Letters(t.Context(), f.topic, Filter{Producer: "p1"}) {
		check(t, err)
		keys = append(keys, string(letter.Key))
	}
	if fmt.Sprint(keys) != "[4999]" {
		t.Errorf("the open letters are %v", keys)
	}
}

func TestSweepDeletesOnlyStateWhoseLettersAreGone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	s, ctx := f.replica(), t.Context()
	_, err := s.options.Kafka.Produce(ctx, f.topic, kafka.Murmur2, []kafka.Record{{Value: []byte("{}")}})
	check(t, err)
	errant := Errant{Error: "e"}
	errant.Topic, errant.Group = f.topic, "g"
	first, err := s.Report(ctx, errant)
	check(t, err)
	f.fill(s, 29)
	f.discard(s, 10)
	f.discard(s, 10)
	check(t, s.options.State.Put(ctx, newEntry(claimPrefix+"/crashed", claim{}), newEntry(claimPrefix+"/alive", claim{LeaseMillis: 1e9})))

	var doubted map[string]bool
	sweep := func(want string) {
		t.Helper()
		doubted, err = s.sweep(ctx, doubted)
		check(t, err)
		late := f.replica()
		if got := fmt.Sprint(len(late.ledger.snapshot()), len(late.reports.snapshot()), len(late.claims.byKey)); got != want {
			t.Fatalf("resolutions, reports and claims are %s, want %s", got, want)
		}
	}
	sweep("2 1 1")
	sweep("2 1 1")

	var upTo kadm.Offsets
	upTo.AddOffset(f.queue, 0, 15, -1)
	_, err = f.admin.DeleteRecords(ctx, upTo)
	check(t, err)
	sweep("1 0 1")
	f.wantOpen(s, 10)
	if second, err := s.Report(ctx, errant); err != nil || second == first {
		t.Errorf("once its dead letter had gone, the record was reported as %s, %v", second, err)
	}

	_, err = f.admin.DeleteTopic(ctx, f.queue)
	check(t, err)
	testenv.Eventually(t, "the topic is gone", func() bool { _, err := s.options.Kafka.Spans(ctx, f.queue); return err != nil })
	sweep("1 1 1")
	sweep("0 0 1")
}

func TestClaimsTakeTurnsAndACrashedOneRunsOut(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	first, second, ctx := f.replica(), f.replica(), t.Context()
	holding := func(low, high int64) []hold { return []hold{{Topic: f.queue, Offsets: runs{{low, high}}}} }
	check(t, first.options.State.Put(ctx, newEntry(claimPrefix+"/crashed", claim{LeaseMillis: 300, Holds: holding(0, 0)})))
	held, err := first.acquire(ctx, holding(0, 9))
	check(t, err)
	if len(first.claims.expired()) != 1 {
		t.Error("the lease began before the crashed claim had run out")
	}
	_, err = second.acquire(ctx, holding(10, 19))
	check(t, err)

	impatient, giveUp := context.WithCancel(ctx)
	refused := make(chan error)
	go func() { _, err := second.acquire(impatient, holding(9, 9)); refused <- err }()
	testenv.Eventually(t, "the third claim waits", func() bool {
		first.claims.mu.Lock()
		defer first.claims.mu.Unlock()
		return len(first.claims.byKey) == 4
	})
	if giveUp(); <-refused == nil {
		t.Error("two held the same letter")
	}
	check(t, held.release(ctx))
	_, err = second.acquire(ctx, holding(9, 9))
	check(t, err)
}

// The entries are as the first release wrote them. Every later one must read them.
func TestPinnedStateIsRead(t *testing.T) {
	t.Parallel()
	s := newFleet(t, 1).replica()
	check(t, s.options.State.Put(t.Context(),
		state.Entry{Key: "resolved/A", Value: []byte(`{"topic":"q","partition":1,"generation":"g","offsets":[[3,4],[9,9]],"last":"x-1-9","state":"replayed",` +
			`"by":"ana","time":"2026-03-14T09:26:53Z","reason":"r","patch":[],"written_to":"orders","written":"BFIAAAQC"}`)},
		state.Entry{Key: "resolved/B", Value: []byte(`{"topic":"q","partition":1,"generation":"g","offsets":[[10,9007199254740991]],"state":"discarded"}`)},
		state.Entry{Key: "claim/A", Value: []byte(`{"lease_ms":600000,"holds":[{"topic":"q","partition":1,"offsets":[[3,4]]}]}`)},
		state.Entry{Key: "claim/B", Value: []byte(`{"lease_ms":600000,"holds":[{"topic":"q","partition":1,"offsets":[[4,4]]}]}`)},
		state.Entry{Key: "errant/orders/billing/f-0-1", Value: []byte(`{"topic":"q","id":"x-1-2"}`)},
	))
	read := standing{ledger: &s.ledger}
	for g := range s.ledger.witnesses(queuePartition{"q", 1}) {
		read.current = append(read.current, g)
	}
	event := read.history(9)[0]
	wait, _, _ := s.claims.ahead("claim/B")
	got := fmt.Sprintln(read.state(4), read.state(5), read.state(10), event.By, event.Reason, *event.Written, wait > 0, s.reports.get("errant/orders/billing/f-0-1"))
	if want := "replayed open open ana r {orders 2 42} true {q x-1-2}\n"; got != want {
		t.Errorf("read %s, want %s", got, want)
	}
}
