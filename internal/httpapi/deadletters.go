package httpapi

import "github.com/labstack/echo/v4"

func (a *api) routeDeadLetters(router *echo.Echo) {}
