package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
)

func TestSchemaPushTakesTheRegistrySectionOfAConfig(t *testing.T) {
	server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	open, _ := url.Parse(server.URL())
	guarded := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(open).ServeHTTP(w, request)
	}))
	ca := testenv.NewCA(t)
	guarded.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Server(t).TLS}}
	guarded.StartTLS()
	defer guarded.Close()

	t.Chdir(t.TempDir())
	section := fmt.Sprintf("registry: {url: %q, tls: {ca_file: %q}, credentials: {token: '${file:token}'}}\n", guarded.URL, ca.File)
	for name, text := range map[string]string{
		"a-value.avsc": `"long"`,
		"token":        "s3cret\n",
		"right.yaml":   section + "kafka: {sasl: {password: '${NOT_SET_IN_CI}'}}",
		"wrong.yaml":   strings.Replace(section, "${file:token}", "s3cret-old", 1),
		"typo.yaml":    strings.Replace(section, "credentials", "credential", 1),
		"other.yaml":   "topics: []",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct {
		flags   string
		status  int
		printed string
	}{
		{"--config wrong.yaml", exitCouldNotRun, "credentials are missing or wrong"},
		{"--config typo.yaml", exitCouldNotRun, "did you mean credentials?"},
		{"--config other.yaml", exitCouldNotRun, "must have one registry section"},
		{"--config right.yaml --registry " + server.URL(), exitCouldNotRun, "none of the others"},
		{"--config right.yaml", 0, "a-value: new version 1"},
	} {
		printed, status := runRecordCommand(t, "schema push . "+step.flags)
		if status != step.status || !strings.Contains(printed, step.printed) || strings.Contains(printed, "s3cret") {
			t.Errorf("%s: got status %d and\n%s\nwant %d and %s", step.flags, status, printed, step.status, step.printed)
		}
	}
}
