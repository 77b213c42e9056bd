package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func readValues(t *testing.T, g *gatewaytest.Gateway, path string) (values []string, cursor string) {
	t.Helper()
	var page struct {
		Records    []struct{ Value json.RawMessage }
		NextCursor string `json:"next_cursor"`
	}
	if err := json.Unmarshal([]byte(g.Want(g.Get(path), 200, "").Body), &page); err != nil {
		t.Fatal(err)
	}
	for _, record := range page.Records {
		values = append(values, string(record.Value))
	}
	return values, page.NextCursor
}

func TestReadingTheNewestRecordsAndThoseThatFollow(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, itemAvro, "on_invalid: dead_letter")
	start := time.Now().Add(-time.Minute)
	post := func(from, to int) (decoded []string) {
		var entries []string
		for i := from; i < to; i++ {
			at := start.Add(time.Duration(i) * time.Millisecond).Format(time.RFC3339Nano)
			entries = append(entries, fmt.Sprintf(`{"value":%s,"partition":%d,"timestamp":%q}`, sku(i), i%3, at))
			decoded = append(decoded, fmt.Sprintf(`{"sku":"%d","qty":1}`, i))
		}
		equal(t, "status", g.Post(batch, `{"records":[`+strings.Join(entries, ",")+`]}`).Status, 200)
		return decoded
	}
	posted := post(0, 20)
	newest, cursor := readValues(t, g, records+"?last=4")
	if !slices.Equal(newest, posted[16:]) {
		t.Errorf("the newest are %q, want %q", newest, posted[16:])
	}

	posted = post(20, 1520)
	var followed, page []string
	for {
		if page, cursor = readValues(t, g, records+"?cursor="+cursor); len(page) == 0 {
			break
		}
		followed = append(followed, page...)
	}
	if !slices.Equal(followed, posted) {
		t.Errorf("following gave %d records, want the %d posted, in order", len(followed), len(posted))
	}

	g.Want(g.Post(records, `{"sku": 7`), 202, "dead_lettered")
	letters, _ := readValues(t, g, "/v1/topics/TOPIC.dlq/records")
	equal(t, "dead letters", strings.Join(letters, " "), `"{\"sku\": 7"`)

	wantProblem(t, g.Get(records+"?cursor=%21"), 400, "bad-request", "next_cursor")
	wantProblem(t, g.Get("/v1/topics/__consumer_offsets/records"), 404, "unknown-topic", "does not open")
}
