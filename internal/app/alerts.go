package app

import "context"

// newAlerts comes before the state store runs. It returns the work to do until the gateway stops.
func (a *App) newAlerts() func(context.Context) { return func(context.Context) {} }
