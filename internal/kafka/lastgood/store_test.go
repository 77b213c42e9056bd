package lastgood

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

type replica struct {
	*Store
	t        *testing.T
	warnings atomic.Int64
}

func (r *replica) Write(line []byte) (int, error) {
	r.warnings.Add(1)
	return len(line), nil
}

func startCluster(t *testing.T) *kfake.Cluster {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

func startReplica(t *testing.T, cluster *kfake.Cluster) *replica {
	t.Helper()
	kafka, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs()})
	if err != nil {
		t.Fatal(err)
	}
	r := &replica{t: t}
	r.Store = New(Options{Config: config.NewLive(config.Default()), Kafka: kafka, Logger: slog.New(slog.NewTextHandler(r, nil))})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
		kafka.Close()
	})
	testenv.Eventually(t, "it has read the topic", func() bool { return r.log.Ready() == nil })
	return r
}

func fact(name, value string, age time.Duration) registry.Fact {
	return registry.Fact{Name: name, Value: []byte(value), Asked: time.Now().Add(-age)}
}

// keep returns how many records the topic has once the facts are dealt with.
func (r *replica) keep(facts ...registry.Fact) int64 {
	r.t.Helper()
	for _, fact := range facts {
		r.Save(fact)
	}
	testenv.Eventually(r.t, "nothing is pending", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.pending) == 0
	})
	spans, err := r.options.Kafka.Spans(r.t.Context(), r.topic.Name)
	if err != nil {
		r.t.Fatal(err)
	}
	return spans[0].End
}

func (r *replica) want(name, value string) {
	r.t.Helper()
	if got := string(r.Load(name)); got != value {
		r.t.Errorf("%s is %.50q, want %.50q", name, got, value)
	}
}

func randomText(length int) string {
	text := make([]byte, length)
	_, _ = rand.Read(text) // It never fails.
	return string(text)
}

func TestOnlyChangesAreWritten(t *testing.T) {
	cluster := startCluster(t)
	a, b := startReplica(t, cluster), startReplica(t, cluster)
	a.keep(fact("x", "1", 0), fact("y", "1", 0))
	if written := b.keep(fact("x", "1", 0), fact("y", "1", 0), registry.Fact{Name: "never stored", Asked: time.Now()}); written != 2 {
		t.Errorf("the topic has %d records, want 2", written)
	}
	b.keep(fact("x", "2", 0), registry.Fact{Name: "y", Asked: time.Now()})
	late := startReplica(t, cluster)
	late.want("x", "2")
	if names := fmt.Sprint(late.Names("")); names != "[x]" {
		t.Errorf("the names are %s", names)
	}
}

func TestTheLaterWordStands(t *testing.T) {
	cluster := startCluster(t)
	a, lagging := startReplica(t, cluster), startReplica(t, cluster)
	a.keep(fact("x", "new", 0), fact("y", "from a wrong clock", -time.Hour))
	lagging.keep(fact("x", "old", time.Minute), fact("y", "right", 0))
	lagging.want("x", "new")
	lagging.want("y", "right")

	// This is a write that was already on its way.
	if err := lagging.log.Put(t.Context(), entryOf(lagging.scope+"x", encode(fact("x", "old", time.Minute)))); err != nil {
		t.Fatal(err)
	}
	lagging.keep()
	startReplica(t, cluster).want("x", "new")
}

func TestOnlyARealTopicsKeySubjectIsKeptAsAbsent(t *testing.T) {
	r := startReplica(t, startCluster(t))
	r.keep(fact("orders-value", "a schema", time.Second))
	var absences []registry.Fact
	for _, subject := range []string{"orders-key", "orders-value", "made-up-key"} {
		absences = append(absences, registry.Fact{Name: subject, Value: []byte("no"), Asked: time.Now(), AbsentSubject: subject})
	}
	r.keep(absences...)
	if names := fmt.Sprint(r.Names("")); names != "[orders-key]" {
		t.Errorf("the names are %s", names)
	}
}

func TestWhatDoesNotFitTakesItsStaleRecordWithIt(t *testing.T) {
	r := startReplica(t, startCluster(t))
	compressible := strings.Repeat("a field, ", maxRecordBytes/4)
	r.keep(fact("large", compressible, 0), fact("too large", "small", time.Second))
	r.keep(fact("too large", randomText(maxRecordBytes), 0))
	r.want("large", compressible)
	r.want("too large", "")
	if r.warnings.Load() != 1 {
		t.Errorf("got %d warnings, want one", r.warnings.Load())
	}
}

func TestAFullTopicGivesUpOnlyOldRecords(t *testing.T) {
	r := startReplica(t, startCluster(t))
	r.keep(fact("old", "1", 2*evictionAge))
	r.mu.Lock()
	for i := range maxRecords - 1 {
		r.stored[fmt.Sprint("filler", i)] = &record{Asked: time.Now()}
	}
	r.mu.Unlock()
	r.keep(fact("a", "1", 0))
	r.keep(fact("a", "2", 0), fact("b", "1", 0))
	r.want("old", "")
	r.want("a", "2")
	r.want("b", "")
}

func TestRecordsThatCannotBeReadAreNotServed(t *testing.T) {
	r := startReplica(t, startCluster(t))
	whole := string(encode(fact("", "1", 0)))
	for name, value := range map[string]string{
		"later format": strings.Replace(whole, `"format":1`, `"format":2`, 1),
		"damaged":      strings.Replace(whole, `"zstd":"`, `"zstd":"AAAA`, 1),
		"not JSON":     "?",
	} {
		if err := r.log.Put(t.Context(), entryOf(r.scope+name, []byte(value))); err != nil {
			t.Fatal(err)
		}
		r.want(name, "")
	}
}

func TestDeniedWritesAreReportedOnce(t *testing.T) {
	cluster := startCluster(t)
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic:      request.(*kmsg.ProduceRequest).Topics[0].Topic,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}},
		}}
		return response, nil, true
	})
	r := startReplica(t, cluster)
	r.keep(fact("x", "1", 0))
	r.keep(fact("y", "1", 0))
	if r.warnings.Load() != 1 {
		t.Errorf("got %d warnings, want one", r.warnings.Load())
	}
}

func TestManyFactsAreWrittenTogether(t *testing.T) {
	cluster := startCluster(t)
	var requests atomic.Int64
	cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	facts := make([]registry.Fact, 3000)
	for i := range facts {
		facts[i] = fact(fmt.Sprint("subject", i, "/latest"), fmt.Sprint(i), 0)
	}
	if written := startReplica(t, cluster).keep(facts...); written != 3000 || requests.Load() > 100 {
		t.Errorf("%d records were written in %d requests", written, requests.Load())
	}
	if names := fmt.Sprint(startReplica(t, cluster).Names("subject20/")); names != "[subject20/latest]" {
		t.Errorf("the names are %s", names)
	}
}
