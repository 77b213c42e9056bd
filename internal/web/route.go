// Package web is the gateway's HTTP side. It routes each request, admits or
// refuses its caller, and reads its body. The packages below it declare the
// routes. Their handlers translate a request, call down, and translate the
// answer back. The errors of this package are *problem.Error.
package web

import (
	"net/url"

	"schemagate/internal/access"
)

// Route declares one method and path: who may call it, and what handles it.
type Route struct {
	// Path is in echo's syntax, and is also the route's label in metrics.
	Method, Path string
	// Permission says which role may call. If Path has a :topic, the caller must
	// also be granted that topic.
	Permission access.Permission
	Handle     func(*Context) error
	*Protocol
}

// Protocol is what a family of routes has in common. The router calls Origins,
// then SignIn, then the route's handler, and gives the first error to Errors.
type Protocol struct {
	// Origins refuses the requests of web pages that may not call the route.
	Origins func(*Context) error
	// SignIn identifies the caller. It is not called for a public route, or while auth is disabled.
	SignIn func(*Context) (*access.Caller, error)
	// Errors writes the reply to a failure. It is also called if the reply has already begun.
	Errors func(*Context, error)

	// Roots are paths. At or below them, this protocol also answers the requests
	// that match no route. Native answers all other such requests.
	Roots []string
	// Normalize, if it is set, rewrites an address below Roots before it is routed.
	Normalize func(*url.URL)
	// NotFoundHint ends the text of a 404.
	NotFoundHint string
}

// Native is the protocol of the gateway's own API.
var Native = &Protocol{
	Origins: SameOrigin, SignIn: ByCredentials, Errors: WriteProblem,
	NotFoundHint: "; records go to POST /v1/topics/{topic}/records",
}

// Route declares a route of this protocol.
func (p *Protocol) Route(method, path string, permission access.Permission, handle func(*Context) error) Route {
	return Route{method, path, permission, handle, p}
}
