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
	number   int32 // in its fieldTable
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
	for number, name := range names {
		f := byName[name]
		f.number = int32(number)
		table.list, byName[name] = append(table.list, f), f
	}
	return table
}
