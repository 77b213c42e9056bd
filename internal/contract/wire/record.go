package wire

import (
	"slices"

	"schemagate/validate"
)

// RecordName returns which of a schema's records a payload is, or "". A payload
// that is invalid still has a name, if its message indexes or its union's branch can be read.
func RecordName(schema *validate.Schema, payload []byte, limits validate.Limits) string {
	names := schema.RecordNames()
	if len(names) == 1 {
		return names[0]
	}
	var possible []string
	for _, name := range names {
		options := validate.Options{Record: name, Limits: limits, DropUnknownFields: true, IgnoreFormats: true}
		switch verdict, err := schema.Check(payload, options); {
		case err == nil && verdict.Valid():
			return name
		case !slices.ContainsFunc(verdict.Violations, namesOtherRecord):
			possible = append(possible, name)
		}
	}
	if len(possible) != 1 {
		return ""
	}
	return possible[0]
}

func namesOtherRecord(v validate.Violation) bool { return v.Code == validate.CodeSchemaID }
