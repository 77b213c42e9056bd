package app

import (
	"context"

	"schemagate/internal/report/alerts"
)

// newAlerts comes before the state store runs. It returns the work to do until the gateway stops.
func (a *App) newAlerts() func(context.Context) {
	a.alerts = alerts.New(alerts.Options{
		Config:      a.config,
		Kafka:       a.kafka,
		Registry:    a.registry,
		State:       a.state,
		Stats:       a.stats,
		Halts:       a.halts,
		Judge:       a.judge,
		Rollout:     a.rollout,
		DeadLetters: a.deadLetters,
		Logger:      a.options.Logger,
	})
	return a.alerts.Run
}
