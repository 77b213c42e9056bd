package access

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/url"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// directory is one config's callers, indexed for look-up.
type directory struct {
	config *config.Config
	keys   map[digest]*Caller
	// tokens is nil without auth.oidc.
	tokens *tokens
}

func newDirectory(settings *config.Config, before *directory, logger *slog.Logger) *directory {
	d := &directory{config: settings, keys: indexKeys(settings.Auth.Keys)}
	if settings.Auth.OIDC.Enabled() {
		d.tokens = newTokens(&settings.Auth.OIDC, before.tokens, logger)
	}
	return d
}

// holderOf identifies whoever has a key or token. A key never expires, and its time is zero.
func (d *directory) holderOf(ctx context.Context, secret string) (_ *Caller, expires time.Time, _ error) {
	sum := digestOf(secret)
	if caller := d.keys[sum]; caller != nil {
		return caller, time.Time{}, nil
	}
	if d.tokens == nil {
		return nil, time.Time{}, problem.Unauthenticated.New("the key is not known; it may be mistyped, or have been removed")
	}
	token, err := d.tokens.verify(ctx, secret, sum)
	return token.caller, token.expires, err
}

// holderOfCertificate returns nil unless the handshake verified a certificate that the config names.
func (d *directory) holderOfCertificate(connection *tls.ConnectionState) *Caller {
	if connection == nil || len(connection.VerifiedChains) == 0 {
		return nil
	}
	for _, entry := range d.config.Auth.Certificates {
		if isNamed(connection.VerifiedChains[0][0], entry) {
			return &Caller{Name: entry.Name, Role: entry.Role, Topics: entry.Topics}
		}
	}
	return nil
}

func isNamed(leaf *x509.Certificate, entry config.ClientCertificate) bool {
	if entry.CN != "" {
		return leaf.Subject.CommonName == entry.CN
	}
	return slices.Contains(leaf.DNSNames, entry.SAN) || slices.Contains(leaf.EmailAddresses, entry.SAN) ||
		slices.ContainsFunc(leaf.URIs, func(uri *url.URL) bool { return uri.String() == entry.SAN })
}
