package main

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestAuditCommands(t *testing.T) {
	g := gatewaytest.Start(t, validate.JSONSchema, `{"properties":{"n":{"type":"integer"}}}`, "on_invalid: observe, audit: true")
	testenv.Eventually(t, "the audit has begun", func() bool { return strings.Contains(g.Log(), "auditing") })
	g.Want(g.Post("/v1/topics/TOPIC/records?split=true", `[{"n":"secret"},{"n":1}]`), 202, "observed accepted")
	testenv.Eventually(t, "both are audited", func() bool { return strings.Contains(g.Get("/v1/reports").Body, `"audited":2`) })

	folder := t.TempDir()
	t.Chdir(folder)
	cluster := fmt.Sprintf("kafka: {brokers: [%q]}\r\nregistry: {url: %q}\r\n", g.Brokers[0], g.RegistryURL)
	saveFile(t, folder, "cluster.yaml", "\uFEFF"+cluster)
	saveFile(t, folder, "gateway.yaml", cluster+g.Expand(`
listen: 0.0.0.0:443
tls: {cert_file: missing.pem, key_file: missing.pem}
auth: {oidc: {issuer: "${NOT_SET_HERE}"}}
teams: [{name: data, webhook: "${file:missing}"}]
topics: [{name: TOPIC, team: data, framing: none}]`))
	saveFile(t, folder, "typo.yaml", cluster+"topic: []")
	saveFile(t, folder, "any.json", "{}")
	direct := " --brokers " + g.Brokers[0] + " --registry " + g.RegistryURL
	for _, step := range []struct {
		line   string
		status int
		want   string
	}{
		{"audit TOPIC" + direct, exitInvalid, "TOPIC: 2 records, 1 valid, 1 invalid (50.0%)\n  1 record: /n: n must be an integer [type]\n"},
		{"audit TOPIC --values" + direct, exitInvalid, `(first got "secret")`},
		{"audit TOPIC --json" + direct, exitInvalid, `{"topics":[{"topic":"TOPIC","records":2,"valid":1,"invalid":1,`},
		{"audit TOPIC --last 1" + direct, 0, "1 record, 1 valid"},
		{"audit TOPIC --since 7d --schema any.json" + direct, 0, "2 records, 2 valid"},
		{"audit TOPIC --config cluster.yaml", exitInvalid, "note: the config has no entry for this topic"},
		{"audit TOPIC --config gateway.yaml", exitInvalid, "set framing: confluent"},
		{"audit TOPIC --config typo.yaml", exitCouldNotRun, "did you mean topics?"},
		{"audit TOPIC --since soon" + direct, exitCouldNotRun, "--since must be a duration"},
		{"audit TOPIC --html missing/audit.html" + direct, exitCouldNotRun, "missing/audit.html"},
		{"audit none-*" + direct, exitCouldNotRun, "no topic matches"},
		{"audit TOPIC", exitCouldNotRun, "name the cluster"},
		{"schema infer --topic TOPIC" + direct, 0, "/n: the types differ"},
		{"schema infer" + direct, exitCouldNotRun, "name the topic"},
		{"report --url " + g.URL, 0, "1 audited record (50.0%) of (observed) on TOPIC"},
		{"topic show TOPIC --url " + g.URL, 0, "on, lag "},
	} {
		printed, status := runRecordCommand(t, g.Expand(step.line))
		if status != step.status || !strings.Contains(strings.ReplaceAll(printed, g.Topic, "TOPIC"), step.want) {
			t.Errorf("%q: got %d %q\nwant %d %q", step.line, status, printed, step.status, step.want)
		}
	}
}
