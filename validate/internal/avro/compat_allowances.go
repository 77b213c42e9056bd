package avro

// allowances are what a named type says about data of other versions. They do
// not affect its own encoding, so nodes leave them out.
type allowances struct {
	aliases       []string // as full names
	fieldAliases  map[string][]string
	defaultSymbol string
}

// allowancesOf reads the definition of a named type that is known to compile.
func allowancesOf(fullName string, definition object) allowances {
	namespace, _ := splitName(fullName)
	found := allowances{fieldAliases: map[string][]string{}}
	found.defaultSymbol, _ = definition["default"].(string)
	for _, alias := range aliasesOf(definition) {
		found.aliases = append(found.aliases, qualify(alias, namespace))
	}
	fields, _ := definition["fields"].([]any)
	for _, item := range fields {
		field, _ := item.(object)
		name, _ := field["name"].(string)
		found.fieldAliases[name] = aliasesOf(field)
	}
	return found
}

func aliasesOf(definition object) (aliases []string) {
	listed, _ := definition["aliases"].([]any)
	for _, item := range listed {
		if alias, ok := item.(string); ok {
			aliases = append(aliases, alias)
		}
	}
	return aliases
}
