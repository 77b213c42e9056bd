// Package idptest is an OpenID Connect provider for tests, on loopback.
package idptest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
)

// Audience is that of the tokens that do not give their own.
const Audience = "schemagate"

// Claims is a token's payload.
type Claims = map[string]any

// Provider signs tokens, and signs in any browser as User without asking.
type Provider struct {
	*httptest.Server
	// Away makes every request fail.
	Away atomic.Bool
	// Requests counts those that came.
	Requests atomic.Int64
	// User is who signs in. Set it before a browser comes.
	User Claims

	t     testing.TB
	key   atomic.Pointer[jose.JSONWebKey]
	codes sync.Map // code to the query that asked for it
}

// New returns a provider that has yet to be started, with Start or StartTLS.
func New(t testing.TB) *Provider {
	p := &Provider{t: t}
	p.Sign(NewKey(t))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, Claims{"issuer": p.URL, "jwks_uri": p.URL + "/keys", "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token"})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, Claims{"keys": []any{Claims{"kty": "not-yet-invented"}, p.key.Load().Public()}})
	})
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.exchange)
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.Requests.Add(1); p.Away.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

// Start runs a provider on plain HTTP.
func Start(t testing.TB) *Provider {
	p := New(t)
	p.Start()
	return p
}

// NewKey returns a signing key with an id of its own.
func NewKey(t testing.TB) jose.JSONWebKey {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return jose.JSONWebKey{Key: private, KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"}
}

// Sign makes key the only one that the provider lists and signs with.
func (p *Provider) Sign(key jose.JSONWebKey) { p.key.Store(&key) }

// Token returns a JWT that is good for an hour, unless claims say otherwise.
func (p *Provider) Token(claims Claims) string { return p.TokenBy(*p.key.Load(), claims) }

// TokenBy is Token under any key.
func (p *Provider) TokenBy(key jose.JSONWebKey, claims Claims) string {
	all := Claims{"iss": p.URL, "aud": Audience, "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}
	maps.Copy(all, claims)
	payload, _ := json.Marshal(all) // tests give plain values
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	if err != nil {
		p.t.Error(err)
		return ""
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		p.t.Error(err)
		return ""
	}
	jwt, _ := signed.CompactSerialize() // it has one signature, and no unprotected header
	return jwt
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	query, code := r.URL.Query(), rand.Text()
	p.codes.Store(code, query)
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
}

// exchange takes each code once, and only with its PKCE verifier.
func (p *Provider) exchange(w http.ResponseWriter, r *http.Request) {
	stored, _ := p.codes.LoadAndDelete(r.PostFormValue("code"))
	asked, _ := stored.(url.Values)
	if asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) ||
		asked.Get("redirect_uri") != r.PostFormValue("redirect_uri") {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	claims := Claims{"aud": asked.Get("client_id"), "nonce": asked.Get("nonce")}
	maps.Copy(claims, p.User)
	reply(w, http.StatusOK, Claims{"access_token": "opaque", "token_type": "Bearer", "id_token": p.Token(claims)})
}

func reply(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
}
