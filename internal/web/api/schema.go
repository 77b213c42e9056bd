package api

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/contract"
	"schemagate/internal/inspect/schemacheck"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
	"schemagate/internal/web"
)

func (a *api) routeSchema(router *echo.Echo) {
	router.GET("/v1/topics/:topic/schema", a.showSchema)
	router.POST("/v1/topics/:topic/schema/check", a.checkSchema)
	router.POST("/v1/topics/:topic/schema/promote", a.promote)
	router.POST("/v1/topics/:topic/schema/rollback", a.rollback)
}

func schemaTarget(c echo.Context) (contract.Target, error) {
	q := parseQuery(c.Request(), "record")
	return contract.Target{Topic: web.PathParam(c, "topic"), Record: q.values.Get("record")}, q.err
}

func (a *api) showSchema(c echo.Context) error {
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	status, err := a.Rollout.Status(c.Request().Context(), a.scope(c), target)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, status)
}

func (a *api) checkSchema(c echo.Context) error {
	const bodyBytes = 4 << 20
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	// Other members are passed over, since a registry's body may have metadata and rules too.
	proposal, err := readOptional[schemacheck.Proposal](a, c, bodyBytes, `{"schema":"…"}, with schemaType and references as a registry takes them`)
	if err != nil {
		return err
	}
	result, err := a.SchemaChecker.Check(c.Request().Context(), a.scope(c), target, proposal)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, result)
}

func (a *api) promote(c echo.Context) error {
	type order struct {
		Force   bool `json:"force"`
		Version *int `json:"version"`
	}
	return takeRolloutStep(a, c, `empty, or {"version":2,"force":true} with both optional`, func(target contract.Target, by string, sent order) (rollout.Status, error) {
		wanted := rollout.Promotion{By: by, Force: sent.Force}
		if sent.Version != nil {
			if wanted.Version = *sent.Version; wanted.Version < 1 {
				return rollout.Status{}, problem.BadRequest.New("version must be 1 or more; leave it out to promote the newest")
			}
		}
		return a.Rollout.Promote(c.Request().Context(), target, wanted)
	})
}

func (a *api) rollback(c echo.Context) error {
	return takeRolloutStep(a, c, "empty, or {}", func(target contract.Target, by string, _ struct{}) (rollout.Status, error) {
		return a.Rollout.Rollback(c.Request().Context(), target, by)
	})
}

func takeRolloutStep[Order any](a *api, c echo.Context, shape string, step func(contract.Target, string, Order) (rollout.Status, error)) error {
	const bodyBytes = 16 << 10
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	order, err := readOptional[Order](a, c, bodyBytes, shape, json.RejectUnknownMembers(true))
	if err != nil {
		return err
	}
	status, err := step(target, access.CallerOf(c).Name, order)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, status)
}
