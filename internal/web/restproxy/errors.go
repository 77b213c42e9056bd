package restproxy

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
	"schemagate/validate"
)

// REST Proxy's error codes. Where it has none, the code is the HTTP status.
const (
	codeUnauthenticated  = 40101
	codeDenied           = 40301
	codeNoTopic          = 40401
	codeNoPartition      = 40402
	codeNoTopicPartition = 40403 // v3 gives this for an unknown topic or partition
	codeNoSchema         = 42207
	codeFatal            = 50002
	codeRetriable        = 50003
)

// unprocessable is a body that is JSON, but not what the protocol asks for.
var unprocessable = problem.Kind{Name: "unprocessable", Status: http.StatusUnprocessableEntity}

type errorReply struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
	diagnosis
}

// diagnosis is what the gateway adds to REST Proxy's errors, and to the success of an observed record.
type diagnosis struct {
	Status     ingest.Status `json:"status,omitzero"`
	DeadLetter string        `json:"dead_letter,omitzero"`
	Violations []violation   `json:"violations,omitzero"`
	Truncated  bool          `json:"more_violations,omitzero"`
}

type violation struct {
	// Index is the record's place in its request or stream, counting from 0.
	Index int `json:"index"`
	validate.Violation
}

func appendViolations(list []violation, index int, found []validate.Violation) []violation {
	for _, each := range found {
		list = append(list, violation{index, each})
	}
	return list
}

func diagnose(index int, result *ingest.Result) diagnosis {
	if result.Status == ingest.Accepted {
		return diagnosis{}
	}
	return diagnosis{result.Status, result.DeadLetter, appendViolations(nil, index, result.Violations), result.Truncated}
}

// explain says why a record is not known to be on the topic. Most clients show
// only this text, so it holds the first violation and the dead letter's id.
func explain(result *ingest.Result) string {
	switch {
	case result.Status == ingest.Unknown:
		return "outcome unknown: the record may have been stored, so sending it again may store it twice: " + problem.Of(result.Err).Detail
	case result.Err != nil:
		return problem.Of(result.Err).Detail
	case result.DeadLetter != "":
		return fmt.Sprintf("the record is invalid and was kept as dead letter %s, so do not send it again: %s", result.DeadLetter, firstViolation(result))
	case result.Status == ingest.Dropped:
		return "the record is invalid and was dropped, as the topic's policy says: " + firstViolation(result)
	case !result.Writable():
		return "the record is invalid: " + firstViolation(result)
	}
	return "the record was not written, because another record of the request is invalid"
}

func firstViolation(result *ingest.Result) string {
	first := &result.Violations[0]
	text := first.Message
	if first.Path != "" {
		text = first.Path + ": " + text
	}
	if first.Hint != "" {
		text += " (" + first.Hint + ")"
	}
	if others := len(result.Violations) - 1; others > 0 {
		text += fmt.Sprintf(", and %d more in violations", others)
	}
	return text
}

// statusAndCode translates a problem. An outage is always a 503, even where REST Proxy gives a
// 4xx, because a 4xx tells a client not to send its records again.
func statusAndCode(kind problem.Kind) (status, code int) {
	switch {
	case kind == problem.UnknownTopic:
		return http.StatusNotFound, codeNoTopic
	case kind == problem.UnknownPartition:
		return http.StatusNotFound, codeNoPartition
	case kind == problem.UnknownSchema:
		return http.StatusUnprocessableEntity, codeNoSchema
	case kind == problem.Unauthenticated:
		return http.StatusUnauthorized, codeUnauthenticated
	case kind == problem.KafkaDenied, kind == problem.Forbidden:
		return http.StatusForbidden, codeDenied
	case kind.Status == http.StatusServiceUnavailable:
		return kind.Status, codeRetriable
	}
	return kind.Status, kind.Status
}

func (h *Handlers) writeError(c *web.Context, v version, err error) {
	if h.logFailure(c.Request().Context(), err); c.Response().Committed {
		return
	}
	known := c.Explain(err)
	status, code := statusAndCode(known.Kind)
	if v == v3 && (code == codeNoTopic || code == codeNoPartition) {
		code = codeNoTopicPartition
	}
	if status == http.StatusUnauthorized {
		c.Response().Header().Add("WWW-Authenticate", `Basic realm="schemagate"`) // some clients send a password only when asked for one
	}
	_ = reply(c, v, status, errorReply{Code: code, Message: known.Detail}) // it always encodes
}

// logFailure logs a failure of the gateway's own, at most once in 10 seconds. It ignores nil
// and the caller's mistakes.
func (h *Handlers) logFailure(ctx context.Context, err error) {
	if err = problem.ForRequest(ctx, err); err == nil {
		return
	}
	if kind := problem.Of(err).Kind; kind.Status >= http.StatusInternalServerError {
		h.failureLog.Do(func() { h.Logger.Error("REST Proxy requests are failing", "problem", kind.Name, "cause", err) })
	}
}

func reply[Reply any](c *web.Context, v version, status int, content Reply) error {
	return web.WriteJSON(c, status, replyType(c, v), content)
}

// replyType refuses no Accept header, since every reply is JSON.
func replyType(c *web.Context, v version) string {
	const v2Type = "application/vnd.kafka.v2+json"
	accept := c.Request().Header.Get("Accept")
	if v == v3 || strings.Contains(accept, echo.MIMEApplicationJSON) && !strings.Contains(accept, v2Type) {
		return echo.MIMEApplicationJSON
	}
	return v2Type
}
