package idp

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"schemagate/internal/problem"
	"schemagate/internal/test/idptest"
	"schemagate/internal/test/testenv"
)

func start(t *testing.T) (*idptest.Provider, *Provider) {
	t.Parallel()
	mock := idptest.Start(t)
	return mock, New(Address{Issuer: mock.URL}, slog.New(slog.DiscardHandler))
}

// verdict is "" for a token that is accepted, and otherwise the problem's name.
func verdict(t *testing.T, p *Provider, jwt string) string {
	_, err := p.Verify(t.Context(), jwt, idptest.Audience)
	if err == nil {
		return ""
	}
	if strings.Contains(err.Error(), jwt) {
		t.Errorf("the error quotes the token: %v", err)
	}
	return problem.Of(err).Kind.Name
}

func TestOnlyTheProvidersLiveTokensForThisAudienceAreAccepted(t *testing.T) {
	mock, p := start(t)
	key, impostor := idptest.NewKey(t), idptest.NewKey(t)
	mock.Sign(key)
	impostor.KeyID = key.KeyID
	good := strings.Split(mock.Token(idptest.Claims{"aud": []string{"account", idptest.Audience}}), ".")
	if got := verdict(t, p, strings.Join(good, ".")); got != "" {
		t.Fatal(got)
	}
	for name, jwt := range map[string]string{
		"expired":          mock.Token(idptest.Claims{"exp": time.Now().Add(-time.Second).Unix()}),
		"without expiry":   mock.Token(idptest.Claims{"exp": nil}),
		"not yet valid":    mock.Token(idptest.Claims{"nbf": time.Now().Add(30 * time.Minute).Unix()}),
		"another audience": mock.Token(idptest.Claims{"aud": "other"}),
		"no audience":      mock.Token(idptest.Claims{"aud": nil}),
		"another issuer":   mock.Token(idptest.Claims{"iss": mock.URL + "/other"}),
		"another's key":    mock.TokenBy(impostor, nil),
		"HMAC":             mock.TokenBy(jose.JSONWebKey{Key: make([]byte, 32), KeyID: key.KeyID, Algorithm: "HS256"}, nil),
		"unsigned":         base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + good[1] + ".",
		"altered":          good[0] + "." + strings.Split(mock.Token(nil), ".")[1] + "." + good[2],
		"opaque":           "2YotnFZFEjr1zCsicMWpAA",
	} {
		if got := verdict(t, p, jwt); got != "unauthenticated" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestANewSigningKeyOfAnyKindIsFetchedAtOnce(t *testing.T) {
	mock, _ := start(t)
	p := New(Address{Issuer: mock.URL, JWKSURL: mock.URL + "/keys"}, slog.New(slog.DiscardHandler))
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	_, edKey, _ := ed25519.GenerateKey(nil)
	for _, key := range []jose.JSONWebKey{idptest.NewKey(t), {Key: rsaKey, KeyID: "r", Algorithm: "RS256"}, {Key: edKey, KeyID: "e", Algorithm: "EdDSA"}} {
		if mock.Sign(key); verdict(t, p, mock.Token(nil)) != "" {
			t.Errorf("a token under %s is refused", key.Algorithm)
		}
	}
	if asked := mock.Requests.Load(); asked != 3 {
		t.Errorf("the provider was asked %d times, want once for each key and no discovery", asked)
	}
}

func TestUnknownKeyIDsDoNotHammerTheProvider(t *testing.T) {
	mock, p := start(t)
	began := time.Now()
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 25 {
				if got := verdict(t, p, mock.TokenBy(idptest.NewKey(t), nil)); got != "unauthenticated" {
					t.Errorf("got %q", got)
				}
			}
		})
	}
	callers.Wait()
	const requestsPerFetch = 2
	if asked, most := mock.Requests.Load(), requestsPerFetch*(fetchBurst+int64(time.Since(began)/fetchEvery)); asked > most {
		t.Errorf("200 tokens made %d requests, want at most %d", asked, most)
	}
}

func age(p *Provider) {
	aged := *p.keys.last.Load()
	aged.at = aged.at.Add(-2 * staleAfter)
	p.keys.last.Store(&aged)
}

func TestKnownKeysOutlastAnOutage(t *testing.T) {
	mock, p := start(t)
	verdict(t, p, mock.Token(nil))
	mock.Away.Store(true)
	age(p)
	if got := verdict(t, p, mock.TokenBy(idptest.NewKey(t), nil)); got != "identity-provider-unavailable" {
		t.Errorf("under a key that may be new: got %q", got)
	}
	if got := verdict(t, p, mock.Token(nil)); got != "" {
		t.Errorf("under a known key: got %q", got)
	}
}

func TestAWithdrawnKeyIsDropped(t *testing.T) {
	mock, p := start(t)
	jwt := mock.Token(nil)
	if got := verdict(t, p, jwt); got != "" {
		t.Fatal(got)
	}
	mock.Sign(idptest.NewKey(t))
	age(p)
	testenv.Eventually(t, "the old key's token is refused", func() bool { return verdict(t, p, jwt) == "unauthenticated" })
}
