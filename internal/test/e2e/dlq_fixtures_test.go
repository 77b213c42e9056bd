package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	deadLetters  = "/v1/topics/TOPIC/dead-letters"
	replayRoute  = deadLetters + "/replay"
	discardRoute = deadLetters + "/discard"
	errantRoute  = "/v1/topics/TOPIC/errant"

	deadLettering = "topics: [{name: TOPIC, on_invalid: dead_letter}]"
	renamePatch   = `"patch":[{"op":"move","from":"/code","path":"/sku"}]`
	renameAll     = `{"filter":{},` + renamePatch + `}`
)

// renamed is sku(n) from a producer that has renamed the field.
func renamed(n int) string { return fmt.Sprintf(`{"code":"%d"}`, n) }

// withQueue returns a backend whose dead-letter topic has this many partitions.
func withQueue(t *testing.T, partitions int32) *gatewaytest.Backend {
	t.Helper()
	b := newBackend(t)
	b.CreateTopic(b.Topic+".dlq", partitions, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return b
}

// sendRenamed dead-letters the records numbered from first, and returns their ids.
func sendRenamed(t *testing.T, g *gatewaytest.Gateway, first, count int, headers ...string) (ids []string) {
	t.Helper()
	var body []string
	for n := range count {
		body = append(body, renamed(first+n))
	}
	for _, result := range g.Want(g.Post(records, lines(body...), append(headers, ndjson)...), 202,
		strings.TrimSpace(strings.Repeat("dead_lettered ", count))).Reply.Results {
		ids = append(ids, result.DeadLetter)
	}
	return ids
}

func outcomeOf(t *testing.T, response gatewaytest.Response) client.Outcome {
	t.Helper()
	return bodyOf[client.Outcome](t, response, 200)
}

func letterOf(t *testing.T, g *gatewaytest.Gateway, id string) client.DeadLetter {
	t.Helper()
	return bodyOf[client.DeadLetter](t, g.Get(deadLetters+"/"+id), 200)
}

// listed follows a list's cursors to the end.
func listed(t *testing.T, g *gatewaytest.Gateway, path string) (letters []client.DeadLetter) {
	t.Helper()
	for cursor := ""; ; {
		page := bodyOf[client.DeadLetterPage](t, g.Get(path+"&cursor="+cursor), 200)
		if letters, cursor = append(letters, page.DeadLetters...), page.Cursor; cursor == "" {
			return letters
		}
	}
}

// wantListed compares the ids that a query lists, in any order.
func wantListed(t *testing.T, g *gatewaytest.Gateway, query string, want ...string) {
	t.Helper()
	var got []string
	for _, letter := range listed(t, g, deadLetters+"?"+query) {
		got = append(got, letter.ID)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("?%s lists %q, want %q", query, got, want)
	}
}

func byIDs(more string, ids ...string) string {
	list, _ := json.Marshal(ids) // strings always can be
	if more != "" {
		more = "," + more
	}
	return `{"ids":` + string(list) + more + `}`
}

func wantBacklog(t *testing.T, g *gatewaytest.Gateway, topic string, open int) {
	t.Helper()
	type status struct {
		DeadLetters struct{ Open int } `json:"dead_letters"`
	}
	equal(t, "open dead letters of "+topic, bodyOf[status](t, g.Get("/v1/topics/"+topic), 200).DeadLetters.Open, open)
}

// produceDirectly writes around the gateway. Headers are names and values in turn.
func produceDirectly(t *testing.T, b *gatewaytest.Backend, topic string, key, value []byte, headers ...string) *kgo.Record {
	t.Helper()
	record := &kgo.Record{Topic: topic, Key: key, Value: value}
	for pair := range slices.Chunk(headers, 2) {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: pair[0], Value: []byte(pair[1])})
	}
	if err := kafkaClient(t, b).ProduceSync(t.Context(), record).FirstErr(); err != nil {
		t.Fatal(err)
	}
	return record
}

func recreateTopic(t *testing.T, b *gatewaytest.Backend, topic string) {
	t.Helper()
	admin := kadm.NewClient(kafkaClient(t, b))
	if _, err := admin.DeleteTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the topic is created again", func() bool {
		_, err := admin.CreateTopic(t.Context(), 1, -1, nil, topic)
		// A gateway that has just started creates its dead-letter topics too.
		return err == nil || errors.Is(err, kerr.TopicAlreadyExists)
	})
	testenv.Eventually(t, "the topic is empty", func() bool {
		ends, err := admin.ListEndOffsets(t.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == 1 && ends[topic][0].Offset == 0
	})
}
