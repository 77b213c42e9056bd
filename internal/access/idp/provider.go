// Package idp talks to an OpenID Connect identity provider: it verifies tokens,
// and runs the authorization-code flow. Nothing is fetched until it is needed.
package idp

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// Address says how to reach a provider.
type Address struct{ Issuer, JWKSURL, CAFile string }

// Provider is safe for concurrent use. Its errors are problems, and never quote a token.
type Provider struct {
	Address  Address
	logger   *slog.Logger
	keys     *remote[signingKeys]
	endpoint *remote[oauth2.Endpoint]
	// exchanges bounds the requests that made-up codes can cause.
	exchanges *rate.Limiter
}

// New does no I/O.
func New(address Address, logger *slog.Logger) *Provider {
	p := &Provider{Address: address, logger: logger, exchanges: rate.NewLimiter(5, 50)}
	p.keys = newRemote(func(ctx context.Context) (signingKeys, error) {
		keys, err := p.fetchKeys(ctx)
		return keys, p.logged(err)
	})
	p.endpoint = newRemote(func(ctx context.Context) (oauth2.Endpoint, error) {
		found, err := p.discover(ctx)
		return oauth2.Endpoint{AuthURL: found.AuthURL, TokenURL: found.TokenURL}, p.logged(err)
	})
	return p
}

// Token is what a verified token says.
type Token struct {
	Claims  jsontext.Value
	Expires time.Time
	nonce   string
}

var errUnreachable = problem.ProviderUnavailable.New("the gateway cannot reach the identity provider; its log has the cause")

// Only public-key algorithms are allowed. With HMAC, anyone could sign a token by using the
// public key as the secret.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// Verify checks a JWT's signature, issuer, audience and times. It blocks only for a signing key that it has not seen.
func (p *Provider) Verify(ctx context.Context, jwt, audience string) (Token, error) {
	signed, err := jose.ParseSignedCompact(jwt, algorithms)
	if err != nil {
		return Token{}, problem.Unauthenticated.New("this is neither a known key, nor a JWT signed with RSA, ECDSA or Ed25519")
	}
	header := signed.Signatures[0].Header
	all, err := p.keys.get(ctx, func(keys signingKeys) bool { return len(keys.named(header.KeyID)) > 0 })
	if err != nil {
		return Token{}, errUnreachable
	}
	keys := all.named(header.KeyID)
	if len(keys) == 0 {
		return Token{}, problem.Unauthenticated.New("the token is signed with a key that the identity provider does not list")
	}
	rules := &oidc.Config{ClientID: audience, SupportedSigningAlgs: []string{header.Algorithm}}
	token, err := oidc.NewVerifier(p.Address.Issuer, &oidc.StaticKeySet{PublicKeys: keys}, rules).Verify(ctx, jwt)
	if err != nil {
		return Token{}, problem.Unauthenticated.New("the token is not accepted: %.400v", err)
	}
	return Token{Claims: signed.UnsafePayloadWithoutVerification(), Expires: token.Expiry, nonce: token.Nonce}, nil
}

type signingKeys []jose.JSONWebKey

// named returns the keys that have this id, or all keys if the id is empty.
func (keys signingKeys) named(id string) (found []crypto.PublicKey) {
	for _, key := range keys {
		if id == "" || key.KeyID == id {
			found = append(found, key.Key)
		}
	}
	return found
}

// fetchKeys is used instead of go-oidc's RemoteKeySet, which fetches the keys again for every
// bad token, never drops a withdrawn key, and reports an outage as a bad signature.
func (p *Provider) fetchKeys(ctx context.Context) (signingKeys, error) {
	location := p.Address.JWKSURL
	if location == "" {
		found, err := p.discover(ctx)
		if err != nil {
			return nil, err
		}
		location = found.JWKSURL
	}
	set, err := getJSON[struct {
		Keys []jsontext.Value `json:"keys"`
	}](ctx, p, location)
	if err != nil {
		return nil, err
	}
	var keys signingKeys
	for _, text := range set.Keys {
		// Sets also hold keys for encryption, and of kinds that are too new to read.
		if key := new(jose.JSONWebKey); key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, *key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s lists no signing key", location)
	}
	return keys, nil
}

func (p *Provider) discover(ctx context.Context) (found oidc.ProviderConfig, err error) {
	client, err := p.client()
	if err != nil {
		return found, err
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), p.Address.Issuer)
	if err != nil {
		return found, err
	}
	err = provider.Claims(&found)
	return found, err
}

func getJSON[Document any](ctx context.Context, p *Provider, location string) (document Document, _ error) {
	const largest = 1 << 20
	client, clientErr := p.client()
	request, requestErr := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err := errors.Join(clientErr, requestErr); err != nil {
		return document, err
	}
	response, err := client.Do(request)
	if err != nil {
		return document, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return document, fmt.Errorf("%s answered %s", location, response.Status)
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, largest), &document)
	return document, err
}

// client makes a new client for each use, which is rare. So a renewed ca_file takes effect,
// and no connection stays open.
func (p *Provider) client() (*http.Client, error) {
	trust, err := config.ClientTLS{CAFile: p.Address.CAFile}.Load()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true}
	return &http.Client{Transport: transport, Timeout: timeout}, err
}

func (p *Provider) logged(err error) error {
	if err != nil {
		p.logger.Warn("the identity provider cannot be used", "issuer", p.Address.Issuer, "cause", fmt.Sprintf("%.500v", err))
	}
	return err
}
