package console

import "schemagate/internal/access"

func (s *server) scope(v *visit) access.Scope { return v.caller.Scope(s.Config.Now()) }

// viewer is what a page needs in order to offer only what its caller can do.
type viewer struct {
	access.Scope
	// Origin and NeedsKey go into commands to copy.
	Origin   string
	NeedsKey bool
}

func (s *server) viewer(v *visit) viewer {
	return viewer{Scope: s.scope(v), Origin: v.origin(), NeedsKey: !s.Config.Now().Auth.Disabled}
}

// IsOperator says whether to offer halts, promotions and rollbacks.
func (w viewer) IsOperator() bool { return w.HasEveryone() }
