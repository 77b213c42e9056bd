package access

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"testing"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
	"schemagate/internal/test/idptest"
)

// newDirectory knows an operator's key and token.
func newDirectory(t testing.TB) (_ *Directory, key, token string) {
	key, hash := NewKey()
	provider := idptest.Start(t)
	settings, err := config.Parse("", fmt.Appendf(nil, `auth: {keys: [{name: ops, sha256: %q, role: operator, topics: ["orders*"]}],
  oidc: {issuer: %q, audience: schemagate, grants: [{claim: sub, value: ann, role: operator, topics: ["orders*"]}]}}`, hash, provider.URL), config.Default())
	if err != nil {
		t.Fatal(err)
	}
	return New(state.New(state.Config{}), slog.New(slog.DiscardHandler)).Directory(&settings), key, provider.Token(idptest.Claims{"sub": "ann"})
}

func TestNotEvenAnOperatorHasTheZeroPermission(t *testing.T) {
	if err := Unverified("ops").CheckPermission(Permission{}); err == nil || problem.Of(err).Kind != problem.Forbidden {
		t.Errorf("got %v", err)
	}
}

func BenchmarkHolderOf(b *testing.B) {
	d, key, token := newDirectory(b)
	for _, c := range []struct{ name, secret string }{{"key", key}, {"token", token}, {"new token", token}} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if c.name == "new token" {
					clear(d.tokens.verified)
				}
				if _, _, err := d.HolderOf(b.Context(), c.secret); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestTheTokenCacheIsBounded(t *testing.T) {
	d, _, _ := newDirectory(t)
	cache := d.tokens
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
	isNamed := func(leaf *x509.Certificate, entry config.ClientCertificate) bool {
		return indexCertificates([]config.ClientCertificate{entry}).holderOf(leaf) != nil
	}
	for name, want := range map[string]bool{"till.example": true, "spiffe://shop/till": true, "spiffe://shop": false, "example": false} {
		if isNamed(leaf, config.ClientCertificate{SAN: name}) != want || isNamed(leaf, config.ClientCertificate{CN: name}) {
			t.Errorf("%s should match as a san: %v, and never as a cn", name, want)
		}
	}
}

func TestTheFirstEntryThatNamesACertificateWins(t *testing.T) {
	leaf := &x509.Certificate{DNSNames: []string{"a.example", "b.example"}}
	leaf.Subject.CommonName = "till"
	entries := []config.ClientCertificate{{Name: "0", SAN: "b.example"}, {Name: "1", CN: "till"}, {Name: "2", SAN: "a.example"}, {Name: "3", CN: "till"}}
	for first := range entries {
		if got := indexCertificates(entries[first:]).holderOf(leaf).Name; got != entries[first].Name {
			t.Errorf("got entry %s, want %d", got, first)
		}
	}
}
