package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func deleteTopic(t *testing.T, b *gatewaytest.Backend, topic string) {
	t.Helper()
	if _, err := kadm.NewClient(kafkaClient(t, b)).DeleteTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
}

func TestReadyzNamesAStateTopicThatCannotBeCreated(t *testing.T) {
	t.Parallel()
	for settings, cause := range map[string]string{"replication_factor: 9": "replication factor", "create_topics: false": "kafka.create_topics is off"} {
		for _, rollout := range []string{"auto", "staged"} {
			t.Run(settings+" "+rollout, func(t *testing.T) {
				b := newBackend(t)
				b.Register(b.Topic+"-value", validate.Avro, orderV1)
				g := b.Start("kafka: {" + settings + "}\ntopics: [{name: TOPIC, rollout: " + rollout + "}]")
				testenv.Eventually(t, "the cause is named", func() bool {
					body := g.Get("/readyz").Body
					if strings.Contains(body, "registry") {
						t.Fatalf("the registry is blamed: %s", body)
					}
					return strings.Contains(body, g.Config("").Kafka.StateTopic()) && strings.Contains(body, cause)
				})
			})
		}
	}
}

func TestADeletedDeadLetterTopicIsCreatedAgain(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	at := g.Want(g.Post(records, lines(good, bad), ndjson), 202, "accepted dead_lettered").Reply.Results[0]
	deleteTopic(t, g.Backend, g.Topic+".dlq")
	g.Want(g.Post(records, lines(bad, bad), ndjson), 202, "dead_lettered dead_lettered")
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 2)

	deleteTopic(t, g.Backend, g.Topic+".dlq")
	report := fmt.Sprintf(`{"group":"billing","partition":%d,"offset":%d,"error":"too odd"}`, at.Partition, at.Offset)
	g.Want(g.Post(topicRoute+"/errant", report), 202, "")
	equal(t, "errant records", len(g.Stored(g.Topic+".dlq")), 1)
}

func TestAMissingDeadLetterTopicThatMayNotBeCreatedSaysWhatToDo(t *testing.T) {
	first := startItems(t, "")
	first.Want(first.Post(records, good), 200, "accepted") // It has created the state topic.
	g := first.Start("kafka: {create_topics: false}\ntopics: [{name: TOPIC, on_invalid: dead_letter}]")
	wantProblem(t, g.Post(records, bad), 503, "kafka-unavailable", "kafka.create_topics is off: turn that on, or create the topic")
}
