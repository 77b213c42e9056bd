package upstream

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/test/testenv"
)

// tokenEndpoint gives token-1, token-2 and so on, each good for an hour.
type tokenEndpoint struct {
	url, caFile      string
	requests, issued atomic.Int64
	down             atomic.Bool
}

func newTokenEndpoint(t *testing.T) *tokenEndpoint {
	ca := testenv.NewCA(t)
	e := &tokenEndpoint{caFile: ca.File}
	e.url = startTLS(t, serving(t, ca), func(w http.ResponseWriter, request *http.Request) {
		e.requests.Add(1)
		id, secret, _ := request.BasicAuth()
		asked := fmt.Sprintln(id, secret, request.FormValue("grant_type"), request.FormValue("scope"), request.FormValue("audience"))
		w.Header().Set("Content-Type", "application/json")
		switch {
		case e.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case asked != "gateway right client_credentials kafka registry data\n":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret+request.FormValue("client_secret"))
		default:
			fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"Bearer","expires_in":3600}`, e.issued.Add(1))
		}
	})
	return e
}

func (e *tokenEndpoint) key(secret string) string {
	return fmt.Sprintf("oauth: {token_url: %q, ca_file: %q, client_id: gateway, client_secret: %s, scopes: [kafka, registry], audience: data}",
		e.url, e.caFile, secret)
}

func (e *tokenEndpoint) login(t *testing.T, secret string) config.Login {
	return parse(t, "registry: {credentials: {%s}}", e.key(secret)).Registry.Credentials.Login
}

// pass makes it later by so much, once no request is under way.
func (source *tokens) pass(t *testing.T, by time.Duration) {
	testenv.Eventually(t, "the endpoint has answered", func() bool {
		source.mu.Lock()
		defer source.mu.Unlock()
		g := source.cached
		if g.fetching == nil {
			g.fetched, g.renewAt, g.expires = g.fetched.Add(-by), g.renewAt.Add(-by), g.expires.Add(-by)
		}
		return g.fetching == nil
	})
}

func TestATokenIsSharedRenewedEarlyAndKeptThroughAnOutage(t *testing.T) {
	endpoint, source := newTokenEndpoint(t), new(tokens)
	login := endpoint.login(t, "right")
	want := func(token string) {
		t.Helper()
		if got, err := source.get(t.Context(), login); got != token {
			t.Errorf("got %q and the error %v, want %s", got, err, token)
		}
	}
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { want("token-1") })
	}
	callers.Wait()

	source.pass(t, 31*time.Minute)
	want("token-1") // the caller does not wait for the next
	source.pass(t, 0)
	want("token-2")

	source.refused()
	want("token-2")
	source.pass(t, refusedAge)
	want("token-2")
	source.pass(t, 0)
	want("token-3")

	endpoint.down.Store(true)
	source.pass(t, 31*time.Minute)
	want("token-3")
	source.pass(t, 20*time.Minute)
	want("token-3")
	source.pass(t, 10*time.Minute)
	_, err := source.get(t.Context(), login)
	wantFailure(t, err, "HTTP 502")

	endpoint.down.Store(false)
	source.pass(t, failurePause)
	want("token-4")
}

func TestAWrongSecretDoesNotFloodTheEndpoint(t *testing.T) {
	endpoint, source := newTokenEndpoint(t), new(tokens)
	login, start := endpoint.login(t, "hunter2"), time.Now()
	for range 100 {
		_, err := source.get(t.Context(), login)
		wantFailure(t, err, "invalid_client")
	}
	// Each try is two requests: the secret goes in a header, and then in the form.
	if got, most := endpoint.requests.Load(), 2*(1+int64(time.Since(start)/failurePause)); got > most {
		t.Errorf("the endpoint got %d requests, want at most %d", got, most)
	}
}

func TestTheClientSecretFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	endpoint := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer endpoint.Close()
	_, err := new(tokens).get(t.Context(), config.Login{OAuth: config.OAuthClient{TokenURL: endpoint.URL, ClientID: "gateway", ClientSecret: "hunter2"}})
	wantFailure(t, err, "HTTP 307")
}
