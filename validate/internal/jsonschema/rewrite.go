package jsonschema

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"
)

// rewritten returns the document as v5 can compile it: references lead
// straight to their targets, identifiers are gone, and patterns are quoted,
// since v5 would read them in Go's dialect. It changes the document in place,
// so it is called once, after linking.
func (d *document) rewritten() (io.ReadCloser, error) {
	for _, s := range d.sites {
		if object, ok := s.value.(map[string]any); ok {
			for keyword, location := range s.links {
				object[keyword] = location
			}
			for _, keyword := range []string{d.draft.idKeyword(), "$anchor", "$schema"} {
				delete(object, keyword)
			}
			quotePatterns(object)
			dropHarmlessSlips(object)
			if !d.namesDraft && d.draft != draft4 {
				respellExclusiveBounds(object)
			}
		}
	}
	if object, ok := d.content.(map[string]any); ok {
		object["$schema"] = d.metaschema
	}
	text, err := json.Marshal(d.content)
	return io.NopCloser(bytes.NewReader(text)), err
}

func quotePatterns(object map[string]any) {
	if source, ok := object["pattern"].(string); ok {
		object["pattern"] = regexp.QuoteMeta(source)
	}
	if bySource, ok := object["patternProperties"].(map[string]any); ok {
		quoted := make(map[string]any, len(bySource))
		for source, subschema := range bySource {
			quoted[regexp.QuoteMeta(source)] = subschema
		}
		object["patternProperties"] = quoted
	}
}

var quotedCharacter = regexp.MustCompile(`\\(.)`)

// unquotePattern undoes quotePatterns.
func unquotePattern(quoted string) string { return quotedCharacter.ReplaceAllString(quoted, "$1") }

// dropHarmlessSlips removes what a metaschema objects to although it changes no verdict.
func dropHarmlessSlips(object map[string]any) {
	dropUnless[string](object, "title", "description", "$comment")
	dropUnless[bool](object, "readOnly", "writeOnly", "deprecated")
	dropUnless[[]any](object, "examples")
	for _, keyword := range []string{"required", "enum", "type"} {
		if list, ok := object[keyword].([]any); ok {
			object[keyword] = withoutRepeats(list)
		}
	}
	if list, ok := object["required"].([]any); ok && len(list) == 0 {
		delete(object, "required")
	}
}

func dropUnless[Wanted any](object map[string]any, keywords ...string) {
	for _, keyword := range keywords {
		if _, ok := object[keyword].(Wanted); !ok {
			delete(object, keyword)
		}
	}
}

func withoutRepeats(list []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(item any) bool {
		text := jsonText(item)
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// jsonText spells a decoded JSON value.
func jsonText(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded from JSON always encodes
	return string(bytes.TrimSpace(text.Bytes()))
}
