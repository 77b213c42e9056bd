package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

func TestCommandsAgainstAGatewayWithKeysAndTLS(t *testing.T) {
	ca, b := testenv.NewCA(t), gatewaytest.NewBackend(t)
	server, own := ca.Server(t), ca.Client(t, "till")
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", "JSON", dlqSchema)
	g := b.Start(fmt.Sprintf(`
tls: {cert_file: %q, key_file: %q, client_ca_file: %q}
auth: {disabled: false, keys: [%s, %s]}
topics: [{name: TOPIC, on_invalid: dead_letter}, {name: TOPIC-theirs, team: others}]`,
		server.CertFile, server.KeyFile, ca.File, gatewaytest.Key("till", config.Producer, "TOPIC*"), gatewaytest.Key("ana", config.Operator, "*")))
	t.Chdir(t.TempDir())
	saveFile(t, ".", "records.ndjson", `{"sku":"a"}`+"\n"+`{"code":"b"}`)
	saveFile(t, ".", "next.json", dlqSchema)
	t.Setenv("GATEWAY_URL", g.URL)
	expand := strings.NewReplacer("TOPIC", g.Topic, "CA", ca.File, "CERT", own.CertFile, "KEY", own.KeyFile, "PLAIN", strings.Replace(g.URL, "https", "http", 1)).Replace
	want := func(line string, status int, saying string) string {
		t.Helper()
		printed, got := runRecordCommand(t, expand(line))
		if got != status || !strings.Contains(printed, saying) {
			t.Errorf("gateway %s: exit status %d, want %d saying %q:\n%s", line, got, status, saying, printed)
		}
		return printed
	}
	const send = "send TOPIC records.ndjson"

	want(send, 2, "--ca-file or GATEWAY_CA_FILE")
	want(send+" --url PLAIN", 2, "must start with https://")
	want(send+" --ca-file records.ndjson", 2, "holds no certificate")
	want(send+" --ca-file CA --cert-file CERT", 2, "give both")
	// Now and then the connection's end overtakes the alert. That loses the cause, but leaves no doubt.
	testenv.Eventually(t, "a refused certificate is named", func() bool {
		return strings.Contains(want(send+" --ca-file CA", 2, "Nothing was written."), "--cert-file and --key-file")
	})
	want(send+" --ca-file CA --cert-file CERT --key-file KEY", 2, "--token or GATEWAY_TOKEN")

	for name, value := range map[string]string{"CA_FILE": ca.File, "CERT_FILE": own.CertFile, "KEY_FILE": own.KeyFile, "TOKEN": gatewaytest.KeyOf("till")} {
		t.Setenv("GATEWAY_"+name, value)
	}
	if printed := want("send --help", 0, "$GATEWAY_TOKEN"); strings.Contains(printed, gatewaytest.KeyOf("till")) {
		t.Error("--help prints the token")
	}
	want(send, 1, "1 written, 1 dead-lettered")
	want("report", 0, "sku is required")
	want("topic list", 0, g.Topic)
	want("schema status TOPIC", 0, "till")
	want("schema check next.json --topic TOPIC", 0, "would reject 0 of the last 1 ")
	want("schema check next.json --topic TOPIC-theirs", 2, "--allow-untried")
	want("schema check next.json --topic TOPIC-theirs --allow-untried", 0, "Records:       not tried")
	want("dlq list TOPIC", 0, "till  /sku")
	want("dlq replay TOPIC --all --patch "+dlqPatch, 0, "1 replayed")
	want("tail TOPIC", 2, "a key that may do this with --token or GATEWAY_TOKEN")
	want("topic halt TOPIC", 2, "takes the operator role")
	want("tail TOPIC --token "+gatewaytest.KeyOf("ana"), 0, `{"sku":"b"}`)
}

func TestSendWaitsOutAQuota(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", "JSON", dlqSchema)
	g := b.Start("topics: [{name: TOPIC}]\nquotas: [{producer: till, records_per_second: 10}]")
	folder := t.TempDir()
	saveFile(t, folder, "ten.ndjson", strings.Repeat(`{"sku":"a"}`+"\n", 10))
	runs := 0
	testenv.Eventually(t, "a run meets the quota", func() bool {
		printed, status := runRecordCommand(t, "send "+g.Topic+" "+filepath.Join(folder, "ten.ndjson")+" --producer till --url "+g.URL)
		if runs++; status != 0 {
			t.Fatalf("exit status %d:\n%s", status, printed)
		}
		return strings.Contains(printed, "(HTTP 429); trying again")
	})
	if stored := len(g.Stored(g.Topic)); stored != 10*runs {
		t.Errorf("%d runs stored %d records", runs, stored)
	}
}
