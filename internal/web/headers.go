package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// Producer returns the name that the caller goes by while auth is disabled.
func Producer(r *http.Request) (string, error) {
	name := r.Header.Get("Gateway-Producer")
	switch {
	case name == "":
		return "anonymous", nil
	case !config.IsCallerName(name):
		return "", problem.BadRequest.New("Gateway-Producer must be UTF-8 text of at most %d bytes", config.LongestName)
	}
	return name, nil
}

// Credential returns the key or token in the Authorization header: a bearer
// token or a Basic password. Its errors never quote the header.
func Credential(r *http.Request) (secret string, sent bool, err error) {
	values := r.Header["Authorization"]
	if len(values) == 0 {
		return "", false, nil
	}
	if scheme, rest, _ := strings.Cut(values[0], " "); strings.EqualFold(scheme, "Bearer") {
		secret = strings.TrimLeft(rest, " ")
	} else {
		_, secret, _ = r.BasicAuth()
	}
	if secret == "" || len(values) > 1 {
		return "", true, problem.Unauthenticated.New(`Authorization must be given once, as "Bearer KEY", or as Basic with the key for its password`)
	}
	return secret, true, nil
}

// IdempotencyKey returns the request's key, or "" if it has none.
func IdempotencyKey(r *http.Request) (string, error) {
	const longest = 255
	keys := r.Header.Values("Idempotency-Key")
	if len(keys) == 0 {
		return "", nil
	}
	// An empty key is usually an unset variable, in a caller who believes retries are safe.
	if len(keys) > 1 || keys[0] == "" || len(keys[0]) > longest {
		return "", problem.BadRequest.New("Idempotency-Key must be given once, with 1 to %d bytes", longest)
	}
	return keys[0], nil
}

// MediaType returns the Content-Type in lower case, without parameters.
func MediaType(r *http.Request) string {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// PathParam returns a route's parameter, decoded. Echo decodes it only when
// the path has no unusual escapes.
func PathParam(c echo.Context, name string) string {
	value := c.Param(name)
	if c.Request().URL.RawPath == "" {
		return value
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}
