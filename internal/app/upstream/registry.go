package upstream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"schemagate/internal/config"
)

// Registry returns an HTTP client for the registry. Its URL and registry.tls are
// taken from the config as it is now, and registry.credentials as they are at
// each request. Call CloseIdleConnections when done.
func Registry(live *config.Live) (*http.Client, error) {
	settings := live.Now().Registry
	address, err := url.Parse(settings.URL)
	if err != nil {
		return nil, errors.New("registry.url is malformed")
	}
	files, err := openTLSFiles(settings.TLS)
	if err != nil {
		return nil, fmt.Errorf("registry.tls: %w", err)
	}
	return &http.Client{Transport: &registryTransport{live: live, origin: originOf(address), files: files}}, nil
}

// registryTransport identifies the gateway to the registry, and to no other
// server that a redirect leads to.
type registryTransport struct {
	live   *config.Live
	origin string
	files  *tlsFiles
	tokens tokens

	mu        sync.Mutex
	builtFrom *tls.Config
	// anonymous trusts the same authorities, but has no certificate or server name.
	identified, anonymous *http.Transport
}

func (t *registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	identified, anonymous := t.transports()
	if originOf(request.URL) != t.origin {
		return anonymous.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	if err := t.sign(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // as a RoundTripper must
		}
		return nil, fmt.Errorf("the gateway has no token for it; check registry.credentials (%w)", err)
	}
	response, err := identified.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		t.tokens.refused()
	}
	return response, explainTLS(err)
}

func (t *registryTransport) sign(request *http.Request) error {
	credentials := t.live.Now().Registry.Credentials
	if credentials.UsesToken() {
		token, err := t.tokens.get(request.Context(), credentials.Login)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	} else if credentials.Username != "" {
		request.SetBasicAuth(credentials.Username, string(credentials.Password))
	}
	if credentials.LogicalCluster != "" {
		request.Header.Set("Target-Sr-Cluster", credentials.LogicalCluster)
	}
	if credentials.IdentityPool != "" {
		request.Header.Set("Confluent-Identity-Pool-Id", credentials.IdentityPool)
	}
	return nil
}

// transports are replaced when the TLS files change, since a connection that is
// kept alive would go on presenting the old certificate.
func (t *registryTransport) transports() (identified, anonymous *http.Transport) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if current := t.files.current(); current != t.builtFrom {
		t.closeIdle()
		t.builtFrom, t.identified, t.anonymous = current, newTransport(current.Clone()), newTransport(&tls.Config{RootCAs: current.RootCAs})
	}
	return t.identified, t.anonymous
}

// CloseIdleConnections is called by the http.Client's method of that name.
func (t *registryTransport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closeIdle()
}

func (t *registryTransport) closeIdle() {
	if t.builtFrom != nil {
		t.identified.CloseIdleConnections()
		t.anonymous.CloseIdleConnections()
	}
}

func newTransport(settings *tls.Config) *http.Transport {
	return &http.Transport{
		TLSClientConfig: settings, Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 16, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
	}
}

func originOf(address *url.URL) string {
	port := address.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[address.Scheme]
	}
	return address.Scheme + " " + strings.ToLower(address.Hostname()) + " " + port
}

func explainTLS(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("its certificate is not trusted; check registry.tls.ca_file and server_name (%w)", err)
	}
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS {
		return errors.New("it does not speak TLS; check the scheme and port in registry.url")
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return fmt.Errorf("it refused the TLS handshake; if it wants a client certificate, check registry.tls.cert_file (%w)", err)
	}
	return err
}
