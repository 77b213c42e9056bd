package jsonschema

import (
	"maps"
	"slices"

	"schemagate/validate/internal/jsontape"
)

// field is a name that is in "properties", in "required", or in both.
type field struct {
	schema   *node
	required bool
}

// fieldTable holds an object's fields.
type fieldTable struct {
	byName map[string]field
	// list is numbered as numbers says.
	list    []field
	numbers *jsontape.Fields
}

func newFieldTable(byName map[string]field) fieldTable {
	names := slices.Sorted(maps.Keys(byName))
	table := fieldTable{byName: byName, numbers: jsontape.NewFields(names)}
	for _, name := range names {
		table.list = append(table.list, byName[name])
	}
	return table
}
