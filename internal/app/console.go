package app

import (
	"github.com/labstack/echo/v4"

	"schemagate/internal/web/console"
)

func (a *App) mountConsole(router *echo.Echo) {
	console.Mount(router, console.Options{
		Config:      a.config,
		Guard:       a.guard,
		Bodies:      a.bodies,
		Pipeline:    a.pipeline,
		Registry:    a.registry,
		DeadLetters: a.deadLetters,
		Overview:    a.overview,
		Rollout:     a.rollout,
		Reporter:    a.reporter,
		Alerts:      a.alerts,
		Logger:      a.options.Logger,
	})
}
