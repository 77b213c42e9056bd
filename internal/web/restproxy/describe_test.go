package restproxy_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestDescribesOnlyOpenTopics(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.JSONSchema, counterSchema, "on_invalid: dead_letter")
	g.CreateTopic(g.Topic+"-closed", 1, nil)
	g.Stored(g.Topic + ".dlq")
	wantBody(t, g.Get("/topics"), `["`+g.Topic+`"]`)
	for path, mention := range map[string]string{
		"/topics/TOPIC":                            `"name":"TOPIC","configs":{},"partitions":[{"partition":0,`,
		"/topics/TOPIC/partitions":                 `{"partition":2,`,
		"/topics/TOPIC/partitions/1":               `"leader":true,"in_sync":true`,
		"/brokers":                                 `{"brokers":[`,
		"/v3/clusters":                             `"kind":"KafkaCluster"`,
		"/kafka/v3/clusters/c":                     `"topics":{"related":"` + g.URL + `/kafka/v3/clusters/c/topics"}`,
		"/v3/clusters/c/topics":                    `"topic_name":"TOPIC"`,
		"/v3/clusters/c/topics/TOPIC":              `"partitions_count":3`,
		"/v3/clusters/c/topics/TOPIC/partitions":   `"partition_id":2`,
		"/v3/clusters/c/topics/TOPIC/partitions/1": `"crn:///kafka=c/topic=TOPIC/partition=1"`,
	} {
		response := g.Get(path)
		if response.Status != http.StatusOK || !strings.Contains(response.Body, strings.ReplaceAll(mention, "TOPIC", g.Topic)) ||
			strings.Contains(response.Body, "-closed") || strings.Contains(response.Body, ".dlq") {
			t.Errorf("%s: got %d %s", path, response.Status, response.Body)
		}
	}
	wantError(t, g.Get("/topics/TOPIC-closed"), 404, 40401, "does not open")
	wantError(t, g.Get("/topics/TOPIC/partitions/3"), 404, 40402, "0 to 2")
	wantError(t, g.Get("/v3/clusters/c/topics/TOPIC-closed/partitions"), 404, 40403, "does not open")
}

func TestAnyAcceptHeaderIsServed(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	t.Parallel()
	g := startCounters(t)
	const v2 = "application/vnd.kafka.v2+json"
	for accept, want := range map[string]string{
		"*/*": v2, "application/vnd.kafka.json.v2+json": v2, v2 + ", application/json": v2, "application/json": "application/json",
	} {
		if response := g.Get("/topics", "Accept: "+accept); response.Status != http.StatusOK || response.Header.Get("Content-Type") != want {
			t.Errorf("%s: got %d %v", accept, response.Status, response.Header)
		}
	}
}

func TestOtherSpellingsOfPaths(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	for path, body := range map[string]string{
		v3Path + "/":        counter(1),
		v3Path + "%3Abatch": `{"entries":[{"id":"a","value":{"data":{"n":1}}}]}`,
	} {
		response, err := http.Post(g.URL+strings.ReplaceAll(path, "TOPIC", g.Topic), "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := io.ReadAll(response.Body); !json.Valid(text) || response.StatusCode >= http.StatusMultipleChoices {
			t.Errorf("%s: got %d %s", path, response.StatusCode, text)
		}
		response.Body.Close()
	}
	wantPayloads(t, g, `{"n":1}`, `{"n":1}`)
}
