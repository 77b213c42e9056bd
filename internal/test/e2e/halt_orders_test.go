package e2e

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/testenv"
)

func TestAHaltWarnsOfAProducerThatHasSentNothing(t *testing.T) {
	g := startItems(t, "")
	g.Want(g.Post(records, good, fromProducer("valid")), 200, "accepted")
	g.Want(g.Post(records, bad, fromProducer("invalid")), 422, "rejected")
	for producer, warns := range map[string]bool{"valid": false, "invalid": false, "": false, "Valid": true} {
		reply := bodyOf[client.HaltReply](t, g.Post(topicRoute+"/halt", `{"producer":"`+producer+`"}`), 200)
		equal(t, "a warning of "+producer, strings.Contains(reply.Warning, "may stop nobody"), warns)
	}
}

func TestAStoredHaltOfAnImpossibleNameCanBeLifted(t *testing.T) {
	g := startItems(t, "")
	g.Want(g.Post(records, good), 200, "accepted")
	reason := strings.Repeat("r", 900_000)
	stored := &kgo.Record{
		Topic: g.Config("").Kafka.StateTopic(), Key: []byte("halt/" + g.Topic + "/A"), Headers: []kgo.RecordHeader{{Key: "gateway.format", Value: []byte("1")}},
		Value: []byte(`{"producer":"checkout ","cause":"manual","by":"ana","time":"2026-12-25T12:10:42Z","reason":"` + reason + `"}`),
	}
	if err := kafkaClient(t, g.Backend).ProduceSync(t.Context(), stored).FirstErr(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "it is in force", func() bool { return strings.Contains(g.Get(topicRoute).Body, reason) })
	const order = `{"producer":"checkout "}`
	equal(t, "lifted", len(bodyOf[client.HaltReply](t, g.Post(topicRoute+"/resume", order), 200).Lifted), 1)
	wantProblem(t, g.Post(topicRoute+"/resume", order), 400, "bad-request", "no producer can have")
}
