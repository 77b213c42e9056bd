package httpapi

import (
	"net/http"

	"schemagate/internal/ingest"
	"schemagate/validate"
)

type produceReply struct {
	Counts  map[ingest.Status]int `json:"counts"`
	Results []recordResult        `json:"results"`
}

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

// newProduceReply leaves accepted records out if minimal, unless they have warnings.
func newProduceReply(results []ingest.Result, lines []int, minimal bool) produceReply {
	reply := produceReply{Counts: ingest.Counts(results), Results: []recordResult{}}
	if !minimal {
		reply.Results = make([]recordResult, 0, len(results))
	}
	for i := range results {
		result := &results[i]
		if minimal && result.Status == ingest.Accepted && len(result.Warnings) == 0 {
			continue
		}
		entry := newRecordResult(i, result)
		if lines != nil && (result.Invalid() || len(result.Warnings) > 0) {
			entry.Line = lines[i]
		}
		reply.Results = append(reply.Results, entry)
	}
	return reply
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
	if result.Status == ingest.Accepted {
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

// status is that of a request that did not fail.
func (r produceReply) status() int {
	switch {
	case r.Counts[ingest.Rejected] > 0:
		return http.StatusMultiStatus
	case r.Counts[ingest.DeadLettered] > 0, r.Counts[ingest.Dropped] > 0:
		return http.StatusAccepted
	}
	return http.StatusOK
}
