package httpapi

import "github.com/labstack/echo/v4"

func (a *api) routeSchema(router *echo.Echo) {}
