package discard

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
)

func start(t *testing.T, options ...kgo.Opt) (*Broker, *kgo.Client) {
	t.Helper()
	broker, err := Start("127.0.0.1:0", func(topic string) bool { return topic == "load" })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	// Later versions name a topic by id, and so all that they carry is kept.
	versions := kgo.MaxVersions(kversion.V3_0_0())
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(broker.Addr()), versions, kgo.ProducerBatchCompression(kgo.NoCompression())}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	if _, err := kadm.NewClient(client).CreateTopics(t.Context(), 1, 1, nil, "load", "state"); err != nil {
		t.Fatal(err)
	}
	return broker, client
}

func TestOneRequestMayBePartlyKept(t *testing.T) {
	broker, client := start(t, kgo.ManualFlushing(), kgo.ConsumeTopics("state"))
	var last *kgo.Record
	for range 2 { // by the second time, both topics are known and share a request
		for _, topic := range []string{"state", "load", "load"} {
			last = &kgo.Record{Topic: topic, Value: []byte("v")}
			client.Produce(t.Context(), last, func(_ *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
			})
		}
		if err := client.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	counts := httptest.NewRecorder()
	broker.ServeHTTP(counts, httptest.NewRequest(http.MethodGet, "/", nil))
	if got := strings.TrimSpace(counts.Body.String()); got != `{"load":{"0":4}}` || last.Offset != 3 {
		t.Errorf("the counts are %s, and the last offset %d", got, last.Offset)
	}
	for kept := 0; kept < 2; {
		fetches := client.PollFetches(t.Context())
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		kept += fetches.NumRecords()
	}
}

func TestEasierTermsAreRefused(t *testing.T) {
	for want, options := range map[error][]kgo.Opt{
		kerr.InvalidRequiredAcks:        {kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()},
		kerr.UnsupportedCompressionType: {kgo.ProducerBatchCompression(kgo.SnappyCompression())},
	} {
		_, client := start(t, options...)
		if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "load", Value: make([]byte, 1000)}).FirstErr(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
