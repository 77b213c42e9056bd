package upstream

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

func startTLS(t *testing.T, settings *tls.Config, handler http.HandlerFunc) (url string) {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = settings, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// echoCaller answers with all that identifies the caller, or redirects it to ?to.
func echoCaller(w http.ResponseWriter, request *http.Request) {
	if to := request.FormValue("to"); to != "" {
		http.Redirect(w, request, to, http.StatusTemporaryRedirect)
		return
	}
	for _, certificate := range request.TLS.PeerCertificates {
		fmt.Fprintln(w, certificate.Subject)
	}
	fmt.Fprintln(w, request.Header.Get("Authorization"), request.Header.Get("target-sr-cluster"), request.Header.Get("Confluent-Identity-Pool-Id"))
}

func echoServer(t *testing.T, ca *testenv.CA) (url string) {
	settings := serving(t, ca)
	settings.ClientAuth = tls.RequestClientCert
	return startTLS(t, settings, echoCaller)
}

func registryClient(t *testing.T, live *config.Live) *http.Client {
	t.Helper()
	client, err := Registry(live)
	check(t, err)
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func wantCaller(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	response, err := client.Get(url)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if got := strings.Join(strings.Fields(string(body)), " "); got != want {
		t.Errorf("the server saw %q, want %q", got, want)
	}
}

func TestRegistryCredentialsRotateAndStayWithTheRegistry(t *testing.T) {
	ca := testenv.NewCA(t)
	home, elsewhere, own := echoServer(t, ca), echoServer(t, ca), ca.Client(t, "first")
	with := func(credentials string) config.Config {
		return parse(t, "registry: {url: %q, tls: {ca_file: %q, cert_file: %q, key_file: %q}, credentials: {%s}}",
			home, ca.File, own.CertFile, own.KeyFile, credentials)
	}
	live := config.NewLive(with(""))
	client := registryClient(t, live)
	for _, c := range []struct{ credentials, seen string }{
		{"username: key, password: s/e+c", "Basic a2V5OnMvZStj"},
		{"token: fixed", "Bearer fixed"},
		{newTokenEndpoint(t).key("right") + ", logical_cluster: lsrc-1, identity_pool: pool-1", "Bearer token-1 lsrc-1 pool-1"},
	} {
		live.Replace(with(c.credentials))
		wantCaller(t, client, home, "CN=first "+c.seen)
		wantCaller(t, client, home+"?to=/moved", "CN=first "+c.seen)
		wantCaller(t, client, home+"?to="+elsewhere, "")
	}

	live.Replace(with(""))
	next := ca.Client(t, "second")
	overwrite(t, own.CertFile, next.CertFile)
	wantCaller(t, client, home, "CN=first")
	overwrite(t, own.KeyFile, next.KeyFile)
	wantCaller(t, client, home, "CN=second")
}

func TestMismatchesWithTheRegistryAreNamed(t *testing.T) {
	ca := testenv.NewCA(t)
	mutual := serving(t, ca)
	mutual.ClientAuth = tls.RequireAnyClientCert
	mutual.MaxVersion = tls.VersionTLS12 // whose refusal cannot be overtaken by a reset
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	encrypted := echoServer(t, ca)
	for section, saying := range map[string]string{
		fmt.Sprintf("url: %q", encrypted):                                                        "its certificate is not trusted",
		fmt.Sprintf("url: %q", strings.Replace(plain.URL, "http", "https", 1)):                   "it does not speak TLS",
		fmt.Sprintf("url: %q, tls: {ca_file: %q}", startTLS(t, mutual, echoCaller), ca.File):     "client certificate",
		fmt.Sprintf("url: %q, credentials: {%s}", encrypted, newTokenEndpoint(t).key("hunter2")): "invalid_client",
	} {
		live := config.NewLive(parse(t, "registry: {%s}", section))
		cache, err := registry.New(registry.Config{URL: live.Now().Registry.URL, HTTPClient: registryClient(t, live)})
		check(t, err)
		wantFailure(t, cache.Ping(t.Context()), saying)
		cache.Close()
	}
}
