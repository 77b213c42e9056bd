package codec

import "schemagate/validate/internal/jsontape"

// Step leads from a value to the field called Name or, if Any is set, to any
// one of its elements or members.
type Step struct {
	Name string
	Any  bool
}

// Outline tells rules which fields a schema's records can have. A codec whose
// types CEL checks by itself has none.
type Outline interface {
	// Reaches is false only if no valid record has anything at path. declared
	// then lists the fields that the last step could have named instead.
	Reaches(path []Step) (ok bool, declared []string)
}

// Locator is a codec whose JSON input can spell a field's place in more than one way.
type Locator interface {
	// Locate follows the names and indexes by which a rule reads a field through
	// a valid record. It returns the last value on the way that the producer
	// sent, and the part of path that is left.
	Locate(record jsontape.Value, path []string, run *Run) (sent jsontape.Value, rest []string)
}
