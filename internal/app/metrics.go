package app

import "github.com/labstack/echo/v4"

func (a *App) mountMetrics(router *echo.Echo) {}
