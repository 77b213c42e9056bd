package restproxy

import (
	"cmp"
	"fmt"
	"net/http"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

// v3Reply answers for one record. A batch adds the id, and leaves out a success's code.
type v3Reply struct {
	ID      string `json:"id,omitzero"`
	Code    int    `json:"error_code,omitzero"`
	Message string `json:"message,omitzero"`
	*placement
	diagnosis
}

type placement struct {
	ClusterID string      `json:"cluster_id"`
	Topic     string      `json:"topic_name"`
	Partition int         `json:"partition_id"`
	Offset    int64       `json:"offset"`
	Timestamp string      `json:"timestamp"`
	Key       *v3Part     `json:"key,omitzero"`
	Value     *v3Part     `json:"value,omitzero"`
	Warnings  []violation `json:"warnings,omitzero"`
}

type v3Part struct {
	Type    format `json:"type,omitzero"`
	Subject string `json:"subject,omitzero"`
	ID      int    `json:"schema_id,omitzero"`
	Version int    `json:"schema_version,omitzero"`
	Size    int    `json:"size"`
}

func (s *sequence) newReply(e *entry, result *ingest.Result) v3Reply {
	if !result.Status.OnTopic() {
		answer := v3Error(result)
		answer.ID, answer.diagnosis = e.id, diagnose(s.answered, result)
		return answer
	}
	return v3Reply{ID: e.id, Code: http.StatusOK, diagnosis: diagnose(s.answered, result), placement: &placement{
		ClusterID: s.cluster,
		Topic:     s.common.Topic,
		Partition: result.Partition,
		Offset:    result.Offset,
		Timestamp: result.Time.UTC().Format("2006-01-02T15:04:05.000Z"),
		Key:       newV3Part(e.key, result.Key),
		Value:     newV3Part(e.value, result.Value),
		Warnings:  appendViolations(nil, s.answered, result.Warnings),
	}}
}

func newV3Part(sent part, written contract.PartInfo) *v3Part {
	if !sent.given && written.Size < 0 {
		return nil
	}
	described := &v3Part{Type: sent.format, Size: max(written.Size, 0)}
	if schema := written.Schema; schema != nil {
		described.Type = cmp.Or(sent.format, schemaFormats[schema.Format])
		described.Subject, described.ID, described.Version = schema.Subject, schema.ID, schema.Version
	}
	return described
}

// v3Error follows REST Proxy: Kafka's failures keep their long codes, and the
// others have the HTTP status as their code and the long one in their message.
func v3Error(result *ingest.Result) v3Reply {
	message := explain(result)
	switch {
	case result.Status == ingest.Unknown:
		return v3Reply{Code: codeRetriable, Message: message}
	case result.Err == nil:
		return v3Reply{Code: http.StatusBadRequest, Message: "Bad Request: " + message}
	}
	switch status, code := statusAndCode(problem.Of(result.Err).Kind); code {
	case status, codeRetriable, codeDenied:
		return v3Reply{Code: code, Message: message}
	case codeNoTopic:
		return v3Reply{Code: codeNoTopicPartition, Message: message}
	default:
		return v3Reply{Code: status, Message: fmt.Sprintf("Error: %d : %s", code, message)}
	}
}
