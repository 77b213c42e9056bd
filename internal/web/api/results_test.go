package api

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/web"
	"schemagate/validate"
)

type recordResult struct {
	Index       int                  `json:"index"`
	Line        int                  `json:"line,omitzero"`
	Status      ingest.Status        `json:"status"`
	Partition   *int                 `json:"partition,omitzero"`
	Offset      *int64               `json:"offset,omitzero"`
	DeadLetter  string               `json:"dead_letter,omitzero"`
	SchemaID    int                  `json:"schema_id,omitzero"`
	KeySchemaID int                  `json:"key_schema_id,omitzero"`
	Error       string               `json:"error,omitzero"`
	Violations  []validate.Violation `json:"violations,omitzero"`
	Truncated   bool                 `json:"more_violations,omitzero"`
	Warnings    []validate.Violation `json:"warnings,omitzero"`
}

func newRecordResult(index int, result *ingest.Result) recordResult {
	entry := recordResult{
		Index:      index,
		Status:     result.Status,
		DeadLetter: result.DeadLetter,
		Violations: result.Violations,
		Truncated:  result.Truncated,
		Warnings:   result.Warnings,
	}
	if result.Status.OnTopic() {
		entry.Partition, entry.Offset = &result.Partition, &result.Offset
	}
	if result.Value.Schema != nil {
		entry.SchemaID = result.Value.Schema.ID
	}
	if result.Key.Schema != nil {
		entry.KeySchemaID = result.Key.Schema.ID
	}
	if result.Err != nil {
		entry.Error = result.Err.Error()
	}
	return entry
}

func TestRepliesSpelledByHandAreThoseOfReflection(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	schemas := []*contract.SchemaVersion{nil, {ID: 1}, {ID: 100_042}}
	for range 500 {
		reply := produceReply{results: make([]ingest.Result, random.IntN(4)), minimal: random.IntN(3) == 0, turns: new(inflight.Reservation)}
		if random.IntN(2) == 0 {
			reply.lines = []int{1, 3, 4}
		}
		want := struct {
			*web.ProblemDocument
			Counts  map[ingest.Status]int `json:"counts"`
			Results []recordResult        `json:"results"`
		}{}
		for i := range reply.results {
			result := &reply.results[i]
			*result = ingest.Result{Status: ingest.Accepted, Partition: random.IntN(3), Offset: random.Int64() >> random.IntN(64)}
			result.Value.Schema, result.Key.Schema = schemas[random.IntN(3)], schemas[random.IntN(3)]
			switch fault := []validate.Violation{{Message: "a \"quoted\" <name>"}}; random.IntN(8) {
			case 0:
				result.Status, result.Violations, result.DeadLetter = ingest.DeadLettered, fault, "id"
			case 1:
				result.Warnings = fault
			case 2:
				result.Status, result.Violations, result.Truncated = ingest.Observed, fault, true
			case 3:
				result.Status, result.Err = ingest.Failed, errors.New("a \"quoted\" \xff reason")
			default:
				if reply.minimal {
					continue
				}
			}
			entry := newRecordResult(i, result)
			if reply.lines != nil && len(result.Violations)+len(result.Warnings) > 0 {
				entry.Line = reply.lines[i]
			}
			want.Results = append(want.Results, entry)
		}
		want.Counts = ingest.Counts(reply.results)
		var got bytes.Buffer
		var err error
		status := statusOf(want.Counts)
		if random.IntN(2) == 0 {
			status, err = reply.encode(&got)
		} else {
			want.ProblemDocument = &web.ProblemDocument{Status: 422, Detail: "it ends in }"}
			err = reply.encodeFailure(&got, *want.ProblemDocument)
		}
		wantText, wantErr := json.Marshal(want, web.JSONOptions)
		if errors.Join(err, wantErr) != nil || status != statusOf(want.Counts) || got.String() != string(wantText)+"\n" {
			t.Fatalf("got %d, %v:\n%swant %v:\n%s", status, err, &got, wantErr, wantText)
		}
	}
}
