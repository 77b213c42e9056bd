package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"schemagate/internal/config"
)

const (
	fetchTimeout = 10 * time.Second
	// failurePause keeps a wrong secret from flooding the token endpoint.
	failurePause = time.Second
	// refusedAge is how old a refused token must be to be replaced. If the fault
	// is a wrong scope, its successor is refused too.
	refusedAge = 30 * time.Second
	// assumedLife is for a token that comes with no expiry.
	assumedLife = 10 * time.Minute
)

// tokens supplies the bearer tokens of one login, whose settings may change.
type tokens struct {
	mu    sync.Mutex
	grant *grant
}

// grant is what one OAuth client has got so far. tokens.mu guards it.
type grant struct {
	client                    config.OAuthClient
	token                     string
	fetched, renewAt, expires time.Time
	failure                   error
	// fetching is closed when the request under way ends. It is nil if there is none.
	fetching chan struct{}
}

func (t *tokens) get(ctx context.Context, login config.Login) (token string, err error) {
	secret := login.Token
	switch {
	case login.TokenFile != "":
		secret, err = config.ReadSecret(login.TokenFile)
		token = string(secret)
	case secret != "":
		token = string(secret)
	default:
		token, err = t.granted(ctx, login.OAuth)
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return "", errors.New("the token is not one line of text")
	}
	return token, err
}

// granted waits for the token endpoint only if no token is valid. A token is
// renewed halfway through its life, so a short outage there goes unnoticed.
func (t *tokens) granted(ctx context.Context, client config.OAuthClient) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grant == nil || !reflect.DeepEqual(t.grant.client, client) {
		t.grant = &grant{client: client}
	}
	g := t.grant
	if g.fetching == nil && !time.Now().Before(g.renewAt) {
		g.fetching = make(chan struct{})
		go t.renew(g)
	}
	if fetching := g.fetching; fetching != nil && !g.valid() {
		t.mu.Unlock()
		select {
		case <-fetching:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	switch {
	case g.valid():
		return g.token, nil
	case g.failure != nil:
		return "", g.failure
	}
	return "", errors.New("the token endpoint has not answered yet")
}

func (g *grant) valid() bool { return time.Now().Before(g.expires) }

// renew outlives the caller that started it, whose patience may be shorter than
// the endpoint needs.
func (t *tokens) renew(g *grant) {
	token, err := fetchToken(g.client)
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if g.failure, g.renewAt = err, now.Add(failurePause); err == nil {
		life := assumedLife
		if !token.Expiry.IsZero() {
			life = max(token.Expiry.Sub(now), 2*failurePause)
		}
		g.token, g.fetched, g.renewAt, g.expires = token.AccessToken, now, now.Add(life/2), now.Add(life)
	}
	close(g.fetching)
	g.fetching = nil
}

// refused has the token replaced early, since it may have been revoked.
func (t *tokens) refused() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if g := t.grant; g != nil && g.failure == nil && g.renewAt.After(g.fetched.Add(refusedAge)) {
		g.renewAt = g.fetched.Add(refusedAge)
	}
}

func fetchToken(client config.OAuthClient) (*oauth2.Token, error) {
	trust, err := config.ClientTLS{CAFile: client.CAFile}.Load()
	if err != nil {
		return nil, err
	}
	transport := newTransport(trust)
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: transport,
		// A redirect would carry the client's secret to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	request := clientcredentials.Config{
		TokenURL: client.TokenURL, ClientID: client.ClientID, ClientSecret: string(client.ClientSecret), Scopes: client.Scopes,
	}
	if client.Audience != "" {
		request.EndpointParams = url.Values{"audience": {client.Audience}}
	}
	token, err := request.Token(ctx)
	if err != nil {
		return nil, tokenFailure(err)
	}
	return token, nil
}

var errorCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]{1,20}$`)

// tokenFailure quotes no more of a reply than its error code: the rest may echo the secret.
func tokenFailure(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := fmt.Sprintf("HTTP %d", refusal.Response.StatusCode)
		if errorCode.MatchString(refusal.ErrorCode) {
			status += ", " + refusal.ErrorCode
		}
		return fmt.Errorf("the token endpoint gave no token (%s)", status)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the token endpoint cannot be reached: %s", withURL.Err.Error())
	}
	return errors.New("the token endpoint's reply holds no access token")
}
