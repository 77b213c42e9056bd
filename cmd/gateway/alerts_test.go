package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"schemagate/internal/report/alerts"
	"schemagate/internal/test/clocktest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/inbox"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestAlertResolvesOnceAfterItsSenderIsKilled(t *testing.T) {
	t.Parallel()
	b, folder := gatewaytest.NewBackend(t), t.TempDir()
	// Only the survivor follows this clock. It is ahead of the process's real one,
	// so the process cannot resolve the alert before it is killed.
	b.Clock = clocktest.New(t)
	inbox := inbox.New(t, b.Clock)
	for _, topic := range []string{b.Topic, b.Topic + "-late"} {
		b.CreateTopic(topic, 1, nil)
		b.Register(topic+"-value", validate.JSONSchema, `{"type":"object"}`)
	}
	settings := fmt.Sprintf(`
log: {level: debug}
topics: [{name: TOPIC, team: data}, {name: TOPIC-late, team: late}]
teams: [{name: data, webhook: "%[1]s/data", email: [data@example.test]}, {name: late, webhook: "%[1]s/late"}]
alerts: {window: 1s, session_timeout: 6s, topic: _TOPIC.alerts, smtp: {address: %[2]q, from: gateway@example.test, tls: none}}
`, inbox.URL, inbox.SMTP)
	saveFile(t, folder, "gateway.yaml", strings.ReplaceAll(settings+fmt.Sprintf(
		"listen: 127.0.0.1:0\nauth: {disabled: true}\nkafka: {brokers: [%q], prefix: _TOPIC}\nregistry: {url: %q}\n", b.Brokers[0], b.RegistryURL), "TOPIC", b.Topic))
	doomed := startProcess(t, folder, "serve", "--config", "gateway.yaml")
	doomed.await("now sends the alerts")
	survivor := b.Start(settings)
	testenv.Eventually(t, "the other replica is ready", func() bool { return survivor.Get("/readyz").Status == 200 })
	burst := func(topic string) {
		survivor.Post("/v1/topics/"+topic+"/records", strings.Repeat("1\n", 12), "Content-Type: application/x-ndjson")
	}
	burst("TOPIC")
	b.Clock.Pass(time.Second) // for the survivor to flush its counts
	testenv.Eventually(t, "the firing alert has its three receipts", func() bool {
		return strings.Count(doomed.printed(), "a message was delivered") == 3
	})
	doomed.stop(os.Kill)
	burst("TOPIC-late") // while nobody sends
	// Kafka waits for session_timeout, and accepts none under 6s.
	testenv.Eventually(t, "the survivor takes over", func() bool { return strings.Contains(survivor.Log(), "now sends the alerts") })

	inbox.PassUntil("/late", 2)
	posts, letters := inbox.PassUntil("/data", 2), inbox.PassUntil("data@example.test", 2)
	if len(posts) != 2 || posts[0].Alert().State != alerts.Firing || posts[1].Alert().State != alerts.Resolved || posts[0].Alert().ID != posts[1].Alert().ID {
		t.Errorf("the webhook got %+v", posts)
	}
	if len(letters) != 2 || !strings.HasPrefix(letters[0].Subject, "[firing]") || !strings.HasPrefix(letters[1].Subject, "[resolved]") {
		t.Errorf("the mailbox got %+v", letters)
	}
}
