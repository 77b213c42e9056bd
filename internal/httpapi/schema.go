package httpapi

import (
	"bytes"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/httpreq"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
	"schemagate/internal/schemacheck"
)

type schemaRoutes struct {
	rollout *rollout.Manager
	checker *schemacheck.Checker
}

func (a *api) routeSchema(router *echo.Echo) {
	s := schemaRoutes{a.Rollout, a.SchemaChecker}
	router.GET("/v1/topics/:topic/schema", s.status)
	router.POST("/v1/topics/:topic/schema/check", s.check)
	router.POST("/v1/topics/:topic/schema/promote", s.promote)
	router.POST("/v1/topics/:topic/schema/rollback", s.rollback)
}

func schemaTarget(c echo.Context) (rollout.Target, error) {
	q := parseQuery(c.Request(), "record")
	return rollout.Target{Topic: httpreq.PathParam(c, "topic"), Record: q.values.Get("record")}, q.err
}

func (s schemaRoutes) status(c echo.Context) error {
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	status, err := s.rollout.Status(c.Request().Context(), target)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, status)
}

func (s schemaRoutes) check(c echo.Context) error {
	const bodyBytes = 4 << 20
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	// Other members are passed over, since a registry's body may have metadata and rules too.
	proposal, err := readSchemaBody[schemacheck.Proposal](c, bodyBytes, `{"schema":"…"}, with schemaType and references as a registry takes them`)
	if err != nil {
		return err
	}
	result, err := s.checker.Check(c.Request().Context(), target, proposal)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, result)
}

func (s schemaRoutes) promote(c echo.Context) error {
	type order struct {
		Force bool `json:"force"`
	}
	return takeRolloutStep(c, `empty, or {"force":true}`, func(target rollout.Target, by string, sent order) (rollout.Status, error) {
		return s.rollout.Promote(c.Request().Context(), target, by, sent.Force)
	})
}

func (s schemaRoutes) rollback(c echo.Context) error {
	return takeRolloutStep(c, "empty, or {}", func(target rollout.Target, by string, _ struct{}) (rollout.Status, error) {
		return s.rollout.Rollback(c.Request().Context(), target, by)
	})
}

func takeRolloutStep[Order any](c echo.Context, shape string, step func(rollout.Target, string, Order) (rollout.Status, error)) error {
	const bodyBytes = 16 << 10
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	by, err := httpreq.Producer(c.Request())
	if err != nil {
		return err
	}
	order, err := readSchemaBody[Order](c, bodyBytes, shape, json.RejectUnknownMembers(true))
	if err != nil {
		return err
	}
	status, err := step(target, by, order)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, status)
}

// readSchemaBody takes an empty body as the zero value.
func readSchemaBody[Body any](c echo.Context, limit int, shape string, options ...json.Options) (sent Body, _ error) {
	body, err := httpreq.ReadBody(c.Response().Writer, c.Request(), limit)
	if err != nil && problem.Of(err).Kind == problem.TooLarge {
		return sent, problem.TooLarge.New("the body is over %d bytes", limit)
	} else if err != nil {
		return sent, err
	}
	defer body.Release()
	if text := bytes.TrimSpace(bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF"))); len(text) > 0 && json.Unmarshal(text, &sent, options...) != nil {
		return sent, problem.BadRequest.New("the body must be %s", shape)
	}
	return sent, nil
}
