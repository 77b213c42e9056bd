package app

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
)

// pemFiles is what the listener's files held at one moment.
type pemFiles struct {
	cert, key, clientCA string
	unreadable          string // why, if one could not be read
}

func readPEMFiles(names config.ListenerTLS) (files pemFiles) {
	read := func(key, name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			files.unreadable = fmt.Sprintf("%s: %v", key, err)
		}
		return string(bytes.TrimPrefix(text, []byte("\uFEFF")))
	}
	if names.ClientCAFile != "" {
		files.clientCA = read("tls.client_ca_file", names.ClientCAFile)
	}
	files.key = read("tls.key_file", names.KeyFile)
	files.cert = read("tls.cert_file", names.CertFile)
	return files
}

func (files pemFiles) parse(settings config.ListenerTLS) (*tls.Config, error) {
	switch {
	case files.unreadable != "":
		return nil, errors.New(files.unreadable)
	case isCutShort(files.cert):
		return nil, errors.New("tls.cert_file ends in the middle of a certificate")
	case isCutShort(files.clientCA):
		return nil, errors.New("tls.client_ca_file ends in the middle of a certificate")
	}
	pair, err := tls.X509KeyPair([]byte(files.cert), []byte(files.key))
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file and tls.key_file must hold a certificate and its unencrypted key, as PEM: %w", err)
	}
	secure := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}
	if settings.ClientCAFile == "" {
		return secure, nil
	}
	secure.ClientCAs, secure.ClientAuth = x509.NewCertPool(), tls.RequireAndVerifyClientCert
	if settings.ClientAuth == config.ClientCertOptional {
		secure.ClientAuth = tls.VerifyClientCertIfGiven
	}
	if !secure.ClientCAs.AppendCertsFromPEM([]byte(files.clientCA)) {
		return nil, errors.New("tls.client_ca_file holds no certificate as PEM")
	}
	return secure, nil
}

// isCutShort reports whether the last certificate is incomplete, which the PEM decoder silently ignores.
func isCutShort(pem string) bool {
	return strings.Count(pem, "-----BEGIN CERTIFICATE") > strings.Count(pem, "-----END CERTIFICATE-----")
}

// CheckCertificates says why the listener could not use its files.
func CheckCertificates(settings config.ListenerTLS) error {
	_, err := readPEMFiles(settings).parse(settings)
	return err
}

// certificates gives each new connection the last usable content of the listener's TLS files.
type certificates struct {
	settings config.ListenerTLS
	logger   *slog.Logger
	files    pemFiles // the last that were tried
	current  atomic.Pointer[tls.Config]
}

func loadCertificates(settings config.ListenerTLS, logger *slog.Logger) (*certificates, error) {
	c := &certificates{settings: settings, logger: logger}
	return c, c.take(readPEMFiles(settings))
}

func (c *certificates) take(files pemFiles) error {
	c.files = files
	secure, err := files.parse(c.settings)
	if err != nil {
		return err
	}
	c.current.Store(secure)
	if leaf := secure.Certificates[0].Leaf; time.Now().After(leaf.NotAfter) {
		c.logger.Warn("the listener's certificate has expired, so callers will refuse it", "expired", leaf.NotAfter)
	}
	return nil
}

func (c *certificates) forListener() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return c.current.Load(), nil }}
}

// watch loads changed files once two reads in a row agree. It is separate from
// the config's reload, so that a bad config file cannot block a certificate's renewal.
func (c *certificates) watch(ctx context.Context, interval time.Duration) {
	for last := c.files; kafka.Pause(ctx, interval); {
		files := readPEMFiles(c.settings)
		settled := files == last
		if last = files; !settled || files == c.files {
			continue
		}
		if err := c.take(files); err != nil {
			c.logger.Error("the listener's changed TLS files cannot be used, so the earlier ones stay in force", "cause", err)
		} else {
			c.logger.Info("the listener's TLS files are reloaded", "expires", c.current.Load().Certificates[0].Leaf.NotAfter)
		}
	}
}
