package kafkaproxy

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

const (
	// maxMessageBytes bounds the text for one batch or record, and maxAnswerTextBytes all the text in an answer.
	maxMessageBytes, maxAnswerTextBytes = 2 << 10, 256 << 10
	// recordErrorCost is the memory for a record's error without its text, in a growing list and in the answer.
	recordErrorCost = 80
)

// refusal is the proxy's own answer for one partition.
type refusal struct {
	code    *kerr.Error
	message string
	records []kmsg.ProduceResponseTopicPartitionErrorRecord
	// kind is set if the client may write to the topic, so that the refusal can be counted.
	kind problem.Kind
}

// damaged is for a batch whose bytes do not match its checksum. A broker lets the client send that again.
var damaged = problem.Kind{Name: "corrupt-batch"}

// finalCodes has the problems that a client must not retry. Every other gets NOT_ENOUGH_REPLICAS, which all clients do retry.
var finalCodes = map[problem.Kind]*kerr.Error{
	problem.InvalidRecords:   kerr.InvalidRecord,
	problem.BadRequest:       kerr.InvalidRecord,
	problem.ReservedHeader:   kerr.InvalidRecord,
	problem.UnknownSchema:    kerr.InvalidRecord,
	problem.TooLarge:         kerr.MessageTooLarge,
	problem.Halted:           kerr.PolicyViolation,
	problem.VersionNotActive: kerr.PolicyViolation,
	problem.VersionRetired:   kerr.PolicyViolation,
	damaged:                  kerr.CorruptMessage,
}

func refusalFor(err error) *refusal {
	cause := problem.Of(err)
	code := finalCodes[cause.Kind]
	if code == nil {
		code = kerr.NotEnoughReplicas
	}
	return &refusal{code: code, message: cause.Detail, kind: cause.Kind}
}

// isRetried reports whether a client may send the same records again. Java splits a batch that is too large.
func (r *refusal) isRetried() bool { return r.code.Retriable || r.code == kerr.MessageTooLarge }

// explain adds an error for each invalid record, with a text while room is left. Some clients
// show only the batch's message, so that gets the first.
func (r *refusal) explain(results []ingest.Result, room *int) {
	for i := range results {
		if results[i].Status != ingest.Rejected {
			continue
		}
		named := kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: int32(i)}
		if *room > 0 {
			named.ErrorMessage = new(describe(&results[i]))
			if *room -= len(*named.ErrorMessage); len(r.records) == 0 {
				r.message = fmt.Sprintf("%s. Record %d: %s", r.message, i, *named.ErrorMessage)
			}
		}
		r.records = append(r.records, named)
	}
}

// describe gives each violation as "path: what is wrong (hint)".
func describe(result *ingest.Result) string {
	var text strings.Builder
	for i := range result.Violations {
		v := &result.Violations[i]
		if i > 0 {
			text.WriteString("; ")
		}
		if where := strings.TrimSpace(v.Part + " " + v.Path); where != "" {
			text.WriteString(where + ": ")
		}
		if text.WriteString(v.Message); v.Hint != "" {
			text.WriteString(" (" + v.Hint + ")")
		}
	}
	return clip(text.String())
}

func clip(text string) string {
	if len(text) <= maxMessageBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessageBytes], "") + "…"
}
