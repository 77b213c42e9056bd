package jsonschema

import "strings"

// draft is a version of JSON Schema.
type draft struct {
	name    string
	version int
	address string // of its metaschema
}

var (
	draft4    = draft{"draft-04", 4, "https://json-schema.org/draft-04/schema"}
	draft6    = draft{"draft-06", 6, "https://json-schema.org/draft-06/schema"}
	draft7    = draft{"draft-07", 7, "https://json-schema.org/draft-07/schema"}
	draft2019 = draft{"draft 2019-09", 2019, "https://json-schema.org/draft/2019-09/schema"}
	draft2020 = draft{"draft 2020-12", 2020, "https://json-schema.org/draft/2020-12/schema"}
)

// draftAt recognises a metaschema's address by http or https, with or without "#".
func draftAt(address string) (draft, bool) {
	address = strings.Replace(strings.TrimRight(address, "#/"), "http://", "https://", 1)
	for _, known := range []draft{draft4, draft6, draft7, draft2019, draft2020} {
		if address == known.address {
			return known, true
		}
	}
	return draft{}, false
}

// builtInAddress returns v5's spelling of a metaschema that it carries.
func builtInAddress(address string) (string, bool) {
	if known, ok := draftAt(address); ok {
		return known.address, true
	}
	address = strings.Replace(address, "http://", "https://", 1)
	return address, strings.HasPrefix(address, "https://json-schema.org/draft/") && strings.Contains(address, "/meta/")
}

func (d draft) idKeyword() string {
	if d == draft4 {
		return "id"
	}
	return "$id"
}

func (d draft) refKeywords() []string {
	switch d {
	case draft2019:
		return []string{"$ref", "$recursiveRef"}
	case draft2020:
		return []string{"$ref", "$dynamicRef"}
	}
	return []string{"$ref"}
}

// The keywords that hold subschemas, in any draft.
var (
	holdSchemas = []string{
		"additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if", "items",
		"not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
	}
	holdNamedSchemas = []string{"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
)
