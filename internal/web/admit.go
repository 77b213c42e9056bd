package web

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// unidentified is the caller on a public route, and of a request whose sign-in failed.
var unidentified = new(access.Caller)

// admit sets c.Caller, and refuses a caller who may not use the route.
func (c *Context) admit() error {
	if c.Settings.Auth.Disabled {
		return c.identify(byProducerHeader)
	}
	if c.route.Permission == access.Public {
		return nil
	}
	if err := c.identify(c.route.SignIn); err != nil {
		return err
	}
	if err := c.Caller.CheckPermission(c.route.Permission); err != nil || !slices.Contains(c.ParamNames(), "topic") {
		return err
	}
	return c.Caller.CheckTopic(c.Param("topic"))
}

func (c *Context) identify(signIn func(*Context) (*access.Caller, error)) error {
	caller, err := signIn(c)
	if err == nil {
		c.Caller = caller
	}
	return err
}

// Challenge sets the WWW-Authenticate header if err is a 401. It does not offer
// Basic, for which browsers open a dialog.
func (c *Context) Challenge(err error) {
	if problem.Is(err, problem.Unauthenticated) {
		c.Response().Header().Set("WWW-Authenticate", `Bearer realm="schemagate"`)
	}
}

var crossOriginProtection = http.NewCrossOriginProtection()

// SameOrigin keeps another site's page from posting through its visitor's
// browser. CORS alone would not, since text/plain and form bodies need no preflight.
func SameOrigin(c *Context) error {
	if err := crossOriginProtection.Check(c.Request()); err != nil {
		return problem.CrossOrigin.New("%v", err)
	}
	return nil
}

// ByCredentials identifies the caller by the key or token in the Authorization
// header, as a bearer token or a Basic password. The client certificate counts
// only if there is no such header. The errors never quote the header.
func ByCredentials(c *Context) (*access.Caller, error) {
	request := c.Request()
	values := request.Header["Authorization"]
	if len(values) == 0 {
		return c.Directory.HolderOfCertificate(request.TLS)
	}
	scheme, secret, _ := strings.Cut(values[0], " ")
	if strings.EqualFold(scheme, "Bearer") {
		secret = strings.TrimLeft(secret, " ")
	} else {
		_, secret, _ = request.BasicAuth()
	}
	if secret == "" || len(values) > 1 {
		return nil, problem.Unauthenticated.New(`Authorization must be given once, as "Bearer KEY", or as Basic with the key for its password`)
	}
	caller, _, err := c.Directory.HolderOf(request.Context(), secret)
	return caller, err
}

// byProducerHeader believes the Gateway-Producer header. It replaces every route's SignIn while auth is disabled.
func byProducerHeader(c *Context) (*access.Caller, error) {
	if err := checkHost(c.Settings, hostOf(c.Request().Host)); err != nil {
		return nil, err
	}
	name := cmp.Or(c.Request().Header.Get("Gateway-Producer"), "anonymous")
	if !config.IsCallerName(name) {
		return nil, problem.BadRequest.New("Gateway-Producer must be UTF-8 text of at most %d bytes", config.LongestName)
	}
	return access.Unverified(name), nil
}

// checkHost prevents DNS rebinding. A web page can point its own name at
// 127.0.0.1, and then has the same origin as the gateway. Only the Host header
// shows this. An IP address or a local name is safe, since no stranger can own it in public DNS.
func checkHost(settings *config.Config, host string) error {
	if _, err := netip.ParseAddr(host); err == nil || config.IsLocalName(host) {
		return nil
	}
	allowed := settings.Auth.Hosts
	if len(allowed) == 0 && !settings.ListensLocally() ||
		slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(hostOf(name), host) }) {
		return nil
	}
	return problem.CrossOrigin.New("the gateway asks for no credentials, so it answers only to local names; "+
		"call it as localhost, or add %.253q to auth.hosts", host)
}

func hostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}
