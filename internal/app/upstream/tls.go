// Package upstream turns the config's TLS settings and credentials into what
// the clients of Kafka and the registry need. Files and credentials are read
// when they are used, so that rotating them needs no restart.
package upstream

import (
	"crypto/tls"
	"slices"
	"sync"

	"schemagate/internal/config"
)

// tlsFiles follows the files that TLS settings name.
type tlsFiles struct {
	settings config.ClientTLS

	mu     sync.Mutex
	loaded *tls.Config
}

func openTLSFiles(settings config.ClientTLS) (*tlsFiles, error) {
	loaded, err := settings.Load()
	return &tlsFiles{settings: settings, loaded: loaded}, err
}

// current returns the same pointer for as long as the files do not change. While
// they cannot be used, as between the writes of a certificate and its key, it
// returns the last config that worked.
func (f *tlsFiles) current() *tls.Config {
	f.mu.Lock()
	defer f.mu.Unlock()
	fresh, err := f.settings.Load()
	if err == nil && (!fresh.RootCAs.Equal(f.loaded.RootCAs) || !slices.EqualFunc(fresh.Certificates, f.loaded.Certificates, sameChain)) {
		f.loaded = fresh
	}
	return f.loaded
}

func sameChain(a, b tls.Certificate) bool {
	return slices.EqualFunc(a.Certificate, b.Certificate, slices.Equal)
}
