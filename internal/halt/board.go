// Package halt keeps which topics, and which producers on them, are stopped.
package halt

import "schemagate/internal/state"

// Board is every replica's view of the halts. It is safe for concurrent use.
type Board struct {
	store *state.Store
}

// New registers the board's view, so it must come before the store runs.
func New(store *state.Store) *Board { return &Board{store: store} }
