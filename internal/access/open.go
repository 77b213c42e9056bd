package access

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

var everyTopic = []string{"*"}

// admitAnyone is the guard while auth is disabled.
func (g *Guard) admitAnyone(c echo.Context, auth *config.Auth) error {
	request := c.Request()
	// A web page can point its own name at 127.0.0.1, and is then of the same
	// origin as the gateway. Only the Host header gives it away.
	if host := hostOf(request.Host); (g.onLoopback || len(auth.Hosts) > 0) && !isUnregistrable(host) &&
		!slices.ContainsFunc(auth.Hosts, func(allowed string) bool { return strings.EqualFold(hostOf(allowed), host) }) {
		return problem.CrossOrigin.New("the gateway asks for no credentials, so it answers only to local names; "+
			"call it as localhost, or add %.253q to auth.hosts", host)
	}
	name, err := web.Producer(request)
	if err != nil {
		return err
	}
	c.Set(callerKey, &Caller{Name: name, Role: config.Operator, Topics: everyTopic, proof: byOwnWord})
	return nil
}

func hostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}

// isUnregistrable reports whether no stranger can own the name in public DNS.
func isUnregistrable(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || config.IsLocalName(host)
}
