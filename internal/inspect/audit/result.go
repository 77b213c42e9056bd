package audit

import (
	"time"

	"schemagate/internal/contract"
	"schemagate/validate"
)

// Result is what an audit found on one topic, as gateway audit --json prints it.
type Result struct {
	Topic string `json:"topic"`
	// Error says why the topic could not be read to its end. The counts are then of a part at most.
	Error string `json:"error,omitzero"`
	// Records is the sum of Valid, Invalid and Unchecked. It leaves out Tombstones.
	Records    int64 `json:"records"`
	Valid      int64 `json:"valid"`
	Invalid    int64 `json:"invalid"`
	Unchecked  int64 `json:"unchecked"`
	Tombstones int64 `json:"tombstones"`
	// Groups, Versions and WhyUnchecked come largest first.
	Groups       []Group   `json:"groups"`
	Versions     []Version `json:"versions"`
	WhyUnchecked []Cause   `json:"why_unchecked,omitempty"`
	Suggested    Settings  `json:"suggested"`
	// Warnings say where the config differs from Suggested.
	Warnings []string `json:"warnings,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	Timeline Timeline `json:"timeline,omitzero"`
}

// Group is the records that have the same violation. A record with several is in several groups.
type Group struct {
	Part    string        `json:"part,omitzero"`
	Path    string        `json:"path"`
	Code    validate.Code `json:"code"`
	Rule    string        `json:"rule,omitzero"`
	Count   int64         `json:"count"`
	Message string        `json:"message"`
	Hint    string        `json:"hint,omitzero"`
	First   Place         `json:"first"`
	// Got is what the first record has there. Unless values were asked for, it is given only for a schema id.
	Got string `json:"got,omitzero"`
	Seen
}

// Place is where a record is.
type Place struct {
	Partition int   `json:"partition"`
	Offset    int64 `json:"offset"`
}

// Seen is the earliest and the latest timestamp of some records. Both are zero if none has one.
type Seen struct {
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
}

// Version counts the keys or values that were judged by one version, valid or not.
type Version struct {
	Part    contract.Part   `json:"part"`
	Subject string          `json:"subject"`
	Version int             `json:"version"`
	ID      int             `json:"id"`
	Format  validate.Format `json:"format"`
	Count   int64           `json:"count"`
	Seen
}

// Cause counts the records that got no verdict for one reason.
type Cause struct {
	Count  int64  `json:"count"`
	Reason string `json:"reason"`
}
