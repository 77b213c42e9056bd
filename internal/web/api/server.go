// Package api serves the gateway's own HTTP routes. Handlers translate a
// request, call down, and translate the answer back.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/ingest"
	"schemagate/internal/inspect/overview"
	"schemagate/internal/inspect/schemacheck"
	"schemagate/internal/inspect/tail"
	"schemagate/internal/problem"
	"schemagate/internal/report"
	"schemagate/internal/rollout"
	"schemagate/internal/web"
)

// Options are what the handlers call.
type Options struct {
	Guard         *access.Guard
	Pipeline      *ingest.Pipeline
	Browser       *tail.Browser
	DeadLetters   *replay.Service
	Overview      *overview.Reader
	Rollout       *rollout.Manager
	SchemaChecker *schemacheck.Checker
	Reporter      *report.Reporter
	Config        *config.Live
	Bodies        *web.Bodies
	// Ready returns why this replica should get no traffic, or nil.
	Ready  func(context.Context) error
	Logger *slog.Logger
	// OtherRoutes holds OpenAPI fragments for routes that are added to the router later.
	OtherRoutes [][]byte
}

type api struct {
	Options
	failures failureLog
}

// New returns a router with the gateway's own routes. Others may be added to it.
func New(options Options) *echo.Echo {
	a := &api{Options: options}
	router := echo.New()
	router.HTTPErrorHandler = a.answerError
	router.Use(recoverPanics, refuseOtherOrigins(), options.Guard.Admit)

	probes := []string{http.MethodGet, http.MethodHead}
	router.Match(probes, "/healthz", a.live)
	router.Match(probes, "/readyz", a.ready)
	router.GET("/openapi.json", serveOpenAPI(options.OtherRoutes))
	router.POST("/v1/topics/:topic/records", a.postRecords)
	router.POST("/v1/topics/:topic/batch", a.postBatch)
	router.GET("/v1/topics/:topic/records", a.getRecords)
	a.routeTopics(router)
	a.routeDeadLetters(router)
	a.routeSchema(router)
	a.routeReports(router)
	return router
}

type health struct {
	Status string `json:"status"`
}

func (a *api) live(c echo.Context) error {
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, health{"ok"})
}

func (a *api) ready(c echo.Context) error {
	if err := a.Ready(c.Request().Context()); err != nil {
		return problem.NotReady.New("%v", err)
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, health{"ready"})
}

func recoverPanics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return next(c)
	}
}

// refuseOtherOrigins keeps a web page from posting through its visitor's
// browser: text/plain and form bodies need no preflight.
func refuseOtherOrigins() echo.MiddlewareFunc {
	protection := http.NewCrossOriginProtection()
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := protection.Check(c.Request()); err != nil {
				return problem.CrossOrigin.New("%v", err)
			}
			return next(c)
		}
	}
}
