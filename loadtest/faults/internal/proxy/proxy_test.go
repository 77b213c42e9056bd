package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"schemagate/internal/test/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestHTTPDropsAndRefuses(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }))
	defer server.Close()
	p := must(NewHTTP(server.Listener.Addr().String()))
	defer p.Close()
	answers := func() bool {
		response, err := server.Client().Post("http://"+p.Address(), "", nil)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body) == "ok"
	}
	p.DropReplies(true)
	testenv.Eventually(t, "a reply is lost", func() bool { return !answers() })
	p.DropReplies(false)
	if !answers() || p.Dropped() != 1 {
		t.Fatalf("it does not answer again, or counts %d drops", p.Dropped())
	}
	p.Refuse(true)
	if p.Cut() == 0 || answers() {
		t.Error("an open connection outlived the cut")
	}
	if answers() || p.Refused() == 0 {
		t.Error("a new connection was not refused")
	}
}

// newKafka returns the proxies of an embedded cluster, and a count of the records on its topic "t".
func newKafka(t *testing.T) (k *Kafka, stored func() int64) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, "t")))
	t.Cleanup(cluster.Close)
	k = must(NewKafka(cluster.ListenAddrs()))
	t.Cleanup(k.Close)
	direct := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...)))
	t.Cleanup(direct.Close)
	return k, func() int64 { return must(kadm.NewClient(direct).ListEndOffsets(t.Context(), "t"))["t"][0].Offset }
}

// write sends one record through the proxies, and returns a function that hangs up.
func write(t *testing.T, k *Kafka) (hangUp func()) {
	client := must(kgo.NewClient(kgo.SeedBrokers(k.Addresses()...)))
	t.Cleanup(client.Close)
	client.Produce(t.Context(), &kgo.Record{Topic: "t"}, func(_ *kgo.Record, err error) {
		if err == nil {
			t.Error("the client heard an acknowledgement")
		}
	})
	return client.Close
}

func TestClientsLearnOnlyTheProxiesAddresses(t *testing.T) {
	k, _ := newKafka(t)
	client := must(kgo.NewClient(kgo.SeedBrokers(k.Addresses()[0])))
	defer client.Close()
	admin := kadm.NewClient(client)
	coordinator := admin.FindGroupCoordinators(t.Context(), "g")["g"]
	told := append(must(admin.ListBrokers(t.Context())), kadm.BrokerDetail{Host: coordinator.Host, Port: coordinator.Port})
	for _, b := range told {
		if address := net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))); !slices.Contains(k.Addresses(), address) {
			t.Errorf("the client was told %s, and the proxies are %v", address, k.Addresses())
		}
	}
}

func TestALostAckIsOfAStoredBatch(t *testing.T) {
	k, stored := newKafka(t)
	k.Set(Trouble{MuteAcks: true})
	write(t, k)
	testenv.Eventually(t, "an acknowledgement is lost", func() bool { return k.LostAcks.Load() > 0 })
	if got := stored(); got != 1 {
		t.Errorf("the topic has %d records", got)
	}
}

// counter is a Watcher that counts records.
type counter struct{ sent, answered atomic.Int64 }

func (c *counter) Sent(b Batch) { c.sent.Add(int64(len(b.Records))) }

func (c *counter) Answered(b Batch, _ kmsg.ProduceResponseTopicPartition, _ int) {
	c.answered.Add(int64(len(b.Records)))
}

func TestATapSeesTheResendOfAnUnansweredBatch(t *testing.T) {
	k, stored := newKafka(t)
	var (
		tap  Tap
		seen counter
	)
	// Like kafka_proxy, it stops at the last version that names topics.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 12)
	client := must(kgo.NewClient(kgo.SeedBrokers(k.Addresses()...), kgo.MaxVersions(versions),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return tap.Watch(conn, &seen), nil
		})))
	defer client.Close()
	tap.MuteAcks.Store(true)
	client.Produce(t.Context(), &kgo.Record{Topic: "t"}, nil)
	testenv.Eventually(t, "the batch is stored and unanswered", func() bool { return stored() == 1 && tap.Writing.Load() == 1 })
	tap.Cut()
	tap.MuteAcks.Store(false)
	if err := client.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	if seen.sent.Load() != 2 || seen.answered.Load() != 1 || tap.Writing.Load() != 0 {
		t.Errorf("%d sent, %d answered, %d in flight", seen.sent.Load(), seen.answered.Load(), tap.Writing.Load())
	}
}

func TestAHeldWriteOutlivesItsSender(t *testing.T) {
	k, stored := newKafka(t)
	holding, release := context.WithCancel(t.Context())
	defer release()
	k.Set(Trouble{HoldUntil: holding.Done()})
	hangUp := write(t, k)
	testenv.Eventually(t, "the write is held", func() bool { return k.Held.Load() > 0 })
	if hangUp(); stored() != 0 {
		t.Fatal("a held write is on the topic")
	}
	release()
	testenv.Eventually(t, "it is delivered", func() bool { return k.Late.Load() > 0 && stored() == 1 })
}
