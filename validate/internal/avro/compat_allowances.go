package avro

// allowances are what a named type says about data of other versions. They do
// not bear on its own encoding, so nodes leave them out.
type allowances struct {
	aliases       []string // as full names
	fieldAliases  map[string][]string
	defaultSymbol string
}

// collectAllowances reads a decoded schema that is known to compile.
func collectAllowances(source any, namespace string, byName map[string]allowances) {
	switch source := source.(type) {
	case []any:
		for _, branch := range source {
			collectAllowances(branch, namespace, byName)
		}
	case object:
		switch typeName, _ := source["type"].(string); typeName {
		case "record", "error", "enum", "fixed":
			collectNamed(source, namespace, byName)
		case "array":
			collectAllowances(source["items"], namespace, byName)
		case "map":
			collectAllowances(source["values"], namespace, byName)
		default:
			collectAllowances(source["type"], namespace, byName)
		}
	}
}

func collectNamed(source object, namespace string, byName map[string]allowances) {
	if own, ok := source["namespace"].(string); ok {
		namespace = own
	}
	name, _ := source["name"].(string)
	fullName := qualify(name, namespace)
	namespace, _ = splitName(fullName)

	found := allowances{fieldAliases: map[string][]string{}}
	found.defaultSymbol, _ = source["default"].(string)
	for _, alias := range aliasesOf(source) {
		found.aliases = append(found.aliases, qualify(alias, namespace))
	}
	fields, _ := source["fields"].([]any)
	for _, item := range fields {
		definition, _ := item.(object)
		fieldName, _ := definition["name"].(string)
		found.fieldAliases[fieldName] = aliasesOf(definition)
		collectAllowances(definition["type"], namespace, byName)
	}
	byName[fullName] = found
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
