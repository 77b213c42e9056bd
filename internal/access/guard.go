package access

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// Options are what a Guard works with.
type Options struct {
	Config *config.Live
	State  *state.Store
	Logger *slog.Logger
}

// Guard stands before every route.
type Guard struct {
	options    Options
	onLoopback bool
	sessions   *sessions
	indexed    atomic.Pointer[directory]
	indexing   sync.Mutex
}

// New returns a guard. It comes before the state store runs, and starts nothing.
func New(options Options) *Guard {
	g := &Guard{options: options, onLoopback: options.Config.Now().ListensLocally(), sessions: newSessions(options.State)}
	g.indexed.Store(&directory{})
	return g
}

// Admit is middleware that identifies the caller, and refuses what it may not do.
func (g *Guard) Admit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := g.Check(c); err != nil {
			prepareRefusal(c, err)
			return err
		}
		return next(c)
	}
}

// Check holds a request to the config in force. A request that stays open calls
// it again before each piece of work, so that it ends with its key or token.
func (g *Guard) Check(c echo.Context) error {
	d := g.directory()
	if d.config.Auth.Disabled {
		return g.admitAnyone(c, &d.config.Auth)
	}
	rule := rules[route{c.Request().Method, c.Path()}]
	if rule.role == anyone {
		return nil
	}
	caller, err := g.identify(c, d, rule.inConsole)
	if err != nil {
		return err
	}
	c.Set(callerKey, caller)
	return rule.authorize(c, caller)
}

// identify never falls back from a wrong Authorization header to a cookie or a certificate.
func (g *Guard) identify(c echo.Context, d *directory, inConsole bool) (*Caller, error) {
	request := c.Request()
	secret, sent, err := web.Credential(request)
	if err != nil {
		return nil, err
	}
	if sent {
		caller, _, err := d.holderOf(request.Context(), secret)
		return caller, err
	}
	if inConsole {
		if caller, err := g.signedIn(c, d); caller != nil || err != nil {
			return caller, err
		}
	}
	if caller := d.holderOfCertificate(request.TLS); caller != nil {
		return caller, nil
	}
	if request.TLS != nil && len(request.TLS.VerifiedChains) > 0 && !inConsole {
		return nil, problem.Unauthenticated.New("no key or token was sent, and auth.certificates does not name the client certificate")
	}
	return nil, ErrNoCredentials
}

// ErrNoCredentials refuses a request that does not say who sent it.
var ErrNoCredentials = problem.Unauthenticated.New(`no credentials were sent; send a key or token as "Authorization: Bearer KEY"`)

// signedIn returns nil for a browser with no live session.
func (g *Guard) signedIn(c echo.Context, d *directory) (*Caller, error) {
	id := cookieOf(c, sessionCookie)
	if id == "" {
		return nil, nil
	}
	found, err := g.sessions.find(c.Request().Context(), id)
	return found.holder(d), err
}

func (g *Guard) directory() *directory {
	if d := g.indexed.Load(); d.config == g.options.Config.Now() {
		return d
	}
	g.indexing.Lock()
	defer g.indexing.Unlock()
	d, settings := g.indexed.Load(), g.options.Config.Now()
	if d.config != settings {
		d = newDirectory(settings, d, g.options.Logger)
		g.indexed.Store(d)
	}
	return d
}

// Challenge is the WWW-Authenticate header of a 401. It leaves Basic out, for which browsers open a dialog.
const Challenge = `Bearer realm="schemagate"`

func prepareRefusal(c echo.Context, err error) {
	request, header := c.Request(), c.Response().Header()
	if problem.Of(err).Kind == problem.Unauthenticated {
		header.Set("WWW-Authenticate", Challenge)
	}
	// To keep the connection, net/http would wait for the body before it sent the refusal.
	if request.ProtoMajor == 1 && request.ContentLength != 0 {
		header.Set("Connection", "close")
	}
}
