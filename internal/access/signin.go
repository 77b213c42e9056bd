package access

import (
	"encoding/base64"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/access/idp"
	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// CallbackPath is where the identity provider sends a browser back to.
const CallbackPath = "/console/sign-in/callback"

const (
	sessionCookie, attemptCookie = "schemagate_session", "schemagate_sign_in"
	attemptLifetime              = 10 * time.Minute
)

// SignIn trades a key or token for a session's cookie. It blocks until Kafka has the session.
func (g *Guard) SignIn(c echo.Context, secret string) error {
	d := g.directory()
	caller, tokenExpires, err := d.holderOf(c.Request().Context(), secret)
	if err != nil {
		return err
	}
	expires := time.Now().Add(sessionLifetime)
	if tokenExpires.IsZero() {
		return g.openSession(c, caller, session{Name: caller.Name, Expires: expires, Key: digestOf(secret)})
	}
	return g.openSession(c, caller, d.tokens.sessionOf(caller, earlier(expires, tokenExpires)))
}

func (t *tokens) sessionOf(caller *Caller, expires time.Time) session {
	return session{Name: caller.Name, Expires: expires, Rules: t.rules, Role: caller.Role, Topics: caller.Topics}
}

func (g *Guard) openSession(c echo.Context, caller *Caller, opened session) error {
	if err := rules[route{http.MethodGet, "/"}].checkRole(caller); err != nil {
		return err
	}
	id, err := g.sessions.open(c.Request().Context(), opened)
	if err != nil {
		return err
	}
	g.options.Logger.Info("signed in to the console", "by", caller.Name, "role", caller.Role)
	setCookie(c, sessionCookie, id, time.Until(opened.Expires))
	return nil
}

// SignOut ends the request's session, on every replica. The browser forgets it even if that fails.
func (g *Guard) SignOut(c echo.Context) error {
	id := cookieOf(c, sessionCookie)
	if id == "" {
		return nil
	}
	setCookie(c, sessionCookie, "", -time.Second)
	return g.sessions.close(c.Request().Context(), id)
}

// pendingSignIn is what a browser keeps while it is at the provider.
type pendingSignIn struct {
	Attempt idp.Attempt `json:"attempt"`
	Next    string      `json:"next"`
}

// BeginSingleSignOn returns the provider's page. next is kept for FinishSingleSignOn.
func (g *Guard) BeginSingleSignOn(c echo.Context, next string) (location string, _ error) {
	tokens, client, err := g.singleSignOn(c)
	if err != nil {
		return "", err
	}
	location, attempt, err := tokens.provider.Begin(c.Request().Context(), client)
	if err != nil {
		return "", err
	}
	pending, err := json.Marshal(pendingSignIn{attempt, next})
	setCookie(c, attemptCookie, base64.RawURLEncoding.EncodeToString(pending), attemptLifetime)
	return location, err
}

// FinishSingleSignOn signs in a browser that comes back from the provider.
// next has been in the browser's hands, and must be checked again.
func (g *Guard) FinishSingleSignOn(c echo.Context) (next string, _ error) {
	tokens, client, err := g.singleSignOn(c)
	if err != nil {
		return "", err
	}
	var pending pendingSignIn
	text, _ := base64.RawURLEncoding.DecodeString(cookieOf(c, attemptCookie)) // a damaged one is no JSON
	if json.Unmarshal(text, &pending) != nil || pending.Attempt.Nonce == "" || pending.Attempt.State != c.QueryParam("state") {
		return "", problem.Unauthenticated.New("the sign-in took too long, or was not begun in this browser; try again")
	}
	setCookie(c, attemptCookie, "", -time.Second)
	if refusal := c.QueryParam("error"); refusal != "" {
		return pending.Next, problem.Unauthenticated.New("the identity provider refused the sign-in: %.60q", refusal)
	}
	token, err := tokens.provider.Finish(c.Request().Context(), client, pending.Attempt, c.QueryParam("code"))
	if err != nil {
		return pending.Next, err
	}
	caller, err := callerOfClaims(token.Claims, tokens.settings)
	if err != nil {
		return pending.Next, err
	}
	// An ID token's own expiry bounds only when it may be presented.
	return pending.Next, g.openSession(c, caller, tokens.sessionOf(caller, time.Now().Add(sessionLifetime)))
}

func (g *Guard) singleSignOn(c echo.Context) (*tokens, config.OIDCClient, error) {
	d := g.directory()
	client := d.config.Auth.OIDC.Console
	if client.ClientID == "" {
		return nil, client, problem.UnknownRoute.New("single sign-on needs auth.oidc.console in the config")
	}
	if client.RedirectURL == "" {
		// The provider takes only addresses that were registered with it, so a false Host gains nothing.
		client.RedirectURL = c.Scheme() + "://" + c.Request().Host + CallbackPath
	}
	return d.tokens, client, nil
}

// cookieName has a prefix under HTTPS that keeps neighbouring hosts from setting the cookie.
func cookieName(c echo.Context, name string) (_ string, secure bool) {
	if c.Scheme() == "https" {
		return "__Host-" + name, true
	}
	return name, false
}

// setCookie is Lax, not Strict, so that a link in an alert finds its reader
// signed in. No GET changes anything, and POSTs from other origins are refused.
func setCookie(c echo.Context, name, value string, lifetime time.Duration) {
	name, secure := cookieName(c, name)
	c.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}

func cookieOf(c echo.Context, name string) string {
	name, _ = cookieName(c, name)
	if cookie, err := c.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}
