package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
)

const v3Records = "/v3/clusters/c/topics/TOPIC/records"

// wayIn is a route by which JSON values reach the pipeline.
type wayIn struct {
	name, path, contentType string
	// body spells a request that has these values.
	body func(values []string) string
	// takesOne and writesNothing say what the route cannot do.
	takesOne, writesNothing, isStream bool
}

func joined(start, each, between, end string) func([]string) string {
	return func(values []string) string {
		var parts []string
		for i, value := range values {
			parts = append(parts, strings.NewReplacer("#", fmt.Sprint(i), "@", value).Replace(each))
		}
		return start + strings.Join(parts, between) + end
	}
}

// waysIn takes a topic with a JSON Schema of this id.
func waysIn(schemaID int) []wayIn {
	const asJSON, v3Value = "application/json", `"value":{"type":"JSON","data":@}`
	eachLine, v3 := joined("", "@", "\n", ""), joined("", "{"+v3Value+"}", "\n", "")
	return []wayIn{
		{name: "one record", path: records, contentType: asJSON, body: eachLine, takesOne: true},
		{name: "lines", path: records, contentType: "application/x-ndjson", body: eachLine},
		{name: "array", path: records + "?split=true", contentType: asJSON, body: joined("[", "@", ",", "]")},
		{name: "batch", path: batch, contentType: asJSON, body: joined(`{"records":[`, `{"value":@}`, ",", "]}")},
		{name: "binary", path: records, contentType: "application/octet-stream", takesOne: true,
			body: func(values []string) string { return framed(schemaID, values[0]) }},
		{name: "dry run", path: records + "?dry_run=true", contentType: "application/x-ndjson", body: eachLine, writesNothing: true},
		{name: "v2", path: "/topics/TOPIC", contentType: "application/vnd.kafka.json.v2+json", body: joined(`{"records":[`, `{"value":@}`, ",", "]}")},
		{name: "v3", path: v3Records, contentType: asJSON, body: v3},
		{name: "v3 batch", path: v3Records + ":batch", contentType: asJSON, body: joined(`{"entries":[`, `{"id":"#",`+v3Value+"}", ",", "]}")},
		{name: "v3 stream", path: v3Records, contentType: asJSON, body: v3, isStream: true},
		{name: "console", path: "/console/topics/TOPIC/try", contentType: "application/x-www-form-urlencoded", takesOne: true, writesNothing: true,
			body: func(values []string) string { return "value=" + url.QueryEscape(values[0]) }},
	}
}

// replayWays each replay one new dead letter, with a value in place of its own.
func replayWays(t *testing.T, g *gatewaytest.Gateway, invalid string) []wayIn {
	replaying := func(fix string) func([]string) string {
		return func(values []string) string {
			id := g.Want(g.Post(records, invalid, fromProducer("author")), 202, "dead_lettered").Reply.Results[0].DeadLetter
			t.Log("replaying", id)
			return `{"ids":["` + id + `"],` + strings.Replace(fix, "@", values[0], 1) + "}"
		}
	}
	return []wayIn{
		{name: "replay with a value", path: replayRoute, contentType: "application/json", takesOne: true, body: replaying(`"value":@`)},
		{name: "replay with a patch", path: replayRoute, contentType: "application/json", takesOne: true,
			body: replaying(`"patch":[{"op":"replace","path":"","value":@}]`)},
	}
}

func (w wayIn) send(t *testing.T, g *gatewaytest.Gateway, producer string, values ...string) gatewaytest.Response {
	t.Helper()
	if !w.isStream && !strings.HasPrefix(w.path, "/console") {
		return g.Post(w.path, w.body(values), "Content-Type: "+w.contentType, fromProducer(producer))
	}
	var body io.Reader = strings.NewReader(w.body(values))
	if w.isStream {
		body = io.MultiReader(body) // which hides its length
	}
	request, err := http.NewRequest(http.MethodPost, g.URL+strings.Replace(w.path, "TOPIC", g.Topic, 1), body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header, request.Close = http.Header{"Content-Type": {w.contentType}, "Gateway-Producer": {producer}}, true
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil {
		t.Fatal(err)
	}
	return gatewaytest.Response{Status: answer.StatusCode, Header: answer.Header, Body: string(text)}
}
