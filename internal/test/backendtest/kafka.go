package backendtest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/dev/devbroker"
	"schemagate/internal/test/testenv"
)

// UseFakeKafka replaces the backend's Kafka with one fake broker, in which a test
// can inject faults. Such a test never reaches Apache Kafka, so it is not repeated there.
func (b *Backend) UseFakeKafka(options ...kfake.Opt) *kfake.Cluster {
	b.t.Helper()
	testenv.SkipOnApacheKafka(b.t)
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(cluster.Close)
	b.Brokers = cluster.ListenAddrs()
	return cluster
}

// UseStoppableKafka replaces the backend's Kafka with an embedded broker that the
// test can stop, and restart with the same address and data. Like a test that
// calls UseFakeKafka, it is not repeated on Apache Kafka.
func (b *Backend) UseStoppableKafka() (stop, restart func()) {
	b.t.Helper()
	testenv.SkipOnApacheKafka(b.t)
	settings := devbroker.Config{Listen: "127.0.0.1:0", Dir: b.t.TempDir()}
	broker, err := devbroker.Start(settings)
	if err != nil {
		b.t.Fatal(err)
	}
	b.Brokers, settings.Listen = []string{broker.Addr()}, broker.Addr()
	stop = func() { broker.Close() }
	b.t.Cleanup(stop)
	return stop, func() {
		b.t.Helper()
		// Another test's connection may hold the port for a moment.
		testenv.Eventually(b.t, "the broker starts again", func() bool {
			restarted, err := devbroker.Start(settings)
			if err == nil {
				broker = restarted
			}
			return err == nil
		})
	}
}

// client is from franz-go, which shares no code with the gateway's producer.
func (b *Backend) client(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Brokers...), kgo.MetadataMinAge(20*time.Millisecond))...)
	if err != nil {
		b.t.Fatal(err)
	}
	return client
}

// CreateTopic returns once every broker knows of the topic, and its partitions have leaders.
func (b *Backend) CreateTopic(name string, partitions int32, configs map[string]*string) {
	b.t.Helper()
	client := b.client()
	defer client.Close()
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopic(b.t.Context(), partitions, -1, configs, name); err != nil {
		b.t.Fatal(err)
	}
	brokers := client.SeedBrokers()
	testenv.Eventually(b.t, "topic "+name+" is known to every broker", func() bool {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
		return !slices.ContainsFunc(brokers, func(broker *kgo.Broker) bool {
			response, err := request.RequestWith(b.t.Context(), broker)
			return err != nil || len(response.Topics[0].Partitions) != int(partitions)
		})
	})
	b.ends(admin, name)
}

func (b *Backend) ends(admin *kadm.Client, topic string) (ends kadm.ListedOffsets) {
	b.t.Helper()
	testenv.Eventually(b.t, "topic "+topic+" can be read", func() bool {
		var err error
		ends, err = admin.ListEndOffsets(b.t.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) > 0
	})
	return ends
}

// Stored returns all that is on a topic now, by partition and offset. It waits
// for the topic to exist.
func (b *Backend) Stored(topic string) []*kgo.Record {
	b.t.Helper()
	client := b.client(kgo.FetchMaxWait(100 * time.Millisecond))
	defer client.Close()
	total := 0
	b.ends(kadm.NewClient(client), topic).Each(func(end kadm.ListedOffset) { total += int(end.Offset) })
	client.AddConsumeTopics(topic)

	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	var records []*kgo.Record
	for len(records) < total {
		records = append(records, client.PollFetches(ctx).Records()...)
		if ctx.Err() != nil {
			b.t.Fatalf("read only %d of the %d records on %s", len(records), total, topic)
		}
	}
	slices.SortFunc(records, func(a, b *kgo.Record) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return records
}

// Headers returns a stored record's headers; of a repeated name, the last.
func Headers(record *kgo.Record) map[string]string {
	headers := map[string]string{}
	for _, header := range record.Headers {
		headers[header.Key] = string(header.Value)
	}
	return headers
}
