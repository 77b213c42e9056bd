package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"schemagate/validate"
)

func TestEveryLimitHoldsOnEveryWayIn(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, `{"properties":{"n":{"items":{"type":"number"}}}}`)
	g := b.Start(`{limits: {record_bytes: 1000, body_bytes: 5000, records: 3, nesting: 6, number_length: 10, exponent: 10, steps: 200, violations: 2},
		topics: [{name: TOPIC, on_invalid: dead_letter}]}`)
	const fits, threeFaults = `{"n":[1]}`, `{"n":["a","b","c"]}`
	past := map[string][]string{
		"record_bytes":  {skuOfSize(1001)},
		"body_bytes":    {skuOfSize(5001)},
		"records":       slices.Repeat([]string{fits}, 4),
		"nesting":       {`{"x":[[[[[[1]]]]]]}`},
		"number_length": {`{"n":[12345678901]}`},
		"exponent":      {`{"n":[1e11]}`},
		"steps":         {`{"n":[` + strings.Repeat("1,", 300) + `1]}`},
	}
	stored := 0
	for _, way := range append(waysIn(id), replayWays(t, g, threeFaults)...) {
		for limit, values := range past {
			switch {
			case limit == "records" && (way.takesOne || way.isStream): // a stream has no limit on its length
				continue
			case limit == "body_bytes" && way.name == "console": // a form's limit follows from record_bytes
				limit, values = "record_bytes", []string{skuOfSize(270_000)}
			}
			if got := way.send(t, g, "p", values...); !strings.Contains(got.Body, "limits."+limit) {
				t.Errorf("%s, past %s: got %d %.1000s", way.name, limit, got.Status, got.Body)
			}
		}
		if got := way.send(t, g, "p", threeFaults); strings.Count(got.Body, "must be a number") < 2 || strings.Contains(got.Body, "/n/2") || strings.Contains(got.Body, "3 faults") {
			t.Errorf("%s, past violations: got %d %.1000s", way.name, got.Status, got.Body)
		}
		if way.send(t, g, "p", fits); !way.writesNothing {
			stored++
		}
	}
	wantPayloads(t, g, slices.Repeat([]string{fits}, stored)...)

	for _, route := range []string{"schema/check", "errant", "dead-letters/discard", "halt"} {
		wantProblem(t, g.Post("/v1/topics/TOPIC/"+route, proposal(skuOfSize(5001))), 413, "too-large", "limits.body_bytes")
	}
	awaitInFlight(t, g, isZero)
}

func TestHeadersOfAllRecordsTogetherAreBounded(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(`{limits: {record_bytes: 1000, body_bytes: 4000}, topics: [{name: TOPIC}]}`)
	native := `{"value":` + good + `,"headers":{` + strings.Repeat(`"a":"",`, 50) + `"a":""}}`
	v3 := `"value":{"type":"JSON","data":` + good + `},"headers":[` + strings.Repeat(`{"name":"a"},`, 50) + `{"name":"a"}]}`
	for path, body := range map[string]string{
		batch:                fmt.Sprintf(`{"records":[%s,%[1]s]}`, native),
		v3Records:            "{" + v3 + "{" + v3,
		v3Records + ":batch": fmt.Sprintf(`{"entries":[{"id":"a",%s,{"id":"b",%[1]s]}`, v3),
	} {
		if got := g.Post(path, body); got.Status != 413 || !strings.Contains(got.Body, "more than 100 headers") {
			t.Errorf("%s: got %d %s", path, got.Status, got.Body)
		}
	}
	wantPayloads(t, g)
}
