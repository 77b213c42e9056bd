package config

import (
	"net"
	"net/netip"
	"strings"
)

// ListenerTLS turns the listener to HTTPS.
type ListenerTLS struct {
	CertFile     string     `yaml:"cert_file"`      // The listener's PEM certificate, followed by its chain. It turns on HTTPS.
	KeyFile      string     `yaml:"key_file"`       // Its PEM key, not encrypted.
	ClientCAFile string     `yaml:"client_ca_file"` // The authorities whose client certificates are accepted.
	ClientAuth   ClientAuth `yaml:"client_auth"`    // Whether a caller must send a certificate: `required` (the default) or `optional`.
}

// ClientAuth says whether a caller may come without a certificate. One that is sent is always verified.
type ClientAuth string

// The values of ClientAuth.
const (
	ClientCertRequired ClientAuth = "required"
	ClientCertOptional ClientAuth = "optional"
)

// Enabled reports whether the listener speaks TLS.
func (t ListenerTLS) Enabled() bool { return t.CertFile != "" }

// Metrics says where /metrics is served.
type Metrics struct {
	Listen    string `yaml:"listen"`    // A separate address for `/metrics`, which asks for no credentials.
	Profiling bool   `yaml:"profiling"` // Serves Go's `/debug/pprof/` at that address too.
}

func (f *file) checkListeners(c *Config) {
	f.checkAddress("listen", c.Listen)
	f.checkListenerTLS(&c.TLS)
	switch own := c.Metrics.Listen; {
	case own == "" && c.Metrics.Profiling:
		f.report("metrics.profiling", "needs metrics.listen: profiles are never served on the listener that producers reach")
	case own == c.Listen && own != "" && !strings.HasSuffix(own, ":0"):
		f.report("metrics.listen", "must differ from listen; leave it out to serve /metrics there")
	case own != "":
		f.checkAddress("metrics.listen", own)
	}
}

func (f *file) checkListenerTLS(t *ListenerTLS) {
	t.CertFile, t.KeyFile, t.ClientCAFile = f.besideConfig(t.CertFile), f.besideConfig(t.KeyFile), f.besideConfig(t.ClientCAFile)
	// A variable that is set but empty must not quietly leave the listener in the clear.
	named := f.has("tls.cert_file") || f.has("tls.key_file")
	if (named || *t != ListenerTLS{}) && (t.CertFile == "" || t.KeyFile == "") {
		f.report("tls", "needs both cert_file and key_file")
	}
	if f.has("tls.client_ca_file") && t.ClientCAFile == "" {
		f.report("tls.client_ca_file", "is empty; leave it out to ask for no client certificates")
	}
	if t.ClientAuth == "" {
		return
	}
	oneOf(f, "tls.client_auth", t.ClientAuth, ClientCertRequired, ClientCertOptional)
	if t.ClientCAFile == "" {
		f.report("tls.client_auth", "needs tls.client_ca_file, to verify certificates with")
	}
}

// ExposureWarnings lists what other machines can reach unprotected, and warns if every caller is refused.
func (c *Config) ExposureWarnings() (warnings []string) {
	switch {
	case c.ListensLocally():
	case c.Auth.Disabled:
		warnings = append(warnings, "auth is disabled, so anyone who can reach "+c.Listen+" can produce, read and operate")
	case !c.TLS.Enabled():
		warnings = append(warnings, "tls is not set, so keys and tokens reach "+c.Listen+" in the clear unless a proxy in front encrypts them")
	}
	if !c.Auth.Disabled && !c.Auth.hasCallers() {
		warnings = append(warnings, "auth lists no callers, so all are refused; the gateway would not start on this config")
	}
	if c.Metrics.Profiling && !isLoopbackAddress(c.Metrics.Listen) {
		warnings = append(warnings, "metrics.profiling is on, so anyone who can reach "+c.Metrics.Listen+" can take profiles")
	}
	return append(warnings, c.kafkaProxyWarnings()...)
}

// ListensLocally reports whether only the gateway's own machine can reach its main listener.
func (c *Config) ListensLocally() bool { return isLoopbackAddress(c.Listen) }

func isLoopbackAddress(address string) bool {
	host, _, _ := net.SplitHostPort(address) // it was checked at load
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
