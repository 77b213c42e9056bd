package registry

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"schemagate/validate"
)

// inlineRulesKey holds rules inside an Avro or JSON schema. It also serves as
// the name of such a rule that has none.
const inlineRulesKey = "confluent:rules"

// inlineRules names the rules written inside a schema or its references.
func inlineRules(s *Schema) []string {
	texts := []string{s.Source.Text}
	for _, reference := range s.Source.References {
		texts = append(texts, reference.Text)
	}
	var names []string
	for _, text := range texts {
		if s.Source.Format != validate.Protobuf {
			names = append(names, inlineJSONRules(text)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func inlineJSONRules(text string) []string {
	var schema any
	if !strings.Contains(text, "confluent") || json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &schema) != nil {
		return nil
	}
	return appendJSONRules(nil, schema)
}

func appendJSONRules(names []string, node any) []string {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			names = appendJSONRules(names, item)
		}
	case map[string]any:
		rules, _ := node[inlineRulesKey].([]any)
		for _, rule := range rules {
			fields, _ := rule.(map[string]any)
			name, _ := fields["name"].(string)
			names = append(names, cmp.Or(name, inlineRulesKey))
		}
		for _, member := range node {
			names = appendJSONRules(names, member)
		}
	}
	return names
}
