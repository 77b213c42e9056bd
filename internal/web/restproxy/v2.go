package restproxy

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/jsonappend"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

type v2Offset struct {
	Partition *int    `json:"partition"`
	Offset    *int64  `json:"offset"`
	Code      *int    `json:"error_code"`
	Error     *string `json:"error"`
	diagnosis
	Warnings []violation `json:"warnings,omitzero"`
}

func (h *Handlers) produceV2(c *web.Context) error {
	to, err := h.destination(c)
	if err != nil {
		return err
	}
	f, err := v2Format(c.MediaType())
	if err != nil {
		return err
	}
	body, err := to.readBody()
	if err != nil {
		return err
	}
	defer body.Release()
	// Keys and values in base64 are decoded into copies.
	if err := body.Memory().Take(len(body.Bytes())); err != nil {
		return err
	}
	list := ingest.NewList(c.Settings.Limits, body.Memory())
	defer list.Release()
	parsed, err := parseV2(body.Bytes(), f, &list)
	if err != nil {
		return err
	}
	if err := usePathPartition(c, list.Records); err != nil {
		return err
	}
	ctx := c.Request().Context()
	request, err := to.request(ctx, parsed.key, parsed.value, list.Records)
	if err != nil {
		return err
	}
	list.Fill(request)
	results, err := h.Pipeline.Ingest(ctx, c.Settings, request)
	c.NoteProblem(problem.ForRequest(ctx, err))
	if err != nil && noneStored(results) {
		switch kind := problem.Of(err).Kind; {
		case results == nil, kind == problem.UnknownTopic, kind == problem.UnknownPartition, kind == problem.Halted, kind == problem.HaltUnconfirmed:
			return err
		case kind == problem.InvalidRecords:
			return reply(c, v2, http.StatusBadRequest, invalidRequest(err, results))
		}
	}
	h.logFailure(ctx, err)
	return c.WriteEncoded(replyType(c, v2), func(out *bytes.Buffer) (int, error) { return encodeV2Reply(out, results) })
}

// usePathPartition gives the path's partition to the records that name none.
func usePathPartition(c *web.Context, records []contract.Record) error {
	if len(c.ParamNames()) == 1 {
		return nil
	}
	partition, err := pathPartition(c)
	for i := range records {
		if records[i].Partition == nil {
			records[i].Partition = &partition
		}
	}
	return err
}

func pathPartition(c *web.Context) (int, error) {
	partition, err := strconv.ParseUint(c.Param("partition"), 10, 31)
	if err != nil {
		return 0, problem.UnknownPartition.New("%.40q is not the number of a partition", c.Param("partition"))
	}
	return int(partition), nil
}

func noneStored(results []ingest.Result) bool {
	counts := ingest.Counts(results)
	return counts[ingest.Accepted]+counts[ingest.Observed]+counts[ingest.DeadLettered]+counts[ingest.Unknown] == 0
}

func invalidRequest(cause error, results []ingest.Result) errorReply {
	answer := errorReply{Code: http.StatusBadRequest}
	for i := range results {
		if result := &results[i]; !result.Writable() {
			if answer.Violations == nil {
				answer.Message = fmt.Sprintf("Bad Request: %v. records[%d]: %s", cause, i, firstViolation(result))
			}
			answer.Violations = appendViolations(answer.Violations, i, result.Violations)
			answer.Truncated = answer.Truncated || result.Truncated
		}
	}
	return answer
}

// encodeV2Reply answers 200 even if records failed, as REST Proxy does, unless Kafka denied access.
func encodeV2Reply(out *bytes.Buffer, results []ingest.Result) (status int, err error) {
	var key, value *contract.SchemaVersion
	status = http.StatusOK
	out.WriteString(`{"offsets":[`)
	for i := range results {
		result := &results[i]
		key, value = cmp.Or(key, result.Key.Schema), cmp.Or(value, result.Value.Schema)
		if i > 0 {
			out.WriteByte(',')
		}
		if result.Status == ingest.Accepted && len(result.Warnings) == 0 {
			placed := jsonappend.Number(jsonappend.Number(out.AvailableBuffer(), `{"partition":`, result.Partition), `,"offset":`, result.Offset)
			out.Write(append(placed, `,"error_code":null,"error":null}`...))
			continue
		}
		offset := newV2Offset(i, result)
		if offset.Code != nil && *offset.Code == codeDenied {
			status = http.StatusForbidden
		}
		if err := json.MarshalWrite(out, &offset, web.JSONOptions); err != nil {
			return 0, err
		}
	}
	out.WriteString(`],"key_schema_id":` + idOrNull(key) + `,"value_schema_id":` + idOrNull(value) + "}\n")
	return status, nil
}

func idOrNull(schema *contract.SchemaVersion) string {
	if schema == nil {
		return "null"
	}
	return strconv.Itoa(schema.ID)
}

func newV2Offset(index int, result *ingest.Result) v2Offset {
	if !result.Status.OnTopic() {
		return v2Offset{Code: new(v2Code(result)), Error: new(explain(result)), diagnosis: diagnose(index, result)}
	}
	return v2Offset{
		Partition: &result.Partition, Offset: &result.Offset, diagnosis: diagnose(index, result), Warnings: appendViolations(nil, index, result.Warnings),
	}
}

func v2Code(result *ingest.Result) int {
	switch {
	case result.Status == ingest.Unknown:
		return codeRetriable
	case result.Err == nil:
		return codeFatal
	}
	switch kind := problem.Of(result.Err).Kind; {
	case kind == problem.KafkaDenied:
		return codeDenied
	case kind.Retriable:
		return codeRetriable
	}
	return codeFatal
}
