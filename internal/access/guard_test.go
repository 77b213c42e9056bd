package access

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
	"schemagate/internal/test/idptest"
)

// guarded is a guard with an operator's key and token, and a router with two routes.
type guarded struct {
	*Guard
	router     *echo.Echo
	key, token string
}

func newGuarded(t testing.TB) guarded {
	key, hash := NewKey()
	provider := idptest.Start(t)
	settings, err := config.Parse("", fmt.Appendf(nil, `auth: {keys: [{name: ops, sha256: %q, role: operator, topics: ["orders*"]}],
  oidc: {issuer: %q, audience: schemagate, grants: [{claim: sub, value: ann, role: operator, topics: ["orders*"]}]}}`, hash, provider.URL), config.Default())
	if err != nil {
		t.Fatal(err)
	}
	router := echo.New()
	router.POST("/v1/topics/:topic/records", nil)
	router.POST("/forgotten", nil)
	guard := New(Options{Config: config.NewLive(settings), State: state.New(state.Config{}), Logger: slog.New(slog.DiscardHandler)})
	return guarded{guard, router, key, provider.Token(idptest.Claims{"sub": "ann"})}
}

func (g guarded) post(path, secret string) echo.Context {
	request := httptest.NewRequest(http.MethodPost, path, nil)
	request.Header.Set("Authorization", "Bearer "+secret)
	c := g.router.NewContext(request, nil)
	g.router.Router().Find(http.MethodPost, path, c)
	return c
}

func TestARouteLeftOutOfTheTableIsRefusedToOperatorsToo(t *testing.T) {
	g := newGuarded(t)
	if err := g.Check(g.post("/forgotten", g.key)); err == nil || problem.Of(err).Kind != problem.Forbidden {
		t.Errorf("got %v", err)
	}
}

func TestCheckingAKeyAllocatesNothing(t *testing.T) {
	g := newGuarded(t)
	c := g.post("/v1/topics/orders/records", g.key)
	allocations := testing.AllocsPerRun(100, func() {
		if err := g.Check(c); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// BenchmarkCheck leaves out the map that echo makes for a request's first value.
func BenchmarkCheck(b *testing.B) {
	g := newGuarded(b)
	for _, name := range []string{"key", "token", "new token"} {
		c := g.post("/v1/topics/orders/records", g.token)
		if name == "key" {
			c = g.post("/v1/topics/orders/records", g.key)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if name == "new token" {
					clear(g.directory().tokens.verified)
				}
				if err := g.Check(c); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestTheTokenCacheIsBounded(t *testing.T) {
	cache := newGuarded(t).directory().tokens
	for i := range mostCachedTokens + 100 {
		cache.remember(digestOf(strconv.Itoa(i)), verifiedToken{})
	}
	if len(cache.verified) != mostCachedTokens {
		t.Errorf("%d tokens are cached", len(cache.verified))
	}
}

func TestASignInSweepsWhatHasExpiredOrIsTooMany(t *testing.T) {
	swept := func(count int, nameOf func(int) string) string {
		s := &sessions{byKey: map[string]session{"expired": {Name: "other", Expires: time.Now().Add(-time.Second)}}}
		for i := range count {
			s.byKey[strconv.Itoa(i)] = session{Name: nameOf(i), Expires: time.Now().Add(time.Duration(i+1) * time.Hour)}
		}
		var keys []string
		for _, deletion := range s.sweep("ann") {
			keys = append(keys, deletion.Key)
		}
		return fmt.Sprint(keys)
	}
	ann := func(int) string { return "ann" }
	for want, got := range map[string]string{
		"[expired]":     swept(mostSessionsOfOneName-1, ann),
		"[0 expired]":   swept(mostSessionsOfOneName, ann),
		"[1 0 expired]": swept(mostSessions+1, strconv.Itoa),
	} {
		if got != want {
			t.Errorf("swept %s, want %s", got, want)
		}
	}
}

func TestACertificateMatchesByOneKindOfName(t *testing.T) {
	leaf := &x509.Certificate{DNSNames: []string{"till.example"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "shop", Path: "/till"}}}
	for name, want := range map[string]bool{"till.example": true, "spiffe://shop/till": true, "spiffe://shop": false, "example": false} {
		if isNamed(leaf, config.ClientCertificate{SAN: name}) != want || isNamed(leaf, config.ClientCertificate{CN: name}) {
			t.Errorf("%s should match as a san: %v, and never as a cn", name, want)
		}
	}
}
