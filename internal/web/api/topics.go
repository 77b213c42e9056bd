package api

import (
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/halt"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

func (a *api) routeTopics(router *echo.Echo) {
	router.GET("/v1/topics", a.listTopics)
	router.GET("/v1/topics/:topic", a.showTopic)
	router.POST("/v1/topics/:topic/halt", a.halt)
	router.POST("/v1/topics/:topic/resume", a.resume)
}

func (a *api) scope(c echo.Context) access.Scope { return access.ScopeOf(c, a.Config.Now()) }

func (a *api) listTopics(c echo.Context) error {
	const defaultLimit, mostLimit = 100, 1000
	q := parseQuery(c.Request(), "cursor", "limit")
	limit := q.number("limit", defaultLimit, 1, mostLimit)
	if q.err != nil {
		return q.err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, a.Overview.List(c.Request().Context(), a.scope(c), q.values.Get("cursor"), limit))
}

func (a *api) showTopic(c echo.Context) error {
	name := web.PathParam(c, "topic")
	if strings.Contains(name, "/") { // a route's last parameter takes the rest of the path
		return echo.ErrNotFound
	}
	topic, err := a.Overview.Topic(c.Request().Context(), a.scope(c), name)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, topic)
}

type haltsReply struct {
	Lifted  []halt.Halt `json:"lifted,omitzero"`
	Halts   []halt.Halt `json:"halts"`
	Warning string      `json:"warning,omitzero"`
}

func (a *api) halt(c echo.Context) error {
	order, err := a.readOrder(c)
	if err != nil {
		return err
	}
	halts, warning, err := a.Pipeline.Halt(c.Request().Context(), order)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, haltsReply{Halts: halts, Warning: warning})
}

func (a *api) resume(c echo.Context) error {
	order, err := a.readOrder(c)
	if err != nil {
		return err
	}
	lifted, left, err := a.Pipeline.Resume(c.Request().Context(), order)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, haltsReply{Lifted: lifted, Halts: left})
}

// readOrder is strict: a misspelt or misplaced "producer" must not stop, or
// start, everyone.
func (a *api) readOrder(c echo.Context) (ingest.Order, error) {
	const bodyBytes = 16 << 10
	const shape = `empty, or {"reason":"…","producer":"…"} with both optional`
	if c.Request().URL.RawQuery != "" {
		return ingest.Order{}, problem.BadRequest.New("this route takes no parameters: the body must be %s", shape)
	}
	type order struct {
		Reason   string `json:"reason"`
		Producer string `json:"producer"`
	}
	sent, err := readOptional[order](a, c, bodyBytes, shape, json.RejectUnknownMembers(true))
	return ingest.Order{Topic: web.PathParam(c, "topic"), Producer: sent.Producer, By: access.CallerOf(c).Name, Reason: sent.Reason}, err
}
