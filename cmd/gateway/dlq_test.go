package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

const (
	dlqSchema = `{"type":"object","required":["sku"],"properties":{"sku":{"type":"string"}}}`
	dlqPatch  = `[{"op":"move","from":"/code","path":"/sku"}]`
)

func TestDLQCommands(t *testing.T) {
	g := gatewaytest.Start(t, "JSON", dlqSchema, "on_invalid: dead_letter")
	t.Setenv("GATEWAY_URL", g.URL)
	t.Chdir(t.TempDir())
	saveFile(t, ".", "patch.json", "\uFEFF[\r\n  "+dlqPatch[1:]+"\r\n")
	const records = "/v1/topics/TOPIC/records"
	g.Post(records, strings.Repeat(`{"code":"a"}`+"\n", 5003), "Content-Type: application/x-ndjson", "Gateway-Producer: web")
	broken := g.Post(records, "\x1b[2Jgone", "Gateway-Producer: app").Reply.Results[0].DeadLetter
	typed := g.Post(records, `{"sku":1}`, "Gateway-Producer: till").Reply.Results[0].DeadLetter
	expand := strings.NewReplacer("TOPIC", g.Topic, "BROKEN", broken, "TYPED", typed).Replace

	for _, test := range []struct {
		line   string
		status int
		want   string
	}{
		{"list TOPIC -n 2", 0, "  web  /sku: sku is required\nthere may be more"},
		{"list TOPIC --producer app", 0, "BROKEN  open  "},
		{"list TOPIC --code type --since 1h --json", 0, `"value":"{\"sku\":1}"`},
		{"list TOPIC --state replayed", 0, "no dead letters of TOPIC match"},
		{"list TOPIC --since monday", 2, "--since must be"},
		{"show TOPIC BROKEN", 0, `value     \u001b[2Jgone`},
		{"show TOPIC a-0-0", 2, "has no dead letter"},
		{"replay TOPIC", 2, "say which"},
		{"discard TOPIC TYPED --all", 2, "say which"},
		{"discard TOPIC --all --producer=", 2, "would match everything"},
		{"replay TOPIC --all --patch missing.json", 2, "missing.json"},
		{"replay TOPIC --all --dry-run", 1, "and 4985 more; --json lists them all\ndry run: 0 would be replayed, 5005 still invalid"},
		{"replay TOPIC --producer web --patch patch.json --dry-run", 0, "dry run: 5003 would be replayed\n"},
		{"discard TOPIC --all --producer app --reason noise --as ana", 0, "1 discarded\n"},
		{"show TOPIC BROKEN", 0, "discarded by ana\n          reason: noise"},
		{"replay TOPIC --all --patch " + dlqPatch, 1, "5003 replayed, 1 still invalid"},
		{`replay TOPIC TYPED --value {"sku":"<1>"} --json`, 0, `"results":[{"id":"TYPED","status":"replayed","written":{`},
		{"show TOPIC TYPED", 0, "with a corrected value"},
		{"replay TOPIC TYPED", 0, "0 replayed, 1 already resolved"},
	} {
		if printed, status := runRecordCommand(t, "dlq "+expand(test.line)); status != test.status || !strings.Contains(printed, expand(test.want)) {
			t.Errorf("%s: status %d after\n%.3000s\nwant %d and %q", test.line, status, printed, test.status, test.want)
		}
	}
	if printed, _ := runRecordCommand(t, expand("dlq list TOPIC --state all -n 0")); strings.Count(printed, "\n") != 5005 {
		t.Errorf("the whole list has %d lines", strings.Count(printed, "\n"))
	}
}

// The gateway is killed at the worst moment: the records are written, and the fact is not yet stored.
func TestCrashInMidReplayLosesNothingAndRepeatsUnderTheSameID(t *testing.T) {
	t.Parallel()
	const count, settings = 50, "topics: [{name: TOPIC, on_invalid: dead_letter}]"
	b := gatewaytest.NewBackend(t)
	kafka := b.UseFakeKafka()
	b.CreateTopic(b.Topic, 1, nil)
	// With several partitions, dead letters of the same millisecond could be replayed in either order.
	b.CreateTopic(b.Topic+".dlq", 1, nil)
	b.Register(b.Topic+"-value", "JSON", dlqSchema)
	survivor, ids := b.Start(settings), make([]string, count)
	for n := range ids {
		ids[n] = survivor.Post("/v1/topics/TOPIC/records", fmt.Sprintf(`{"code":"%d"}`, n)).Reply.Results[0].DeadLetter
	}

	folder := t.TempDir()
	saveFile(t, folder, "gateway.yaml", strings.ReplaceAll(fmt.Sprintf(
		"{listen: '127.0.0.1:0', auth: {disabled: true}, kafka: {brokers: [%q], prefix: _TOPIC, delivery_timeout: 3s}, registry: {url: %q}, %s}",
		b.Brokers[0], b.RegistryURL, settings), "TOPIC", b.Topic))
	doomed := startProcess(t, folder, "serve", "--config", "gateway.yaml")
	url := doomed.awaitReady()
	var written, refused atomic.Bool
	faults := kafka.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: b.Topic, Count: -1, When: func(kmsg.Request) bool { written.Store(true); return false }},
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "_" + b.Topic + ".state", Err: kerr.NotEnoughReplicas, Count: -1,
			When: func(kmsg.Request) bool { refused.Store(written.Load()); return written.Load() }},
	)
	command := startProcess(t, folder, "dlq", "replay", b.Topic, "--all", "--patch", dlqPatch, "--url", url)
	testenv.Eventually(t, "the gateway tries to store what it wrote", refused.Load)
	doomed.stop(os.Kill)
	command.wantFailure("no reply")
	faults.Remove()

	if printed, status := runRecordCommand(t, "dlq replay "+b.Topic+" --all --patch "+dlqPatch+" --url "+survivor.URL); status != 0 || printed != "50 replayed\n" {
		t.Fatalf("the second replay ended with %d after %s", status, printed)
	}
	stored := b.Stored(b.Topic)
	for i, record := range stored {
		if id, value := backendtest.Headers(record)["gateway.id"], string(record.Value[5:]); len(stored) != 2*count || id != ids[i%count] || value != fmt.Sprintf(`{"sku":"%d"}`, i%count) {
			t.Fatalf("record %d of %d is %s, with id %s", i, len(stored), value, id)
		}
	}
}
