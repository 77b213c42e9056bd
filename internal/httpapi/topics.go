package httpapi

import (
	"bytes"
	"net/http"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/halt"
	"schemagate/internal/httpreq"
	"schemagate/internal/ingest"
	"schemagate/internal/overview"
	"schemagate/internal/problem"
)

type topicRoutes struct {
	pipeline *ingest.Pipeline
	overview *overview.Reader
}

func (a *api) routeTopics(router *echo.Echo) {
	t := topicRoutes{a.Pipeline, a.Overview}
	router.GET("/v1/topics", t.list)
	router.GET("/v1/topics/:topic", t.show)
	router.POST("/v1/topics/:topic/halt", t.halt)
	router.POST("/v1/topics/:topic/resume", t.resume)
}

func (t topicRoutes) list(c echo.Context) error {
	const defaultLimit, mostLimit = 100, 1000
	q := parseQuery(c.Request(), "cursor", "limit")
	limit := q.number("limit", defaultLimit, 1, mostLimit)
	if q.err != nil {
		return q.err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, t.overview.List(c.Request().Context(), q.values.Get("cursor"), limit))
}

func (t topicRoutes) show(c echo.Context) error {
	name := httpreq.PathParam(c, "topic")
	if strings.Contains(name, "/") { // a route's last parameter takes the rest of the path
		return echo.ErrNotFound
	}
	topic, err := t.overview.Topic(c.Request().Context(), name)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, topic)
}

type haltsReply struct {
	Lifted []halt.Halt `json:"lifted,omitzero"`
	Halts  []halt.Halt `json:"halts"`
}

func (t topicRoutes) halt(c echo.Context) error {
	order, err := readOrder(c)
	if err != nil {
		return err
	}
	halts, err := t.pipeline.Halt(c.Request().Context(), order)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, haltsReply{Halts: halts})
}

func (t topicRoutes) resume(c echo.Context) error {
	order, err := readOrder(c)
	if err != nil {
		return err
	}
	lifted, left, err := t.pipeline.Resume(c.Request().Context(), order)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, haltsReply{Lifted: lifted, Halts: left})
}

// readOrder is strict: a misspelt or misplaced "producer" must not stop, or
// start, everyone.
func readOrder(c echo.Context) (ingest.Order, error) {
	const bodyBytes, reasonBytes, producerBytes = 16 << 10, 1000, 128
	const shape = `the body must be empty, or {"reason":"…","producer":"…"} with both optional`
	by, err := httpreq.Producer(c.Request())
	if err != nil {
		return ingest.Order{}, err
	}
	if c.Request().URL.RawQuery != "" {
		return ingest.Order{}, problem.BadRequest.New("this route takes no parameters: %s", shape)
	}
	body, err := httpreq.ReadBody(c.Response().Writer, c.Request(), bodyBytes)
	if err != nil && problem.Of(err).Kind == problem.TooLarge {
		return ingest.Order{}, problem.TooLarge.New("the body is over %d bytes", bodyBytes)
	} else if err != nil {
		return ingest.Order{}, err
	}
	defer body.Release()
	var sent struct {
		Reason   string `json:"reason"`
		Producer string `json:"producer"`
	}
	if text := bytes.TrimSpace(bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF"))); len(text) > 0 {
		err = json.Unmarshal(text, &sent, json.RejectUnknownMembers(true))
	}
	switch {
	case err != nil:
		err = problem.BadRequest.New("%s", shape)
	case len(sent.Reason) > reasonBytes:
		err = problem.BadRequest.New("the reason is over %d bytes", reasonBytes)
	case len(sent.Producer) > producerBytes || strings.ContainsFunc(sent.Producer, unicode.IsControl) || sent.Producer != strings.Trim(sent.Producer, " "):
		err = problem.BadRequest.New("no producer can have that name: a name is at most %d bytes, with no control characters and no spaces around it", producerBytes)
	}
	return ingest.Order{Topic: httpreq.PathParam(c, "topic"), Producer: sent.Producer, By: by, Reason: sent.Reason}, err
}
