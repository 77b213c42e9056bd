package app

import (
	"context"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/report/metrics"
)

// scrapeWait gives up on Kafka and the registry well within a scrape's usual 10 seconds.
const scrapeWait = 3 * time.Second

func (a *App) mountMetrics(router *echo.Echo) {
	a.metrics.Watch(a.standing)
	a.metrics.WatchUpstream(a.state.Staleness, func() bool { return a.registryAnswers(context.Background(), scrapeWait) })
	if a.config.Now().Metrics.Listen == "" {
		router.GET("/metrics", echo.WrapHandler(a.metrics.Handler()))
	}
	// Pre is outside all other middleware, so their refusals are counted too.
	router.Pre(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			started := time.Now()
			if err := next(c); err != nil {
				c.Error(err) // now, for its status
			}
			a.metrics.AddRequest(c.Request().Method, c.Path(), c.Response().Status, time.Since(started))
			return nil
		}
	})
}

// metricsRoutes are for the listener at metrics.listen, which asks for no credentials.
func (a *App) metricsRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", a.metrics.Handler())
	if a.config.Now().Metrics.Profiling {
		routes.HandleFunc("GET /debug/pprof/", pprof.Index)
		routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return routes
}

func (a *App) standing() metrics.Standing {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	standing := metrics.Standing{Topics: a.overview.List(ctx, access.Everything(), "", metrics.MaxTopics).Topics, Unusable: map[string]bool{}}
	standing.Ready = a.ready(ctx) == nil
	for _, topic := range standing.Topics {
		standing.Unusable[topic.Name] = a.rollout.PassesOver(ctx, topic.Name)
	}
	return standing
}
