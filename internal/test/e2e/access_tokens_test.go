package e2e

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/idptest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// trusting takes more keys of auth.oidc, each with a comma after it.
func trusting(provider *idptest.Provider, more string) string {
	return guardedBy(keysOf(config.Producer, config.Operator) + fmt.Sprintf(`, oidc: {issuer: %q, audience: schemagate, %s grants: [
		{claim: azp, value: checkout-client, name: producer, role: producer, topics: [TOPIC]},
		{claim: groups, value: shop, role: producer, topics: [TOPIC]}]}`, provider.URL, more))
}

func startTrusting(t *testing.T, provider *idptest.Provider, more string) *gatewaytest.Gateway {
	t.Helper()
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return b.Start(trusting(provider, more))
}

func shopper(name string) idptest.Claims {
	return idptest.Claims{"sub": name, "groups": []string{"shop"}}
}

func bearing(token string) string { return "Authorization: Bearer " + token }

func TestATokenNamesItsCaller(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	provider, ca := idptest.New(t), testenv.NewCA(t)
	provider.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Server(t).TLS}}
	provider.StartTLS()
	g := startTrusting(t, provider, fmt.Sprintf("ca_file: %q,", ca.File))

	token := provider.Token(shopper("producer"))
	wantSender(t, g, "oidc:producer", bearing(token))
	wantSender(t, g, "producer", bearing(provider.Token(idptest.Claims{"sub": "4f1c", "azp": "checkout-client"})))
	wantBody(t, g.Post("/v1/topics/TOPIC-other/records", good, bearing(token)), 403, "not granted")
	wantBody(t, g.Post("/v1/topics/TOPIC/halt", "", bearing(token)), 403, "operator role")
	wantBody(t, g.Post(records, good, bearing(provider.Token(idptest.Claims{"sub": "ann"}))), 403, "auth.oidc.grants")
	wantBody(t, g.Post(records, good, gatewaytest.As("nobody")), 401, "neither a known key")

	// A token that has been seen follows the config all the same, even while the provider is away.
	provider.Away.Store(true)
	reload(t, g, strings.Replace(trusting(provider, fmt.Sprintf("ca_file: %q,", ca.File)), "value: shop", "value: other", 1))
	wantBody(t, g.Post(records, good, bearing(token)), 403, "no role")
	if strings.Contains(g.Log(), token) {
		t.Error("the token is in the log")
	}
}

func TestATokenAndItsSessionStopAtItsExpiry(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	provider := idptest.Start(t)
	g := startTrusting(t, provider, "")
	var token, cookie string
	testenv.Eventually(t, "a token is used within its short life", func() bool {
		claims := shopper("ann")
		claims["exp"] = time.Now().Add(3 * time.Second).Unix()
		token = provider.Token(claims)
		cookie, _, _ = strings.Cut(browse(t, "POST", g.URL+"/console/sign-in", "key="+token).Header.Get("Set-Cookie"), ";")
		return browse(t, "GET", g.URL+"/console", "", "Cookie: "+cookie).Status == 303
	})
	testenv.Eventually(t, "the token expires", func() bool { return g.Get("/brokers", bearing(token)).Status == 401 })
	wantBody(t, g.Get("/v1/topics", bearing(token)), 401, "expired")
	wantBody(t, browse(t, "GET", g.URL+"/", "", "Cookie: "+cookie), 401, "Sign in")
}

func TestAProviderThatIsAwayStopsOnlyTokens(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	provider := idptest.Start(t)
	provider.Away.Store(true)
	g := startTrusting(t, provider, "")
	g.Want(g.Post(records, good, gatewaytest.As("producer")), 200, "accepted")
	if asked := provider.Requests.Load(); asked > 0 {
		t.Errorf("the provider was asked %d times before any token came", asked)
	}

	token := bearing(provider.Token(shopper("ann")))
	if answer := wantBody(t, g.Post(records, good, token), 503, "identity-provider-unavailable"); !answer.Reply.Retriable {
		t.Error("the refusal is not retriable")
	}
	wantBody(t, g.Post("/v3/clusters/c/topics/TOPIC/records:batch", "{}", token), 503, `"error_code":50003`)
	provider.Away.Store(false)
	testenv.Eventually(t, "the token is accepted", func() bool { return g.Post(records, good, token).Status == 200 })
}
