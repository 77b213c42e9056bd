package console

import "schemagate/internal/access"

// viewer is what a page needs in order to offer only what its caller can do.
type viewer struct {
	access.Scope
	// Origin and NeedsKey go into commands to copy.
	Origin   string
	NeedsKey bool
}

func (v *visit) viewer() viewer {
	return viewer{Scope: v.Scope(), Origin: v.Origin(), NeedsKey: !v.Settings.Auth.Disabled}
}

// IsOperator says whether to offer halts, promotions and rollbacks.
func (w viewer) IsOperator() bool { return w.HasEveryone() }
