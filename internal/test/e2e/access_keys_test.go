package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func wantBody(t *testing.T, answer gatewaytest.Response, status int, saying string) gatewaytest.Response {
	t.Helper()
	if answer.Status != status || !strings.Contains(answer.Body, saying) {
		t.Fatalf("got %d %.3000s\nwant %d saying %q", answer.Status, answer.Body, status, saying)
	}
	return answer
}

// wantSender sends an invalid record, and reads the caller's name off its dead letter.
func wantSender(t *testing.T, g *gatewaytest.Gateway, name string, headers ...string) {
	t.Helper()
	id := g.Want(g.Post(records, bad, headers...), 202, "dead_lettered").Reply.Results[0].DeadLetter
	wantBody(t, g.Get("/v1/topics/TOPIC/dead-letters/"+id, gatewaytest.As("operator")), 200, `"producer":"`+name+`"`)
}

func TestAKeyNamesItsCallerHoweverItIsSent(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := startGuarded(t)
	key := gatewaytest.KeyOf("producer")
	basic := func(login string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(login))
	}
	for _, header := range []string{"Authorization: Bearer " + key, "Authorization: bearer  " + key, basic("operator:" + key), basic(":" + key)} {
		wantSender(t, g, "producer", header, "Gateway-Producer: operator")
	}
	for _, headers := range [][]string{
		{"Authorization: " + key}, {"Authorization: Bearer "}, {"Authorization: Token " + key}, {basic(key + ":")}, {"Authorization: Basic " + key},
		{"Authorization: Bearer " + key + "x"}, {gatewaytest.As("producer"), gatewaytest.As("operator")}, {"Gateway-Producer: producer"},
	} {
		if answer := g.Want(g.Post(records, good, headers...), 401, ""); strings.Contains(answer.Body, key) {
			t.Errorf("the refusal quotes the key: %s", answer.Body)
		}
	}
	if challenges := fmt.Sprint(g.Get("/topics").Header.Values("WWW-Authenticate")); !strings.Contains(challenges, "Basic") {
		t.Errorf("a REST Proxy client is not asked for its password: %s", challenges)
	}
	if strings.Contains(g.Log(), key) {
		t.Error("the key is in the log")
	}
}

func TestRESTProxyListsOnlyGrantedTopics(t *testing.T) {
	g := startGuarded(t)
	for _, path := range []string{"/topics", "/v3/clusters/c/topics", "/kafka/v3/clusters/c/topics"} {
		if answer := wantBody(t, g.Get(path, gatewaytest.As("operator")), 200, `"`+g.Topic+`"`); strings.Contains(answer.Body, "-other") {
			t.Errorf("%s lists an ungranted topic: %s", path, answer.Body)
		}
	}
}

func TestAKeyIsRotatedByReloads(t *testing.T) {
	g := startGuarded(t)
	old, other := gatewaytest.Key("producer", config.Producer, "TOPIC"), gatewaytest.Key("operator", config.Operator, "*")
	next := strings.Replace(gatewaytest.Key("next", config.Producer, "TOPIC"), `"next"`, "producer", 1)
	reload(t, g, guardedBy("keys: ["+old+", "+next+", "+other+"]"))
	wantSender(t, g, "producer", gatewaytest.As("next"))

	// An idempotency key belongs to a name: a retry may bring the new key, and another caller's is its own.
	for _, caller := range []string{"producer", "next", "operator"} {
		g.Want(g.Post(records, good, gatewaytest.As(caller), "Idempotency-Key: 1", "Gateway-Producer: producer"), 200, "accepted")
	}
	if stored := len(g.Stored(g.Topic)); stored != 2 {
		t.Errorf("%d records are stored, want one for each name", stored)
	}

	reload(t, g, guardedBy("keys: ["+next+"]"))
	g.Want(g.Post(records, good, gatewaytest.As("producer")), 401, "")
	g.Want(g.Post(records, good, gatewaytest.As("next")), 200, "accepted")
}

func reload(t *testing.T, g *gatewaytest.Gateway, settings string) {
	t.Helper()
	if err := g.Reload(settings); err != nil {
		t.Fatal(err)
	}
}

func TestAnOpenStreamEndsWithItsKey(t *testing.T) {
	g := startGuarded(t)
	body, send := io.Pipe()
	defer send.Close()
	request, _ := http.NewRequest(http.MethodPost, g.URL+"/v3/clusters/c/topics/"+g.Topic+"/records", body)
	request.SetBasicAuth("", gatewaytest.KeyOf("producer"))
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	replies := bufio.NewReader(answer.Body)
	exchange := func(want string) {
		t.Helper()
		fmt.Fprintf(send, `{"value":{"data":%s}}`+"\n", good)
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, want) {
			t.Fatalf("got %q, %v; want %s", reply, err, want)
		}
	}
	exchange(`"error_code":200`)
	reload(t, g, guardedBy(keysOf(config.Operator)))
	exchange(`"error_code":401`)
	if rest, _ := io.ReadAll(replies); len(rest) > 0 || len(g.Stored(g.Topic)) != 1 {
		t.Errorf("after the refusal came %q, and %d records are stored", rest, len(g.Stored(g.Topic)))
	}
}

func TestAnOpenGatewayOnLoopbackAnswersOnlyToLocalNames(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g := newBackend(t).Start("auth: {disabled: true, hosts: [Events.example.com]}")
	for host, status := range map[string]int{
		"localhost:8080": 200, "LOCALHOST.": 200, "127.0.0.1": 200, "[::1]:8080": 200, "192.168.1.7:80": 200, "gateway:8080": 200,
		"host.docker.internal:8080": 200, "shop.localhost": 200, "events.example.com:443": 200,
		"rebound.example.com:8080": 403, "localhost.example.com": 403, "127.0.0.1.example.com": 403,
	} {
		if answer := browse(t, "GET", g.URL+"/v1/topics", "", "Host: "+host); answer.Status != status {
			t.Errorf("as %s: got %d %s, want %d", host, answer.Status, answer.Body, status)
		}
	}
	reload(t, g, guardedBy(keysOf(config.Operator)))
	wantBody(t, browse(t, "GET", g.URL+"/v1/topics", "", "Host: rebound.example.com", gatewaytest.As("operator")), 200, "topics")
}

func TestAClientCertificateNamesItsCaller(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b, ca := newBackend(t), testenv.NewCA(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	server := ca.Server(t)
	g := b.Start(guardedBy(keysOf(config.Operator)+", certificates: [{name: till, cn: till-7, role: producer, topics: [TOPIC]}]") +
		fmt.Sprintf("tls: {cert_file: %q, key_file: %q, client_ca_file: %q, client_auth: optional}", server.CertFile, server.KeyFile, ca.File))
	as := func(names ...string) http.RoundTripper {
		trust := &tls.Config{RootCAs: ca.Pool}
		for _, name := range names {
			trust.Certificates = append(trust.Certificates, ca.Client(t, name).TLS)
		}
		return &http.Transport{TLSClientConfig: trust}
	}
	url := g.URL + "/v1/topics/" + g.Topic + "/records"
	wantBody(t, browseWith(t, as("till-7"), "POST", url, good), 200, "accepted")
	wantBody(t, browseWith(t, as("till-7"), "GET", url, ""), 403, "till has the producer role")
	wantBody(t, browseWith(t, as("till-7"), "GET", url, "", gatewaytest.As("operator")), 200, "sku")
	wantBody(t, browseWith(t, as("till-7"), "POST", url, good, gatewaytest.As("nobody")), 401, "not known")
	wantBody(t, browseWith(t, as("till-8"), "POST", url, good), 401, "auth.certificates")
	wantBody(t, browseWith(t, as(), "POST", url, good), 401, "no credentials")

	cookie := browseWith(t, as(), "POST", g.URL+"/console/sign-in", "key="+gatewaytest.KeyOf("operator")).Header.Get("Set-Cookie")
	if !strings.HasPrefix(cookie, "__Host-") || !strings.Contains(cookie, "; Secure") {
		t.Errorf("under HTTPS the cookie is %q", cookie)
	}
	cookie, _, _ = strings.Cut(cookie, ";")
	wantBody(t, browseWith(t, as(), "GET", g.URL+"/", "", "Cookie: "+cookie), 200, "Sign out")
}
