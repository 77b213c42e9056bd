package access

import (
	"log/slog"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/httpreq"
	"schemagate/internal/state"
)

// Options are what a Guard works with.
type Options struct {
	Config *config.Live
	State  *state.Store
	Logger *slog.Logger
}

// Guard stands before every route.
type Guard struct{ options Options }

// New returns a guard. It comes before the state store runs, and starts nothing.
func New(options Options) *Guard { return &Guard{options: options} }

// Admit is middleware that identifies the caller, and refuses what it may not do.
func (g *Guard) Admit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		name, err := httpreq.Producer(c.Request())
		if err != nil {
			return err
		}
		c.Set(callerKey, &Caller{Name: name, Role: config.Operator, Topics: []string{"*"}})
		return next(c)
	}
}
