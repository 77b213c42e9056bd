package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// CA is a certificate authority that lasts for one test.
type CA struct {
	// File holds the authority's certificate, as PEM.
	File string
	// Pool trusts this authority and no other.
	Pool *x509.CertPool

	root tls.Certificate
}

// Certificate is a certificate and its key, as PEM files and loaded.
type Certificate struct {
	CertFile, KeyFile string
	TLS               tls.Certificate
}

// NewCA makes an authority that no other trusts.
func NewCA(t testing.TB) *CA {
	t.Helper()
	root := issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	pool := x509.NewCertPool()
	pool.AddCert(root.TLS.Leaf)
	return &CA{File: root.CertFile, Pool: pool, root: root.TLS}
}

// Server issues a certificate for host names and IP addresses, or, given none,
// for localhost and 127.0.0.1.
func (ca *CA) Server(t testing.TB, hosts ...string) Certificate {
	t.Helper()
	if len(hosts) == 0 {
		hosts = []string{"localhost", "127.0.0.1"}
	}
	template := leaf(hosts[0], x509.ExtKeyUsageServerAuth)
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return issue(t, &ca.root, template)
}

// Client issues a client certificate with a common name.
func (ca *CA) Client(t testing.TB, name string) Certificate {
	t.Helper()
	return issue(t, &ca.root, leaf(name, x509.ExtKeyUsageClientAuth))
}

func leaf(name string, use x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{use},
	}
}

// issue makes a key and a certificate, which signs itself if issuer is nil.
func issue(t testing.TB, issuer *tls.Certificate, template *x509.Certificate) Certificate {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("issuing a certificate: %v", err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)

	dir := t.TempDir()
	issued := Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	check(os.WriteFile(issued.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	check(os.WriteFile(issued.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	issued.TLS, err = tls.LoadX509KeyPair(issued.CertFile, issued.KeyFile)
	check(err)
	return issued
}
