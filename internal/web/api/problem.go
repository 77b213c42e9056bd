package api

import (
	"bytes"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"schemagate/internal/halt"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

const problemJSON = "application/problem+json"

// problemDocument is RFC 9457's.
type problemDocument struct {
	Type      string                `json:"type"`
	Title     string                `json:"title"`
	Status    int                   `json:"status"`
	Detail    string                `json:"detail"`
	Retriable bool                  `json:"retriable"`
	Halt      *halt.Halt            `json:"halt,omitzero"`
	Counts    map[ingest.Status]int `json:"counts,omitzero"`
	Results   jsontext.Value        `json:"results,omitzero"`
}

// answerError answers for every handler that returns an error, and for the router.
func (a *api) answerError(err error, c echo.Context) {
	switch method, path := c.Request().Method, c.Request().URL.Path; {
	case errors.Is(err, echo.ErrNotFound):
		err = problem.UnknownRoute.New("nothing is at %.200q; records go to POST /v1/topics/{topic}/records", path)
	case errors.Is(err, echo.ErrMethodNotAllowed):
		err = problem.MethodNotAllowed.New("%.20s is not allowed here; use %s", method, c.Response().Header().Get("Allow"))
	}
	// A write that fails now means that the caller has gone.
	if !c.Response().Committed {
		_ = a.writeProblem(c, err, produceReply{})
	}
}

func (a *api) writeProblem(c echo.Context, err error, records produceReply) error {
	document := a.startProblem(c, err)
	if records.results != nil {
		var results bytes.Buffer
		if err := records.encodeResults(&results); err != nil {
			return err
		}
		document.Counts, document.Results = ingest.Counts(records.results), results.Bytes()
	}
	return writeJSON(c, document.Status, problemJSON, document)
}

// startProblem logs what is the gateway's fault, sets the reply's headers, and
// returns its document.
func (a *api) startProblem(c echo.Context, err error) problemDocument {
	err = problem.ForRequest(c.Request().Context(), err)
	known := problem.Of(err)
	kind := known.Kind
	if kind.Status >= http.StatusInternalServerError && kind != problem.NotReady {
		a.failures.now(kind, func() { a.Logger.Error("requests are failing", "problem", kind.Name, "cause", err) })
	}
	if wait := known.RetryAfterHeader(); wait != "" {
		c.Response().Header().Set("Retry-After", wait)
	}
	document := problemDocument{Type: kind.Type(), Title: kind.Title, Status: kind.Status, Detail: known.Detail, Retriable: kind.Retriable}
	if halted, ok := errors.AsType[*halt.Error](err); ok {
		document.Halt = halted.Halt
	}
	return document
}

// failureLog keeps an outage from writing a log line for every request.
type failureLog struct {
	kinds sync.Map // problem.Kind to *rate.Sometimes
}

func (f *failureLog) now(kind problem.Kind, log func()) {
	limiter, _ := f.kinds.LoadOrStore(kind, &rate.Sometimes{Interval: 10 * time.Second})
	limiter.(*rate.Sometimes).Do(log)
}

var replyOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

func writeJSON[Reply any](c echo.Context, status int, contentType string, reply Reply) error {
	body, err := json.Marshal(reply, replyOptions)
	if err != nil {
		return err
	}
	return writeBody(c, status, contentType, append(body, '\n'))
}

var noSniffing = []string{"nosniff"}

func writeBody(c echo.Context, status int, contentType string, body []byte) error {
	header := c.Response().Header()
	header["X-Content-Type-Options"] = noSniffing
	header["Content-Type"] = []string{contentType}
	c.Response().WriteHeader(status)
	_, err := c.Response().Write(body)
	return err
}
