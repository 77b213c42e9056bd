package e2e

import (
	"net/url"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/idptest"
	"schemagate/internal/test/testenv"
)

// signIn returns the session's cookie, as name=value.
func signIn(t *testing.T, g *gatewaytest.Gateway, key string) string {
	t.Helper()
	return cookieIn(t, wantBody(t, browse(t, "POST", g.URL+"/console/sign-in", "key="+url.QueryEscape(key)), 303, ""), "schemagate_session")
}

func cookieIn(t *testing.T, answer gatewaytest.Response, name string) string {
	t.Helper()
	for _, cookie := range answer.Header.Values("Set-Cookie") {
		if pair, attributes, _ := strings.Cut(cookie, ";"); strings.HasPrefix(pair, name+"=") && strings.Contains(attributes, "HttpOnly; SameSite=Lax") {
			return pair
		}
	}
	t.Fatalf("no safe cookie %s is in %v", name, answer.Header)
	return ""
}

func TestASessionWorksOnEveryReplicaUntilItsSignOut(t *testing.T) {
	first := startGuarded(t)
	second := first.Start(guardedBy(keysOf(config.Operator)))
	key := gatewaytest.KeyOf("operator")
	cookie := signIn(t, first, " "+key+"\r\n")
	session := "Cookie: " + cookie
	wantBody(t, browse(t, "GET", second.URL+"/", "", session), 200, `id="caller">operator<`)
	wantBody(t, browse(t, "GET", second.URL+"/", "", session+"X"), 401, "Sign in")

	_, id, _ := strings.Cut(cookie, "=")
	kept := first.Log()
	for _, record := range first.Stored("_" + first.Topic + ".state") {
		kept += string(record.Key) + string(record.Value)
	}
	if strings.Contains(kept+cookie, key) || strings.Contains(kept, id) || !strings.Contains(kept, "session/") {
		t.Errorf("the key or the session's id is kept, or no session is: %s\n%s", cookie, kept)
	}

	halt := first.URL + "/console/topics/" + first.Topic + "/halt"
	wantBody(t, browse(t, "POST", halt, "", session, "Sec-Fetch-Site: same-site"), 403, "cross-origin")
	wantBody(t, browse(t, "POST", second.URL+"/console/sign-out", "", session), 303, "")
	wantBody(t, browse(t, "GET", second.URL+"/", "", session), 401, "Sign in")
	testenv.Eventually(t, "the other replica ends the session", func() bool { return browse(t, "GET", first.URL+"/", "", session).Status == 401 })
	wantBody(t, browse(t, "POST", halt, "", session), 401, "nothing was done")
}

func TestASessionFollowsItsKeyThroughReloads(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startGuarded(t)
	session, page := "Cookie: "+signIn(t, g, gatewaytest.KeyOf("producer")), g.URL+"/console/topics/"+g.Topic
	wantBody(t, browse(t, "GET", page, "", session), 200, "Summary")
	wantBody(t, browse(t, "POST", page+"/halt", "", session), 403, "operator role")
	reload(t, g, guardedBy("keys: ["+gatewaytest.Key("producer", config.Producer, "TOPIC-other")+"]"))
	wantBody(t, browse(t, "GET", page, "", session), 403, "not granted")
	reload(t, g, guardedBy(keysOf(config.Operator)))
	wantBody(t, browse(t, "GET", page, "", session), 401, "Sign in")
}

func TestSignInRefusesWithAReasonAndLeadsOnlyToLocalPages(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startGuarded(t)
	submit := func(key, next string) gatewaytest.Response {
		return browse(t, "POST", g.URL+"/console/sign-in", url.Values{"key": {key}, "next": {next}}.Encode())
	}
	for key, status := range map[string]int{"sgk_WRONG": 401, gatewaytest.KeyOf("consumer"): 403, strings.Repeat("x", 100_000): 400} {
		if answer := wantBody(t, submit(key, ""), status, `role="alert"`); answer.Header.Get("Set-Cookie") != "" || strings.Contains(answer.Body, key) {
			t.Errorf("a refused sign-in sets a cookie, or shows the key: %v", answer.Header)
		}
	}
	for next, want := range map[string]string{
		"/console/topics/a/dead-letters?code=type": "/console/topics/a/dead-letters?code=type", "/?period=24h": "/?period=24h",
		"": "/", "https://example.com/": "/", "//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/", "javascript:1": "/",
		"/console/topics/a\r\nX: y": "/", "/console/sign-in/provider": "/",
	} {
		if got := submit(gatewaytest.KeyOf("producer"), next).Header.Get("Location"); got != want {
			t.Errorf("next=%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestSingleSignOnFinishesOnAnyReplicaAndOnlyInItsOwnBrowser(t *testing.T) {
	const client = "console: {client_id: console, client_secret: hush, redirect_url: 'https://gateway.example/console/sign-in/callback'},"
	provider := idptest.Start(t)
	provider.User = shopper("ann")
	first := startTrusting(t, provider, client)
	second := first.Start(trusting(provider, client))
	begin := func() (callback, cookie string) {
		started := wantBody(t, browse(t, "GET", first.URL+"/console/sign-in/provider?next=/console/teams/shop", ""), 303, "")
		back := browse(t, "GET", started.Header.Get("Location"), "").Header.Get("Location")
		return strings.Replace(back, "https://gateway.example", second.URL, 1), "Cookie: " + cookieIn(t, started, "schemagate_sign_in")
	}
	callback, attempt := begin()
	_, anotherAttempt := begin()
	wantBody(t, browse(t, "GET", callback, ""), 401, "not begun in this browser")
	wantBody(t, browse(t, "GET", callback, "", anotherAttempt), 401, "not begun in this browser")
	wantBody(t, browse(t, "GET", callback+"&error=access_denied", "", attempt), 401, "access_denied")

	finished := wantBody(t, browse(t, "GET", callback, "", attempt), 303, "")
	if next := finished.Header.Get("Location"); next != "/console/teams/shop" {
		t.Errorf("the sign-in leads to %q", next)
	}
	session := "Cookie: " + cookieIn(t, finished, "schemagate_session")
	wantBody(t, browse(t, "GET", first.URL+"/", "", session), 200, `id="caller">oidc:ann<`)
	wantBody(t, browse(t, "GET", callback, "", attempt), 401, "invalid_grant")

	provider.User["nonce"] = "another"
	callback, attempt = begin()
	wantBody(t, browse(t, "GET", callback, "", attempt), 401, "another sign-in")

	reload(t, first, trusting(provider, client)+"log: {level: warn}")
	wantBody(t, browse(t, "GET", first.URL+"/", "", session), 200, "oidc:ann")
	reload(t, first, strings.Replace(trusting(provider, client), "value: shop", "value: other", 1))
	wantBody(t, browse(t, "GET", first.URL+"/", "", session), 401, "single sign-on")
}
