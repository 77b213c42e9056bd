package api

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"schemagate/internal/report"
)

func (a *api) routeReports(router *echo.Echo) { router.GET("/v1/reports", a.getReport) }

func (a *api) getReport(c echo.Context) error {
	q := parseQuery(c.Request(), "topic", "team", "producer", "owner", "since", "format")
	format := cmp.Or(q.values.Get("format"), "json")
	if !slices.Contains([]string{"json", "markdown", "csv"}, format) {
		q.fail("format must be json, markdown or csv")
	}
	since, err := report.ParseSince(q.values.Get("since"), time.Now())
	if err = cmp.Or(q.err, err); err != nil {
		return err
	}
	made, err := a.Reporter.Report(c.Request().Context(), report.Query{
		Scope: a.scope(c), Since: since,
		Topic: q.values.Get("topic"), Team: q.values.Get("team"), Producer: q.values.Get("producer"), Owner: q.values.Get("owner"),
	})
	if err != nil {
		return err
	}
	c.Response().Header().Set("X-Content-Type-Options", "nosniff")
	switch format {
	case "markdown":
		return c.Blob(http.StatusOK, "text/markdown; charset=utf-8", made.Markdown())
	case "csv":
		c.Response().Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
		return c.Blob(http.StatusOK, "text/csv; charset=utf-8", made.CSV())
	}
	return writeJSON(c, http.StatusOK, echo.MIMEApplicationJSON, made)
}
