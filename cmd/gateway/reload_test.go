//go:build unix

package main

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"schemagate/internal/test/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mountFiles replaces a folder's files at once, as Kubernetes does: each is a
// link through ..data, which is swapped.
func mountFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	version := ".." + rand.Text()
	must(t, os.Mkdir(filepath.Join(folder, version), 0o700))
	for name, text := range files {
		saveFile(t, filepath.Join(folder, version), name, text)
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(folder, name)) // it exists after the first time
	}
	must(t, os.Symlink(version, filepath.Join(folder, "..next")))
	must(t, os.Rename(filepath.Join(folder, "..next"), filepath.Join(folder, "..data")))
}

func awaitStatus(t *testing.T, url, body string, want int) {
	t.Helper()
	testenv.Eventually(t, url+" answers "+http.StatusText(want), func() bool { status, _ := call(t, url, body); return status == want })
}

func TestServeReloadsAMountedConfigAndItsSecretFiles(t *testing.T) {
	b, folder := numbersBackend(t), t.TempDir()
	mount := func(settings, policy string) {
		mountFiles(t, folder, map[string]string{"gateway.yaml": onBackend(b, "auth: {disabled: true}\n"+settings), "policy": policy + "\n"})
	}
	const topics = "topics:\n  - name: TOPIC\n    on_invalid: ${file:policy}\n"
	mount("", "")
	serve := startProcess(t, folder, "serve", "--config", "gateway.yaml")
	url := serve.awaitReady()
	records, metrics := url+"/v1/topics/"+b.Topic+"/records", url+"/metrics"
	wantReply(t, records, "1", 404, "does not open")

	mount(topics, "reject")
	awaitStatus(t, records, "true", 422)
	mount(topics, "dead_letter")
	awaitStatus(t, records, "true", 202)

	mount(topics+"    framng: none\n    rules: [{name: r, expr: 'message >'}]\n", "reject")
	serve.await(`(?s)line 9: unknown key.*line 10: topics\[0\].rules\[0\].expr is not valid CEL`)
	wantReply(t, records, "true", 202, "dead_lettered")
	wantReply(t, metrics, "", 200, "\nschemagate_config_last_reload_successful 0\n")

	mount(topics+"timeouts: {idle: 7s}\nlog: {format: json}\n", "reject")
	serve.await("only a restart can change timeouts.idle, log.format")
	wantReply(t, records, "true", 202, "dead_lettered")

	mount(topics, "reject")
	serve.signal(syscall.SIGHUP)
	awaitStatus(t, records, "true", 422)
	testenv.Eventually(t, "the metric recovers", func() bool {
		_, scraped := call(t, metrics, "")
		return strings.Contains(scraped, "\nschemagate_config_last_reload_successful 1\n")
	})
	if told := strings.Count(serve.printed(), "unknown key"); told != 1 {
		t.Errorf("the bad file was logged %d times", told)
	}
}

func TestDevReloadsOverItsOwnSettings(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	saveFile(t, folder, "dev.yaml", "log: {level: error}")
	dev := launchDev(t, folder, "--config", "dev.yaml")
	url, _, _ := dev.devAddresses()
	records := url + "/v1/topics/orders/records"
	wantReply(t, records, "{}", 422, "rejected")

	// The flag still overrides listen, and the embedded broker the brokers.
	saveFile(t, folder, "saved", "listen: 127.0.0.1:1\nkafka: {brokers: ['127.0.0.1:1']}\ndefaults: {on_invalid: dead_letter}")
	must(t, os.Rename(filepath.Join(folder, "saved"), filepath.Join(folder, "dev.yaml")))
	dev.await(`INFO msg="the config is reloaded" changed="log.level, defaults.on_invalid, topics"`)
	awaitStatus(t, url+"/v1/topics/shipments.dlq/records", "", 200)
	wantReply(t, records, "{}", 202, "dead_lettered")

	must(t, os.Remove(filepath.Join(folder, "dev.yaml")))
	dev.await("refused.*no such file")
	wantReply(t, records, "{}", 202, "dead_lettered")
}

func TestSIGHUPDoesNotEndAGatewayThatIsStillReadingItsConfig(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o600))
	dev := launchDev(t, folder, "--config", "pipe")
	pipe, err := os.OpenFile(filepath.Join(folder, "pipe"), os.O_WRONLY, 0) // returns once the gateway has opened it
	must(t, err)
	dev.signal(syscall.SIGHUP)
	_, err = pipe.WriteString("defaults: {on_invalid: dead_letter}")
	must(t, err)
	must(t, pipe.Close())

	url, _, _ := dev.devAddresses()
	dev.await("there is no config file to reload")
	wantReply(t, url+"/v1/topics/orders/records", "{}", 202, "dead_lettered")
}
