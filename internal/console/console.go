// Package console serves the gateway's web pages. They are rendered on the
// server from embedded files, and have no scripts. Handlers translate a form,
// call down, and lay the answer out; a change is a POST and then a redirect.
package console

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/httpreq"
	"schemagate/internal/ingest"
	"schemagate/internal/notify"
	"schemagate/internal/overview"
	"schemagate/internal/replay"
	"schemagate/internal/report"
	"schemagate/internal/rollout"
	"schemagate/registry"
)

// Options are what the pages show and act on.
type Options struct {
	Config      *config.Live
	Guard       *access.Guard
	Bodies      *httpreq.Bodies
	Pipeline    *ingest.Pipeline
	Registry    *registry.Cache
	DeadLetters *replay.Service
	Overview    *overview.Reader
	Rollout     *rollout.Manager
	Reporter    *report.Reporter
	Alerts      *notify.Service
	Logger      *slog.Logger
}

type server struct{ Options }

type route struct {
	method, path string
	handle       func(*visit) error
}

func (s *server) routes() []route {
	const topic = "/console/topics/:topic"
	return []route{
		{http.MethodGet, "/", s.showOverview},
		{http.MethodGet, "/console", toOverview},
		{http.MethodGet, "/console/", toOverview},
		{http.MethodGet, "/console/console.css", serveFile("static/console.css", "text/css; charset=utf-8")},
		{http.MethodGet, "/console/icon.svg", serveFile("static/icon.svg", "image/svg+xml")},
		{http.MethodGet, "/console/teams/:team", s.showTeam},
		{http.MethodGet, topic, s.showTopic},
		{http.MethodPost, topic + "/halt", s.halt},
		{http.MethodPost, topic + "/resume", s.resume},
		{http.MethodPost, topic + "/promote", s.promote},
		{http.MethodPost, topic + "/rollback", s.rollback},
		{http.MethodGet, topic + "/try", s.showTry},
		{http.MethodPost, topic + "/try", s.try},
		{http.MethodGet, topic + "/dead-letters", s.showLetters},
		{http.MethodGet, topic + "/dead-letters/:id", s.showLetter},
		{http.MethodPost, topic + "/dead-letters/:id", s.replayLetter},
		{http.MethodPost, topic + "/review", s.review},
		{http.MethodPost, topic + "/replay", s.replayLetters},
		{http.MethodPost, topic + "/discard", s.discardLetters},
	}
}

// Mount adds the console to a router, which must refuse cross-origin POSTs.
func Mount(router *echo.Echo, options Options) {
	s := &server{options}
	for _, r := range s.routes() {
		router.Add(r.method, r.path, func(c echo.Context) error {
			setHeaders(c.Response().Header())
			v, err := s.begin(c)
			if err == nil {
				err = r.handle(v)
			}
			if err != nil && !c.Response().Committed {
				return s.renderFailure(v, err)
			}
			return err
		})
	}
}

func setHeaders(header http.Header) {
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store") // pages hold producers' values
}

func toOverview(v *visit) error { return v.Redirect(http.StatusSeeOther, "/") }

func serveFile(name, contentType string) func(*visit) error {
	return func(v *visit) error {
		content, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		return v.Blob(http.StatusOK, contentType, content)
	}
}
