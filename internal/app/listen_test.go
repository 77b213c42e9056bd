package app_test

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"schemagate/internal/app"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

func start(t *testing.T, settings string) *gatewaytest.Gateway {
	t.Helper()
	return gatewaytest.NewBackend(t).Start(settings)
}

func tlsSection(pair testenv.Certificate, more string) string {
	return fmt.Sprintf("tls: {cert_file: %q, key_file: %q, %s}", pair.CertFile, pair.KeyFile, more)
}

// get makes a connection of its own. Status is 0 if the gateway did not answer.
func get(url string, secure *tls.Config, http2 bool) (status int, protocol string) {
	transport := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: http2}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, response.Proto
}

func isServed(g *gatewaytest.Gateway, trusted *testenv.CA, presented *testenv.Certificate) bool {
	secure := &tls.Config{RootCAs: trusted.Pool}
	if presented != nil { // whether or not the gateway names its authority
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &presented.TLS, nil }
	}
	status, _ := get(g.URL+"/healthz", secure, true)
	return status == http.StatusOK
}

func overwrite(t *testing.T, name string, change func(old string) string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(change(contentOf(t, name))), 0o600); err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func awaitLog(t *testing.T, g *gatewaytest.Gateway, saying string) {
	t.Helper()
	testenv.Eventually(t, "the log says "+saying, func() bool { return strings.Contains(g.Log(), saying) })
}

func TestTheListenerSpeaksOnlyModernTLS(t *testing.T) {
	t.Parallel()
	ca := testenv.NewCA(t)
	pair := ca.Server(t)
	overwrite(t, pair.CertFile, func(old string) string { return "\uFEFF" + strings.ReplaceAll(old, "\n", "\r\n") })
	url := start(t, tlsSection(pair, "")).URL + "/healthz"
	for _, c := range []struct {
		version  uint16
		http2    bool
		protocol string
	}{
		{tls.VersionTLS13, true, "HTTP/2.0"}, {tls.VersionTLS12, true, "HTTP/2.0"}, {tls.VersionTLS12, false, "HTTP/1.1"},
		{tls.VersionTLS11, false, "protocol version not supported"},
	} {
		if _, got := get(url, &tls.Config{RootCAs: ca.Pool, MinVersion: c.version, MaxVersion: c.version}, c.http2); !strings.Contains(got, c.protocol) {
			t.Errorf("%s: got %s, want %s", tls.VersionName(c.version), got, c.protocol)
		}
	}
	if status, _ := get(strings.Replace(url, "https://", "http://", 1), nil, false); status == http.StatusOK {
		t.Error("plain HTTP is served")
	}
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	ca := testenv.NewCA(t)
	known, stranger := ca.Client(t, "checkout"), testenv.NewCA(t).Client(t, "checkout")
	for setting, servesWithout := range map[string]bool{"": false, "client_auth: optional": true} {
		g := start(t, tlsSection(ca.Server(t), fmt.Sprintf("client_ca_file: %q, %s", ca.File, setting)))
		if !isServed(g, ca, &known) || isServed(g, ca, &stranger) || isServed(g, ca, nil) != servesWithout {
			t.Errorf("with %q, the wrong callers are served", setting)
		}
	}
}

func TestRenewedFilesAreTakenUpOnlyWhenWhole(t *testing.T) {
	t.Parallel()
	old, next := testenv.NewCA(t), testenv.NewCA(t)
	pair, renewed := old.Server(t), next.Server(t)
	oldClient, nextClient := old.Client(t, "a"), next.Client(t, "a")
	g := start(t, tlsSection(pair, fmt.Sprintf("client_ca_file: %q", old.File)))
	put := func(name, text string) { overwrite(t, name, func(string) string { return text }) }
	chain := contentOf(t, renewed.CertFile) + contentOf(t, next.File)

	put(pair.CertFile, chain)
	awaitLog(t, g, "does not match")
	put(pair.CertFile, chain[:len(chain)-40])
	put(pair.KeyFile, contentOf(t, renewed.KeyFile))
	awaitLog(t, g, "ends in the middle")
	if !isServed(g, old, &oldClient) {
		t.Fatal("a half-written pair replaced the one in force")
	}

	put(pair.CertFile, chain)
	put(old.File, contentOf(t, next.File))
	testenv.Eventually(t, "the renewed files are in force", func() bool { return isServed(g, next, &nextClient) })
	if isServed(g, next, &oldClient) {
		t.Error("the replaced authority's clients are still served")
	}
}

func TestUnusableTLSFilesStopTheStart(t *testing.T) {
	t.Parallel()
	b, pair := gatewaytest.NewBackend(t), testenv.NewCA(t).Server(t)
	for settings, saying := range map[string]string{
		tlsSection(testenv.Certificate{CertFile: pair.CertFile, KeyFile: pair.KeyFile + "x"}, ""): "tls.key_file: open",
		tlsSection(testenv.Certificate{CertFile: pair.KeyFile, KeyFile: pair.CertFile}, ""):       "switched",
		tlsSection(pair, fmt.Sprintf("client_ca_file: %q", pair.KeyFile)):                         "tls.client_ca_file holds no certificate",
	} {
		if _, err := app.Start(app.Options{Config: b.Config(settings), Logger: slog.New(slog.DiscardHandler)}); err == nil || !strings.Contains(err.Error(), saying) {
			t.Errorf("got %v, want an error saying %q", err, saying)
		}
	}
}

func TestMetricsAndProfilesOnAListenerOfTheirOwn(t *testing.T) {
	t.Parallel()
	key := gatewaytest.Key("ops", "operator", "*")
	for profiling, profileStatus := range map[bool]int{true: 200, false: 404} {
		g := start(t, fmt.Sprintf("auth: {keys: [%s]}\nmetrics: {listen: '127.0.0.1:0', profiling: %v}", key, profiling))
		own := strings.TrimSuffix(g.MetricsURL, "/metrics")
		for path, want := range map[string]int{"/metrics": 200, "/healthz": 200, "/debug/pprof/heap": profileStatus, "/v1/topics": 404} {
			if status, _ := get(own+path, nil, false); status != want {
				t.Errorf("profiling %v: %s is %d, want %d", profiling, path, status, want)
			}
		}
		for _, path := range []string{"/metrics", "/debug/pprof/heap"} {
			if status := g.Get(path, gatewaytest.As("ops")).Status; status != 404 {
				t.Errorf("the main listener answers %s with %d", path, status)
			}
		}
	}
}
