package access

import (
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/httpreq"
	"schemagate/internal/problem"
	"schemagate/internal/state"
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
	indexed    atomic.Pointer[directory]
	indexing   sync.Mutex
}

// directory is one config's callers, indexed for look-up.
type directory struct {
	config *config.Config
	keys   map[digest]*Caller
}

// New returns a guard. It comes before the state store runs, and starts nothing.
func New(options Options) *Guard {
	g := &Guard{options: options, onLoopback: isLoopback(options.Config.Now().Listen)}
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
	caller, err := g.identify(c.Request(), d)
	if err != nil {
		return err
	}
	c.Set(callerKey, caller)
	return rule.authorize(c, caller)
}

func (g *Guard) identify(request *http.Request, d *directory) (*Caller, error) {
	secret, sent, err := httpreq.Credential(request)
	switch {
	case err != nil:
		return nil, err
	case !sent:
		return nil, problem.Unauthenticated.New(`no credentials were sent; send a key or token as "Authorization: Bearer KEY"`)
	}
	if caller := d.keys[digestOf(secret)]; caller != nil {
		return caller, nil
	}
	return nil, problem.Unauthenticated.New("the key is not known; it may be mistyped, or have been removed")
}

func (g *Guard) directory() *directory {
	if d := g.indexed.Load(); d.config == g.options.Config.Now() {
		return d
	}
	g.indexing.Lock()
	defer g.indexing.Unlock()
	d, settings := g.indexed.Load(), g.options.Config.Now()
	if d.config != settings {
		d = &directory{config: settings, keys: indexKeys(settings.Auth.Keys)}
		g.indexed.Store(d)
	}
	return d
}

func prepareRefusal(c echo.Context, err error) {
	request, header := c.Request(), c.Response().Header()
	if problem.Of(err).Kind == problem.Unauthenticated {
		header.Set("WWW-Authenticate", `Bearer realm="schemagate"`)
	}
	// To keep the connection, net/http would wait for the body before it sent the refusal.
	if request.ProtoMajor == 1 && request.ContentLength != 0 {
		header.Set("Connection", "close")
	}
}
