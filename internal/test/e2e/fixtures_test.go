package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

const (
	records = "/v1/topics/TOPIC/records"
	batch   = "/v1/topics/TOPIC/batch"
	ndjson  = "Content-Type: application/x-ndjson"
	binary  = "Content-Type: application/octet-stream"

	itemJSON = `{"title":"Item","type":"object","additionalProperties":false,"required":["sku"],
		"properties":{"sku":{"type":"string"},"qty":{"type":"integer","minimum":1}}}`
	itemAvro = `{"type":"record","name":"Item","namespace":"shop",
		"fields":[{"name":"sku","type":"string"},{"name":"qty","type":"int","default":1}]}`
	itemProto = `syntax = "proto3"; package shop; message Item { string sku = 1; int32 qty = 2; } message Note { string text = 1; }`

	good = `{"sku":"a"}`
	bad  = `{"sku":7}`
)

func startItems(t *testing.T, topicSettings string) *gatewaytest.Gateway {
	t.Helper()
	t.Parallel()
	return gatewaytest.Start(t, validate.JSONSchema, itemJSON, topicSettings)
}

func newBackend(t *testing.T) *gatewaytest.Backend {
	t.Helper()
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 3, nil)
	return b
}

func lines(texts ...string) string { return strings.Join(texts, "\n") }

func sku(n int) string { return fmt.Sprintf(`{"sku":"%d"}`, n) }

func framed(id int, payload string) string { return string(validate.AppendFrame(nil, id)) + payload }

// wantPayloads compares a topic's values, less their prefix, in stored order.
func wantPayloads(t *testing.T, g *gatewaytest.Gateway, want ...string) {
	t.Helper()
	var got []string
	for _, record := range g.Stored(g.Topic) {
		_, payload, _ := validate.SplitFrame(record.Value)
		got = append(got, string(payload))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the topic holds %q, want %q", got, want)
	}
}

// storedAt returns the record that a result says was written.
func storedAt(t *testing.T, stored []*kgo.Record, result gatewaytest.Result) *kgo.Record {
	t.Helper()
	for _, record := range stored {
		if record.Partition == result.Partition && record.Offset == result.Offset {
			return record
		}
	}
	t.Fatalf("nothing is stored where %+v says", result)
	return nil
}

func wantProblem(t *testing.T, response gatewaytest.Response, status int, kind, saying string) {
	t.Helper()
	if response.Status != status || response.Reply.Type != "urn:schemagate:problem:"+kind || !strings.Contains(response.Reply.Detail, saying) {
		t.Errorf("got %d %.1000s\nwant %d %s saying %q", response.Status, response.Body, status, kind, saying)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
