package kafka

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/testenv"
)

func TestARecordIsOversizedExactlyWhenKafkaRefusesIt(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	topic, noise := cluster.topic(1, "max.message.bytes=2000"), make([]byte, 3000)
	_, _ = rand.Read(noise)
	for name := range codecs {
		client, refused := cluster.client(Config{Compression: name}), 0
		candidates := values(strings.Repeat("x", 20_000), string(noise))
		for size := 1925; size < 1935; size++ {
			candidates = append(candidates, Record{Value: noise[:size]})
		}
		for _, record := range candidates {
			found := client.FindOversized(t.Context(), topic, []Record{{}, record})
			written := produceLater(t, client, topic, []Record{record})()[0].Outcome == Written
			if written != (found == nil) || found != nil && (found.Index != 1 || found.Limit != 2000 || found.Bytes <= 2000) {
				t.Errorf("%s: for %d bytes, written is %v and the check found %+v", name, len(record.Value), written, found)
			}
			if !written {
				refused++
			}
		}
		if want := map[bool]int{true: 6, false: 5}[name == "none"]; refused != want {
			t.Errorf("%s: %d records were refused, want %d", name, refused, want)
		}
	}
}

func TestAChangedSizeLimitIsSoonKnown(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	topic, client, large := cluster.topic(1, "max.message.bytes=2000"), cluster.client(Config{}), values(strings.Repeat("x", 3000))
	setLimit := func(bytes string) {
		altered := must(cluster.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}}, topic))
		check(t, altered[0].Err)
	}
	// Without this, the cached limit could simply expire before the test gives up.
	keepCached := func() {
		if cached, ok := client.limits.byTopic.Load(topic); ok {
			limit := cached.(sizeLimit)
			limit.expires = limit.expires.Add(deniedLimitLifetime)
			client.limits.byTopic.CompareAndSwap(topic, cached, limit)
		}
	}
	oversized := func() bool { keepCached(); return client.FindOversized(t.Context(), topic, large) != nil }
	testenv.Eventually(t, "the record is oversized", oversized)
	setLimit("4000")
	testenv.Eventually(t, "the raised limit lets it pass", func() bool { return !oversized() })
	setLimit("2500")
	testenv.Eventually(t, "Kafka's refusal shows the lowered limit", func() bool {
		produceLater(t, client, topic, large)()
		return oversized()
	})
}

func TestASizeLimitThatIsDeniedIsAskedForOnce(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t)
	topic, client := cluster.topic(1, "max.message.bytes=2000"), cluster.client(Config{})
	denial := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	large := values(strings.Repeat("x", 3000))
	for range 3 {
		if found := client.FindOversized(t.Context(), topic, large); found != nil {
			t.Errorf("found %+v", found)
		}
		wantOutcomes(t, produceLater(t, client, topic, large)(), NotWritten)
	}
	check(t, denial.Wait(t.Context(), 1))
	if denial.Hits() != 1 {
		t.Errorf("asked %d times", denial.Hits())
	}
}
