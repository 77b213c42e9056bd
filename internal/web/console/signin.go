package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"schemagate/internal/access"
	"schemagate/internal/problem"
)

type signInPage struct {
	// Next is the page that was asked for.
	Next         string
	SingleSignOn bool
	TakesTokens  bool
}

func (s *server) showSignIn(v *visit) error {
	return s.renderSignIn(v, v.QueryParam("next"), nil)
}

// renderSignIn stands in for the page that was refused, so the address stays the one to share.
func (s *server) renderSignIn(v *visit, next string, failure error) error {
	auth := &s.Config.Now().Auth
	if auth.Disabled {
		return v.Redirect(http.StatusSeeOther, localPage(next))
	}
	if failure != nil && problem.Of(failure).Kind == problem.Unauthenticated {
		v.Response().Header().Set("WWW-Authenticate", access.Challenge)
	}
	around := frame{Title: "Sign in", Failure: failure, Quiet: errors.Is(failure, access.ErrNoCredentials)}
	return render(v, "signin.html", around, signInPage{localPage(next), auth.OIDC.Console.ClientID != "", auth.OIDC.Enabled()})
}

func (s *server) signIn(v *visit) error {
	const largestForm = 64 << 10 // as large as a header that could carry the token
	request := v.Request()
	request.Body = http.MaxBytesReader(v.Response().Writer, request.Body, largestForm)
	if request.ParseForm() != nil {
		return s.renderSignIn(v, "", problem.BadRequest.New("the form cannot be read, or is too large to hold a key or token"))
	}
	secret := strings.TrimPrefix(strings.TrimSpace(request.PostForm.Get("key")), "Bearer ")
	return s.finishSignIn(v, request.PostForm.Get("next"), s.Guard.SignIn(v, secret))
}

func (s *server) beginSingleSignOn(v *visit) error {
	next := localPage(v.QueryParam("next"))
	location, err := s.Guard.BeginSingleSignOn(v, next)
	if err != nil {
		return s.renderSignIn(v, next, err)
	}
	return v.Redirect(http.StatusSeeOther, location)
}

func (s *server) finishSingleSignOn(v *visit) error {
	next, err := s.Guard.FinishSingleSignOn(v)
	return s.finishSignIn(v, next, err)
}

func (s *server) finishSignIn(v *visit, next string, failure error) error {
	if failure != nil {
		return s.renderSignIn(v, next, failure)
	}
	return v.Redirect(http.StatusSeeOther, localPage(next))
}

func (s *server) signOut(v *visit) error {
	if err := s.Guard.SignOut(v); err != nil {
		return s.renderSignIn(v, "", problem.Of(err).Kind.New("this browser is signed out, but its session lasts until it expires: %v", err))
	}
	return v.done("/console/sign-in", "You are signed out.")
}

// localPage returns next if it is one of the console's pages, and otherwise the overview.
func localPage(next string) string {
	const longest = 2000 // it must fit in a cookie
	_, err := url.Parse(next)
	isPage := strings.HasPrefix(next, "/?") || strings.HasPrefix(next, "/console/topics/") || strings.HasPrefix(next, "/console/teams/")
	if err != nil || !isPage || len(next) > longest || !utf8.ValidString(next) {
		return "/"
	}
	return next
}
