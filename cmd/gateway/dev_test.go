package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"schemagate/internal/test/testenv"
)

func launchDev(t *testing.T, folder string, flags ...string) *process {
	t.Helper()
	return startProcess(t, folder, devArguments(flags...)...)
}

func devArguments(flags ...string) []string {
	const anyPort = "127.0.0.1:0"
	return append([]string{"dev", "--listen", anyPort, "--kafka-listen", anyPort, "--registry-listen", anyPort}, flags...)
}

func (p *process) devAddresses() (gateway, kafka, registry string) {
	p.t.Helper()
	groups := p.await(`Gateway +(\S+)\n +Kafka +(\S+)\n +Schema Registry +(\S+)\n`)
	return groups[0], groups[1], groups[2]
}

func TestDevsPrintedCommandsWorkAndItsDataSurvivesAKill(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	dev := launchDev(t, folder)
	printed := dev.await(`(?s)curl (\S+) -d '(.*?)'\n.*curl \S+ -d '(.*?)'\n.*curl '(\S+)'`)
	post, goodOrder, badOrder, read := printed[0], printed[1], printed[2], printed[3]
	wantReply(t, post, goodOrder, 200, `"accepted":1`)
	wantReply(t, post, badOrder, 422, "did you mean order_id?")
	wantReply(t, read, "", 200, `"order_id":"A-1001"`)

	launchDev(t, folder).wantFailure("in use by another gateway dev")
	_, kafka, _ := dev.devAddresses()
	launchDev(t, t.TempDir(), "--kafka-listen", kafka).wantFailure("--kafka-listen")

	dev.stop(os.Kill)
	dev = launchDev(t, folder)
	url, _, _ := dev.devAddresses()
	wantReply(t, url+"/v1/topics/orders/records", "", 200, `"order_id":"A-1001"`)
	wantReply(t, url+"/v1/topics/orders/records", goodOrder, 200, `"schema_id":1`)
	if status := dev.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d after SIGTERM", status)
	}
}

func TestDevOpensATopicInTimeForTheVeryNextRequest(t *testing.T) {
	t.Parallel()
	url, _, registry := launchDev(t, t.TempDir()).devAddresses()
	for i := range 5 {
		records := fmt.Sprintf("%s/v1/topics/t%d/records", url, i)
		wantReply(t, records, "1", 404, fmt.Sprintf("no subject t%d-value", i))
		wantReply(t, fmt.Sprintf("%s/subjects/t%d-value/versions", registry, i), `{"schema":"\"int\""}`, 200, "id")
		wantReply(t, records+"?key=k", "1", 200, "accepted")
		wantReply(t, fmt.Sprintf("%s/subjects/t%d-key/versions", registry, i), `{"schema":"\"int\""}`, 200, "id")
		wantReply(t, records+"?key=k", "1", 422, `"part":"key"`)
	}
}

func TestDevRegistersFilesAsTheyAreSaved(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	const counts = `{"type":"record","name":"Count","fields":[{"name":"n","type":"%s"},{"name":"unit","type":"Unit","default":"KG"}]}`
	saveFile(t, folder, "counts-value.avsc", "\uFEFF"+fmt.Sprintf(counts, "int")+"\r\n")
	saveFile(t, folder, "unit.avsc", `{"type":"enum","name":"Unit","symbols":["KG"]}`)
	saveFile(t, folder, "dev.yaml", "defaults: {on_invalid: dead_letter}")
	dev := launchDev(t, folder, "--schemas", ".", "--config", "dev.yaml")
	url, _, _ := dev.devAddresses()
	records := url + "/v1/topics/counts/records"
	wantReply(t, records, `{"n":5000000000}`, 202, "dead_lettered")
	wantReply(t, url+"/v1/topics/orders/records", "{}", 404, "no subject")

	saveFile(t, folder, "counts-value.avsc", "{ half written")
	dev.await(`counts-value\.avsc.*line 1`)
	wantReply(t, records, `{"n":5}`, 200, "accepted")

	saveFile(t, folder, "counts-value.avsc", fmt.Sprintf(counts, "long"))
	testenv.Eventually(t, "the saved file is active", func() bool {
		status, _ := call(t, records+"?dry_run", `{"n":5000000000}`)
		return status == http.StatusOK
	})
}

func TestServe(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	_, kafka, registry := launchDev(t, folder).devAddresses()
	settings := fmt.Sprintf("kafka: {brokers: [%q], prefix: _other}\nregistry: {url: %q}\nlog: {format: json}\ntopics: [{name: orders}]\n", kafka, registry)

	saveFile(t, folder, "gateway.yaml", settings)
	startProcess(t, folder, "serve", "--config", "gateway.yaml").wantFailure("disabled: true")
	saveFile(t, folder, "gateway.yaml", strings.Replace(settings, "topics", "topcs", 1))
	startProcess(t, folder, "serve", "--config", "gateway.yaml").wantFailure("gateway.yaml: line 4")
	startProcess(t, folder, "serve").wantFailure("needs --config")

	saveFile(t, folder, "gateway.yaml", settings+"auth: {disabled: true}\ndrain: {delay: 1h}\n")
	serve := startProcess(t, folder, "serve", "--config", "gateway.yaml", "--listen", "127.0.0.1:0")
	url := serve.await(`"msg":"listening","url":"(.*?)"`)[0]
	readiness := func(want int) func() bool {
		return func() bool { status, _ := call(t, url+"/readyz", ""); return status == want }
	}
	testenv.Eventually(t, "it is ready", readiness(http.StatusOK))
	wantReply(t, url+"/v1/topics/shipments/records", "{}", 404, "does not open")

	// Through drain.delay it is not ready, and still serves.
	if err := serve.command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "it is draining", readiness(http.StatusServiceUnavailable))
	wantReply(t, url+"/v1/topics/orders/records", string(exampleOrder("valid")), 200, "accepted")
	if status := serve.stop(syscall.SIGTERM); status == 0 {
		t.Error("a second signal should end the process at once")
	}
}
