package contract

import "schemagate/validate"

// Verdict is what the check of one record found.
type Verdict struct {
	Key, Value PartInfo
	// RecordName is as in Target.
	RecordName string
	Violations []validate.Violation
	// Truncated says that the record has more violations than are listed.
	Truncated bool
	// Observable says that the record is invalid, and that its topic's policy writes it all the same.
	Observable bool
	Warnings   []validate.Violation
}

// Invalid reports whether the record broke its schema or a rule.
func (v *Verdict) Invalid() bool { return len(v.Violations) > 0 }

// Writable reports whether the record may go to its topic.
func (v *Verdict) Writable() bool { return !v.Invalid() || v.Observable }

// SchemaID returns the id that the value was checked against, or 0.
func (v *Verdict) SchemaID() int {
	if v.Value.Schema == nil {
		return 0
	}
	return v.Value.Schema.ID
}

// PartInfo describes a record's key or value as it was checked.
type PartInfo struct {
	// Schema is nil if the part was not checked against one.
	Schema *SchemaVersion
	// Size is the part's length as written, or -1 for Kafka's null.
	Size int
}

func sizeOrNull(encoded []byte) int {
	if encoded == nil {
		return -1
	}
	return len(encoded)
}

// SchemaVersion names one version of a subject.
type SchemaVersion struct {
	Subject string
	Version int
	ID      int
	Format  validate.Format

	compiled *validate.Schema
}

// ViolationBytes estimates the memory that a violation holds.
func ViolationBytes(v *validate.Violation) int {
	const fixed = 200
	return fixed + len(v.Path) + len(v.Expected) + len(v.Got) + len(v.Message) + len(v.Hint)
}
