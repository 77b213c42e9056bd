package access

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
)

// Guard keeps what must outlast a request in order to identify callers: the
// console's sessions, and the Directory of the config in force.
type Guard struct {
	sessions *sessions
	logger   *slog.Logger
	latest   atomic.Pointer[Directory]
	building sync.Mutex
}

// New returns a guard. It must be called before the state store runs, since it
// reads the sessions from there. It starts no goroutine.
func New(store *state.Store, logger *slog.Logger) *Guard {
	g := &Guard{sessions: newSessions(store), logger: logger}
	g.latest.Store(&Directory{})
	return g
}

// Directory returns the callers of a config. Only the last config's directory
// is cached, so call this as soon as the snapshot is taken, and keep the result.
func (g *Guard) Directory(settings *config.Config) *Directory {
	if d := g.latest.Load(); d.settings == settings {
		return d
	}
	g.building.Lock()
	defer g.building.Unlock()
	before := g.latest.Load()
	if before.settings == settings {
		return before
	}
	d := &Directory{guard: g, settings: settings, keys: indexKeys(settings.Auth.Keys), certificates: indexCertificates(settings.Auth.Certificates)}
	if settings.Auth.OIDC.Enabled() {
		d.tokens = newTokens(&settings.Auth.OIDC, before.tokens, g.logger)
	}
	g.latest.Store(d)
	return d
}
