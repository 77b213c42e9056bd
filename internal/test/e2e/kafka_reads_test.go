package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// eventHubsVersions are the newest versions of each request that Azure Event Hubs
// offers, as logged in github.com/oliveigah/klife/issues/13. That log does not show
// the requests that are left out here, which get the versions of Kafka 2.4.
func eventHubsVersions() *kversion.Versions {
	versions := kversion.V2_4_0()
	for key, newest := range map[kmsg.Key]int16{
		kmsg.Produce: 7, kmsg.Fetch: 6, kmsg.ListOffsets: 8, kmsg.Metadata: 5, kmsg.OffsetCommit: 8, kmsg.OffsetFetch: 8,
		kmsg.FindCoordinator: 4, kmsg.JoinGroup: 9, kmsg.Heartbeat: 4, kmsg.LeaveGroup: 5,
	} {
		versions.SetMaxKeyVersion(key.Int16(), newest)
	}
	return versions
}

func TestEverythingIsReadFromABrokerThatStopsAtFetchVersion6(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.UseFakeKafka(kfake.SeedTopics(1, b.Topic), kfake.MaxVersions(eventHubsVersions()))
	g := b.Start(deadLettering)
	ids := sendRenamed(t, g, 0, 2)
	wantListed(t, g, "", ids...)
	equal(t, "replayed", outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, ids[0]))).Counts.Replayed, 1)
	values, _ := readValues(t, g, records)
	equal(t, "the tail", strings.Join(values, " "), sku(0))
	testenv.Eventually(t, "a sender is elected", func() bool { return strings.Contains(g.Log(), "sends the alerts") })

	// Only the state topic can tell another replica of the replay.
	late := b.Start(deadLettering)
	wantListed(t, late, "", ids[1])
	kafkaClient(t, b, kgo.ConsumerGroup("readers"), kgo.ConsumeTopics(b.Topic), kgo.DisableAutoCommit())
	testenv.Eventually(t, "the group is shown, and nothing is unavailable", func() bool {
		topic := bodyOf[client.Topic](t, late.Get(topicRoute), 200)
		return groupSummaries(topic) == "readers 1 [1]" && len(topic.Unavailable) == 0
	})
}

// openTransaction writes copies of records in a transaction, and returns the function that ends it.
func openTransaction(t *testing.T, b *gatewaytest.Backend, records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	t.Helper()
	writer := kafkaClient(t, b, kgo.TransactionalID(b.Topic), kgo.TransactionTimeout(10*time.Minute))
	equal(t, "beginning", writer.BeginTransaction(), nil)
	for _, r := range records {
		equal(t, "writing", writer.ProduceSync(t.Context(), &kgo.Record{Topic: r.Topic, Value: r.Value, Headers: r.Headers}).FirstErr(), nil)
	}
	return func(how kgo.TransactionEndTry) {
		t.Helper()
		equal(t, "ending", writer.EndTransaction(t.Context(), how), nil)
	}
}

func TestReadsStopAtAnOpenTransactionAndLeaveOutAnAbortedOne(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.CreateTopic(b.Topic+".dlq", 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(deadLettering)
	g.Want(g.Post(records, sku(0)), 200, "accepted")
	before := sendRenamed(t, g, 10, 1)[0]
	end := openTransaction(t, b, g.Stored(b.Topic)[0], g.Stored(b.Topic + ".dlq")[0])
	g.Want(g.Post(records, sku(1)), 200, "accepted")
	behind := sendRenamed(t, g, 11, 1)[0]

	values, cursor := readValues(t, g, records)
	equal(t, "the tail", strings.Join(values, " "), sku(0))
	values, cursor = readValues(t, g, records+"?cursor="+cursor)
	equal(t, "records that follow while the transaction is open", len(values), 0)
	wantListed(t, g, "", before)
	wantBacklog(t, g, "TOPIC", 1)
	equal(t, "discarded", outcomeOf(t, g.Post(discardRoute, `{"filter":{},"reason":"a test"}`)).Counts.Discarded, 1)
	wantProblem(t, g.Post(replayRoute, byIDs("", behind)), 503, "dead-letters-busy", "behind a transaction")
	// A consumer with Kafka's default isolation has read this record, and may report it.
	reported := reportErrant(t, g, "TOPIC", "billing", 0, 2)

	end(kgo.TryAbort)
	testenv.Eventually(t, "reading goes on", func() bool {
		values, _ = readValues(t, g, records+"?cursor="+cursor)
		return len(values) > 0 && len(listed(t, g, deadLetters+"?")) > 0
	})
	equal(t, "records that follow", strings.Join(values, " "), sku(1))
	values, _ = readValues(t, g, records)
	equal(t, "the tail", strings.Join(values, " "), sku(0)+" "+sku(1))
	wantListed(t, g, "", behind, reported)
	wantBacklog(t, g, "TOPIC", 2)
}
