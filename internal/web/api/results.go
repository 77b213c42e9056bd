package api

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/jsonappend"
	"schemagate/internal/web"
	"schemagate/validate"
)

// produceReply says what happened to each of a request's records.
type produceReply struct {
	results []ingest.Result
	// lines has each record's line, for NDJSON only.
	lines []int
	// minimal leaves accepted records out, unless they have warnings.
	minimal bool
	// countsOnly leaves every record out. It is for log shippers, which may take a long reply for a failure.
	countsOnly bool
	// warnings are about the whole request. They are given with its first record.
	warnings []validate.Violation
	turns    *inflight.Reservation
}

// write answers a request, given the pipeline's error.
func (r produceReply) write(c *web.Context, failure error) error {
	if r.results == nil && failure != nil {
		return failure
	}
	if len(r.warnings) > 0 && len(r.results) > 0 {
		r.results = slices.Clone(r.results) // The idempotency window may hold them too.
		r.results[0].Warnings = slices.Concat(r.results[0].Warnings, r.warnings)
	}
	if r.minimal, r.countsOnly = prefers(c, "return", "minimal"), prefers(c, "results", "none"); failure == nil {
		return c.WriteEncoded(echo.MIMEApplicationJSON, r.encode)
	}
	document := c.StartProblem(failure)
	return c.WriteEncoded(web.ProblemJSON, func(out *bytes.Buffer) (int, error) { return document.Status, r.encodeFailure(out, document) })
}

// encodeFailure is for a request that failed after its records were judged.
func (r produceReply) encodeFailure(out *bytes.Buffer, document web.ProblemDocument) error {
	head := struct {
		web.ProblemDocument
		Counts map[ingest.Status]int `json:"counts,omitzero"`
	}{document, ingest.Counts(r.results)}
	if err := json.MarshalWrite(out, head, web.JSONOptions); err != nil {
		return err
	}
	out.Truncate(out.Len() - len("}")) // Given the results as a member, the library would parse them again.
	r.endWithResults(out)
	return nil
}

func (r produceReply) encode(out *bytes.Buffer) (status int, err error) {
	out.WriteString(`{"counts":`)
	if status = http.StatusOK; r.allAccepted() {
		out.Write(append(jsonappend.Number(out.AvailableBuffer(), `{"accepted":`, len(r.results)), '}'))
	} else {
		counts := ingest.Counts(r.results)
		status, err = statusOf(counts), json.MarshalWrite(out, counts, web.JSONOptions)
	}
	r.endWithResults(out)
	return status, err
}

func (r produceReply) allAccepted() bool {
	for i := range r.results {
		if r.results[i].Status != ingest.Accepted {
			return false
		}
	}
	return len(r.results) > 0
}

// endWithResults writes the reply's last member, and closes it.
func (r produceReply) endWithResults(out *bytes.Buffer) {
	out.WriteString(`,"results":[`)
	start := out.Len()
	defer r.turns.EndTurn()
	for i := range r.results {
		r.turns.Pace(i)
		result := &r.results[i]
		if r.countsOnly || r.minimal && result.Status == ingest.Accepted && len(result.Warnings) == 0 {
			continue
		}
		if out.Len() > start {
			out.WriteByte(',')
		}
		out.Write(r.appendResult(out.AvailableBuffer(), i, result))
	}
	out.WriteString("]}\n")
}

// appendResult writes by hand, because reflection would cost half as much as checking the record.
func (r produceReply) appendResult(dst []byte, index int, result *ingest.Result) []byte {
	dst = jsonappend.Number(dst, `{"index":`, index)
	if len(r.lines) > 0 && (result.Invalid() || len(result.Warnings) > 0) {
		dst = jsonappend.Number(dst, `,"line":`, r.lines[index])
	}
	dst = append(append(append(dst, `,"status":"`...), result.Status...), '"')
	if result.Status.OnTopic() {
		dst = jsonappend.Number(jsonappend.Number(dst, `,"partition":`, result.Partition), `,"offset":`, result.Offset)
	}
	if result.DeadLetter != "" {
		dst = jsonappend.Text(dst, `,"dead_letter":`, result.DeadLetter)
	}
	if schema := result.Value.Schema; schema != nil {
		dst = jsonappend.Number(dst, `,"schema_id":`, schema.ID)
	}
	if schema := result.Key.Schema; schema != nil {
		dst = jsonappend.Number(dst, `,"key_schema_id":`, schema.ID)
	}
	if result.Err != nil {
		dst = jsonappend.Text(dst, `,"error":`, result.Err.Error())
	}
	if len(result.Violations) > 0 {
		dst = jsonappend.Violations(append(dst, `,"violations":`...), result.Violations)
	}
	if result.Truncated {
		dst = append(dst, `,"more_violations":true`...)
	}
	if len(result.Warnings) > 0 {
		dst = jsonappend.Violations(append(dst, `,"warnings":`...), result.Warnings)
	}
	return append(dst, '}')
}

// statusOf is the HTTP status of a request that did not fail.
func statusOf(counts map[ingest.Status]int) int {
	switch {
	case counts[ingest.Rejected] > 0:
		return http.StatusMultiStatus
	case counts[ingest.Observed] > 0, counts[ingest.DeadLettered] > 0, counts[ingest.Dropped] > 0:
		return http.StatusAccepted
	}
	return http.StatusOK
}
