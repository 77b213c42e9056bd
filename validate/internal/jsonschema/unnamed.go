package jsonschema

import "slices"

// Generators often name no draft: Pydantic and OpenAPI 3.1 write 2020-12, and
// OpenAPI 3.0 writes bounds as draft-04 does. Iglu's metaschema is draft-04 too.

// writtenFor2020 reports whether a document has constraints that draft-07 would
// ignore, and nothing that only draft-07 would read.
func writtenFor2020(doc *document) bool {
	survey := &document{content: doc.content, draft: draft7, resources: map[string]*resource{}, siteAt: map[string]*site{}}
	survey.index(defaultBase)
	uses := func(keywords ...string) bool {
		return slices.ContainsFunc(survey.sites, func(s *site) bool {
			return slices.ContainsFunc(keywords, func(keyword string) bool { return childValue(s.value, keyword) != nil })
		})
	}
	hasOldTuple := slices.ContainsFunc(survey.sites, func(s *site) bool {
		_, isList := childValue(s.value, "items").([]any)
		return isList
	})
	return uses("prefixItems", "unevaluatedProperties", "unevaluatedItems", "dependentRequired", "dependentSchemas") &&
		!uses("dependencies") && !hasOldTuple
}

// respellExclusiveBounds turns draft-04's flags into later drafts' numbers.
func respellExclusiveBounds(object map[string]any) {
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		exclusive, isFlag := object[flag].(bool)
		if limit := object[bound]; exclusive && limit != nil {
			object[flag] = limit
			delete(object, bound)
		} else if isFlag {
			delete(object, flag)
		}
	}
}
