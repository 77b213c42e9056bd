package httpapi

import "github.com/labstack/echo/v4"

func (a *api) routeReports(router *echo.Echo) {}
