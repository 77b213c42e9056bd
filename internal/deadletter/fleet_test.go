package deadletter

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

const orderSchema = `{"type":"object","required":["id","total"],"additionalProperties":false,
	"properties":{"id":{"type":"string"},"total":{"type":"number"},"note":{"type":"string"}}}`

// Fleet is the Kafka, registry and topic that some replicas share. The tests
// that replay use it from outside this package, because they import ingest.
type Fleet struct {
	Settings *config.Config
	Topic    string

	t       testing.TB
	admin   *kadm.Client
	dlq     string
	counted []string // a line for each errant record, worded as in a report
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func NewFleet(t testing.TB, dlqPartitions int32) *Fleet {
	b := backendtest.New(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, orderSchema)
	settings := b.Config("topics: [{name: TOPIC, on_invalid: dead_letter}]")
	f := &Fleet{t: t, Settings: &settings, Topic: b.Topic, dlq: b.Topic + ".dlq"}
	b.CreateTopic(f.Topic, 3, nil)
	b.CreateTopic(f.dlq, dlqPartitions, nil)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Brokers...))
	check(t, err)
	t.Cleanup(client.Close)
	f.admin = kadm.NewClient(client)
	return f
}

// Replica returns a store that has caught up.
func (f *Fleet) Replica() *Store {
	client, err := kafka.New(kafka.Config{Brokers: f.Settings.Kafka.Brokers})
	check(f.t, err)
	f.t.Cleanup(client.Close)
	logger := slog.New(slog.DiscardHandler)
	schemas, err := registry.New(registry.Config{URL: f.Settings.Registry.URL, Refresh: f.Settings.Registry.Refresh, Logger: logger})
	check(f.t, err)
	f.t.Cleanup(schemas.Close)
	store := state.New(state.Config{
		Kafka: client, Topic: state.TopicSpec(f.Settings.Kafka.StateTopic(), 0), Create: true, Timeout: f.Settings.Kafka.DeliveryTimeout, Logger: logger,
	})
	s := New(Options{Config: config.NewLive(*f.Settings), Kafka: client, Registry: schemas, State: store, CountErrant: f.countErrant, Logger: logger})
	var running sync.WaitGroup
	running.Go(func() { store.Run(f.t.Context()) })
	running.Go(func() { s.Run(f.t.Context()) })
	f.t.Cleanup(running.Wait)
	check(f.t, store.CaughtUp(f.t.Context()))
	return s
}

func (f *Fleet) countErrant(series stats.Series, violations []validate.Violation) {
	f.counted = append(f.counted, fmt.Sprintf("%s by %s: %s", series.Outcome, series.Producer, violations[0].WithoutValues().Message))
}

// Fill writes dead letters that have "amount" in place of "total", from two producers in turn.
func (f *Fleet) Fill(s *Store, count int) {
	const together = 500
	violations := []validate.Violation{
		{Stage: validate.StageSchema, Path: "/total", Code: validate.CodeRequired, Message: "total is required"},
		{Stage: validate.StageSchema, Path: "/amount", Code: validate.CodeUnknownField, Message: "amount is not in the schema"},
	}
	for n := 0; n < count; {
		letter := reject.DeadLetter{
			Topic: f.Topic, Producer: fmt.Sprint("p", n/together%2), Time: time.Now(), Violations: violations,
			ContentType: string(contract.JSON), KeyContentType: string(contract.Text),
		}
		var records []kafka.Record
		for ; n < count && len(records) < together; n++ {
			records = append(records, NewRecord(letter, fmt.Append(nil, n), fmt.Appendf(nil, `{"id":"%d","amount":12.50,"note":"%0150d"}`, n, n), nil))
		}
		for _, receipt := range Write(f.t.Context(), s.options.Kafka, f.Settings, &f.Settings.Topics[0], f.Topic, records) {
			check(f.t, receipt.Problem)
		}
	}
}

func (s *Store) ResolutionCount() int { return len(s.resolutions.snapshot()) }

func (s *Store) ForgetResolutions() { s.resolutions.Reset() }

func (f *Fleet) Discard(s *Store, limit int) {
	_, err := s.Discard(f.t.Context(), f.Settings, Request{Scope: access.Everything(), Topic: f.Topic, Filter: &Filter{}, Limit: limit})
	check(f.t, err)
}

// DiscardSingly stores what discarding the oldest letters, one request for each, would store.
func (f *Fleet) DiscardSingly(s *Store, count int) {
	var entries []state.Entry
	for letter, err := range s.Letters(f.t.Context(), f.Settings, f.Topic, Filter{}) {
		if check(f.t, err); len(entries) == count {
			break
		}
		entries = append(entries, newEntry(resolutionPrefix+"/"+letter.ID, &resolution{
			DLQ: f.dlq, Partition: letter.at.partition, Generation: "first", Offsets: runs{{letter.at.offset, letter.at.offset}},
			Last: letter.ID, State: Discarded, Time: time.Now(),
		}))
	}
	for some := range slices.Chunk(entries, 1000) {
		check(f.t, s.options.State.Put(f.t.Context(), some...))
	}
}

func (f *Fleet) WantOpen(s *Store, want int64) {
	f.t.Helper()
	testenv.Eventually(f.t, "the count is finished", func() bool {
		count, err := s.CountOpen(f.t.Context(), f.Settings, access.Everything(), f.Topic)
		if check(f.t, err); count.Open > want || !count.Counting && count.Open != want {
			f.t.Fatalf("the count is %+v, want %d", count, want)
		}
		return !count.Counting
	})
}
