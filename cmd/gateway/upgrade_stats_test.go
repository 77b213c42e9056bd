package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"schemagate/internal/test/testenv"
)

// There are enough producers that this build stores each bucket as several records.
func TestReportsAgreeBesideAReleasedReplica(t *testing.T) {
	const producers, rounds = 30, 3
	release := testenv.ReleasedGateway(t)
	t.Parallel()
	folder := t.TempDir()
	_, kafka, registry := launchDev(t, folder).devAddresses()
	wantReply(t, registry+"/subjects/counts-value/versions", `{"schema":"{\"type\":\"record\",\"name\":\"Count\",\"fields\":[{\"name\":\"n\",\"type\":\"int\"}]}"}`, 200, "id")
	saveFile(t, folder, "serve.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nauth: {disabled: true}\nkafka: {brokers: [%q]}\nregistry: {url: %q}\n"+
		"defaults: {on_invalid: reject}\ntopics: [{name: counts}]", kafka, registry))
	serve := []string{"serve", "--config", "serve.yaml"}
	urlOf := func(p *process) string {
		url := p.await(`url=(http://127\.0\.0\.1:\d+)`)[0]
		testenv.Eventually(t, "the replica is ready", func() bool {
			status, _ := call(t, url+"/readyz", "")
			return status == 200
		})
		return url
	}
	wantSameReports := func(released, current string, records int) {
		t.Helper()
		const route = "/v1/reports"
		awaitNoLoss(t, func() string {
			for _, url := range []string{released, current} {
				if _, reply := call(t, url+route, ""); !strings.Contains(reply, fmt.Sprintf(`"accepted":%d,"invalid":%[1]d,`, records)) {
					return fmt.Sprintf("%s does not count %d records yet", url, records)
				}
			}
			return firstLoss("", readAll(t, released, "", []string{route}), readAll(t, current, "", []string{route}))
		})
	}

	old, current := startProgram(t, release, folder, serve...), startProcess(t, folder, serve...)
	oldURL, currentURL := urlOf(old), urlOf(current)
	for round := 1; round <= rounds; round++ {
		for producer := range producers {
			for _, url := range []string{oldURL, currentURL} {
				postAs(t, fmt.Sprint("producer-", producer), url+"/v1/topics/counts/records", `{"n":1}`, 200)
				postAs(t, fmt.Sprint("producer-", producer), url+"/v1/topics/counts/records", `{}`, 422)
			}
		}
		wantSameReports(oldURL, currentURL, 2*producers*round)
	}
	old.stop(syscall.SIGTERM)
	current.stop(syscall.SIGTERM)
	wantSameReports(urlOf(startProgram(t, release, folder, serve...)), urlOf(startProcess(t, folder, serve...)), 2*producers*rounds)
}

func postAs(t *testing.T, producer, url, body string, status int) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Gateway-Producer": {producer}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		t.Fatalf("%s answers %d to %s, want %d", url, response.StatusCode, body, status)
	}
}
