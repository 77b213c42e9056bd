package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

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
