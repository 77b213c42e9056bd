package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func kafkaClient(t *testing.T, b *gatewaytest.Backend, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	kafka, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Brokers...))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Close)
	return kafka
}

// groupSummaries gives each group's name, lag, and its members' numbers of partitions.
func groupSummaries(topic client.Topic) string {
	var all []string
	for _, group := range topic.ConsumerGroups {
		var shares []int
		for _, member := range group.Members {
			shares = append(shares, len(member.Partitions))
		}
		slices.Sort(shares)
		if group.Lag != nil {
			all = append(all, fmt.Sprint(strings.TrimPrefix(group.Name, topic.Name), " ", *group.Lag, " ", shares))
		}
	}
	return strings.Join(all, ", ")
}

func TestTopicShowsGroupsOfBothProtocolsWithLagAndIdleMembers(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.CreateTopic(b.Topic+"-other", 1, nil)
	b.CreateTopic(b.Topic+".dlq", 1, map[string]*string{"retention.ms": new("86400000")})
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start("topics: [{name: TOPIC, on_invalid: dead_letter}]")
	g.Want(g.Post(records, lines(good, good, good), ndjson), 200, "accepted accepted accepted")

	admin := kadm.NewClient(kafkaClient(t, b))
	for group, topic := range map[string]string{"-classic": b.Topic, "-stopped": b.Topic, "-elsewhere": b.Topic + "-other"} {
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, 2, -1)
		testenv.Eventually(t, "offsets are committed", func() bool { return admin.CommitAllOffsets(t.Context(), b.Topic+group, offsets) == nil })
	}
	for range 2 {
		kafkaClient(t, b, kgo.ConsumerGroup(b.Topic+"-classic"), kgo.ConsumeTopics(b.Topic), kgo.DisableAutoCommit())
		kafkaClient(t, b, kgo.ConsumerGroup(b.Topic+"-new"), kgo.ConsumeTopics(b.Topic), kgo.DisableAutoCommit(), kgo.ServerSideBalancer())
	}

	var topic client.Topic
	defer func() { t.Logf("last seen: %s; unavailable: %v", groupSummaries(topic), topic.Unavailable) }()
	testenv.Eventually(t, "the groups are shown", func() bool {
		topic = bodyOf[client.Topic](t, g.Get(topicRoute), 200)
		return groupSummaries(topic) == "-classic 1 [0 1], -new 3 [0 1], -stopped 1 []"
	})
	listed, err := admin.ListGroupsByType(t.Context(), []string{"consumer"})
	equal(t, "the new protocol is in use", err == nil && slices.Contains(listed.Groups(), b.Topic+"-new"), true)
	equal(t, "committed", *topic.ConsumerGroups[0].Partitions[0].Committed, 2)
	equal(t, "partitions and retention", fmt.Sprint(topic.Partitions, *topic.DeadLetters.Retention), "1 {86400000 -1}")
}

func TestTopicListMatchesGlobsAgainstTheCluster(t *testing.T) {
	b := newBackend(t)
	for _, suffix := range []string{"-b", "-a", "-a.dlq"} {
		b.CreateTopic(b.Topic+suffix, 2, nil)
	}
	g := b.Start(`topics: [{name: TOPIC-missing, ordered: true}, {name: "TOPIC-*", on_invalid: drop}]`)
	type page struct {
		Topics []client.Topic
		Cursor string `json:"next_cursor"`
	}
	first := bodyOf[page](t, g.Get("/v1/topics?limit=2"), 200)
	second := bodyOf[page](t, g.Get("/v1/topics?limit=2&cursor="+first.Cursor), 200)
	var got []string
	for _, topic := range append(first.Topics, second.Topics...) {
		got = append(got, fmt.Sprint(strings.TrimPrefix(topic.Name, b.Topic), " ", topic.OnInvalid, " ", topic.Partitions, " ", topic.Unavailable["partitions"]))
	}
	equal(t, "topics", strings.Join(got, "|"), "-a drop 2 |-b drop 2 |-missing reject 0 the topic does not exist in Kafka")
	equal(t, "the last cursor", second.Cursor, "")

	wantProblem(t, g.Get(topicRoute), 404, "unknown-topic", "does not open")
	wantProblem(t, g.Get(topicRoute+"-a/nothing"), 404, "unknown-route", "")
	wantProblem(t, g.Get(topicRoute+"-typo"), 404, "unknown-topic", "does not exist")
	wantProblem(t, g.Post(topicRoute+"-typo/halt", ""), 404, "unknown-topic", "does not exist")
}

func TestTopicStatusOutlivesKafka(t *testing.T) {
	b, kafka := withOwnKafka(t)
	g := b.Start(`{kafka: {delivery_timeout: 1s}, topics: [{name: TOPIC}, {name: "x*"}]}`)
	testenv.Eventually(t, "the topic is halted", func() bool { return g.Post(haltRoute, "").Status == 200 })
	kafka.Close()
	topic := bodyOf[client.Topic](t, g.Get(topicRoute), 200)
	if len(topic.Halts) != 1 || topic.ConsumerGroups != nil || topic.Unavailable["consumer_groups"] == "" {
		t.Errorf("got %+v", topic)
	}
	equal(t, "the list says what it lacks", strings.Contains(g.Get("/v1/topics").Body, `"incomplete":"topics that match a glob`), true)
}
