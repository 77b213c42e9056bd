// Package console serves the gateway's web pages. They are rendered on the
// server from embedded files, and have no scripts. Handlers translate a form,
// call down, and lay the answer out; a change is a POST and then a redirect.
package console

import (
	"log/slog"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/ingest"
	"schemagate/internal/inspect/overview"
	"schemagate/internal/problem"
	"schemagate/internal/report"
	"schemagate/internal/report/alerts"
	"schemagate/internal/rollout"
	"schemagate/internal/web"
	"schemagate/registry"
)

// Options are what the pages show and act on.
type Options struct {
	Config      *config.Live
	Guard       *access.Guard
	Bodies      *web.Bodies
	Pipeline    *ingest.Pipeline
	Registry    *registry.Cache
	DeadLetters *replay.Service
	Overview    *overview.Reader
	Rollout     *rollout.Manager
	Reporter    *report.Reporter
	Alerts      *alerts.Service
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

// openRoutes are for those who are not signed in, too. Their forms are read with limits of their own.
func (s *server) openRoutes() []route {
	return []route{
		{http.MethodGet, "/console/console.css", serveFile("static/console.css", "text/css; charset=utf-8")},
		{http.MethodGet, "/console/icon.svg", serveFile("static/icon.svg", "image/svg+xml")},
		{http.MethodGet, "/console/sign-in", s.showSignIn},
		{http.MethodPost, "/console/sign-in", s.signIn},
		{http.MethodGet, "/console/sign-in/provider", s.beginSingleSignOn},
		{http.MethodGet, access.CallbackPath, s.finishSingleSignOn},
		{http.MethodPost, "/console/sign-out", s.signOut},
	}
}

// Mount adds the console to a router, which must refuse cross-origin POSTs.
// The guard's refusals on its routes are then answered with pages.
func Mount(router *echo.Echo, options Options) {
	s := &server{options}
	guarded := s.routes()
	for _, r := range guarded {
		router.Add(r.method, r.path, s.serve(s.begin, r.handle))
	}
	for _, r := range s.openRoutes() {
		router.Add(r.method, r.path, s.serve(bareVisit, r.handle))
	}
	otherwise := router.HTTPErrorHandler
	router.HTTPErrorHandler = func(err error, c echo.Context) {
		isPage := slices.ContainsFunc(guarded, func(r route) bool { return r.method == c.Request().Method && r.path == c.Path() })
		if kind := problem.Of(err).Kind; !isPage || c.Response().Committed || kind == problem.CrossOrigin || kind == problem.Internal {
			otherwise(err, c)
			return
		}
		_ = s.serve(bareVisit, func(v *visit) error { return s.refuse(v, err) })(c) // it fails only if the caller has gone
	}
}

func bareVisit(c echo.Context) (*visit, error) {
	return &visit{Context: c, caller: access.CallerOf(c)}, nil
}

func (s *server) serve(begin func(echo.Context) (*visit, error), handle func(*visit) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		setHeaders(c.Response().Header())
		v, err := begin(c)
		defer v.end()
		if err == nil {
			err = handle(v)
		}
		if err != nil && !c.Response().Committed {
			return s.renderFailure(v, err)
		}
		return err
	}
}

func (s *server) refuse(v *visit, cause error) error {
	if problem.Of(cause).Kind != problem.Unauthenticated {
		return cause
	}
	if v.Request().Method == http.MethodGet {
		return s.renderSignIn(v, v.Request().URL.RequestURI(), cause)
	}
	return s.renderSignIn(v, "", problem.Unauthenticated.New("nothing was done, because you are not signed in"))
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
