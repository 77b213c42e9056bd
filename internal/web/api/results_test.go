package api

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/web"
	"schemagate/validate"
)

func TestRepliesSpelledByHandAreThoseOfReflection(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	schemas := []*contract.SchemaVersion{nil, {ID: 1}, {ID: 100_042}}
	for range 500 {
		reply := produceReply{results: make([]ingest.Result, random.IntN(4)), minimal: random.IntN(3) == 0, turns: new(inflight.Reservation)}
		want := struct {
			Counts  map[ingest.Status]int `json:"counts"`
			Results []recordResult        `json:"results"`
		}{}
		for i := range reply.results {
			result := &reply.results[i]
			*result = ingest.Result{Status: ingest.Accepted, Partition: random.IntN(3), Offset: random.Int64() >> random.IntN(64)}
			result.Value.Schema, result.Key.Schema = schemas[random.IntN(3)], schemas[random.IntN(3)]
			switch fault := []validate.Violation{{Message: "a \"quoted\" <name>"}}; random.IntN(6) {
			case 0:
				result.Status, result.Violations, result.DeadLetter = ingest.DeadLettered, fault, "id"
			case 1:
				result.Warnings = fault
			default:
				if reply.minimal {
					continue
				}
			}
			want.Results = append(want.Results, newRecordResult(i, result))
		}
		want.Counts = ingest.Counts(reply.results)
		wantText, err := json.Marshal(want, web.JSONOptions)
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		if status, err := reply.encode(&got); err != nil || status != statusOf(want.Counts) || got.String() != string(wantText)+"\n" {
			t.Fatalf("got %d, %v:\n%swant\n%s", status, err, &got, wantText)
		}
	}
}
