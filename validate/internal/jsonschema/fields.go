package jsonschema

// field is a name that is in "properties", in "required", or in both.
type field struct {
	name     string
	schema   *node
	required bool
}

// fieldTable finds an object's fields by name. Hashing whole names is much of
// the cost of a valid record, so most are found by their length and three bytes.
type fieldTable struct {
	byName map[string]field
	// quick has a power of two of slots. Of the fields that share one, it holds one.
	quick []field
}

func newFieldTable(byName map[string]field) fieldTable {
	slots := 1
	for slots < 4*len(byName) {
		slots *= 2
	}
	table := fieldTable{byName, make([]field, slots)}
	for name, f := range byName {
		table.quick[table.slot([]byte(name))] = f
	}
	return table
}

func (t *fieldTable) slot(name []byte) int {
	if len(name) == 0 {
		return 0
	}
	return (len(name)*29 + int(name[0])*7 + int(name[len(name)/2])*3 + int(name[len(name)-1])) & (len(t.quick) - 1)
}

// find returns the zero field for a name that is not there.
func (t *fieldTable) find(name []byte) field {
	if f := &t.quick[t.slot(name)]; f.name == string(name) {
		return *f
	}
	return t.byName[string(name)]
}
