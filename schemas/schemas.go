// Package schemas holds the example subjects that gateway dev registers, and
// valid and invalid events for each, so that an installed binary has them.
package schemas

import "embed"

// Files has each subject as <subject>.avsc, .json or .proto, and its events as
// events/<topic>.valid.ndjson and events/<topic>.invalid.ndjson.
//
//go:embed *.avsc *.json *.proto events
var Files embed.FS
