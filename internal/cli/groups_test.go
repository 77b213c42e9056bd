package cli

import (
	"strings"
	"testing"

	"schemagate/validate"
)

// The hints come from real checks, because hintForAnyValue depends on their wording.
func TestAGroupsHintHoldsForAllItsViolations(t *testing.T) {
	for _, c := range []struct{ schemaType, values, want string }{
		{"integer", `"1" "1"`, "send 1 without quotes"},
		{"integer", `"1" "2" "1"`, "send it without quotes"},
		{"integer", `"1" 4.5 "1" "2"`, "the fix differs from record to record: see each record's own hint"},
		{"string", `1 true`, "send it in quotes"},
	} {
		schema, err := validate.Compile(validate.Source{Format: validate.JSONSchema, Text: `{"properties":{"n":{"type":"` + c.schemaType + `"}}}`})
		if err != nil {
			t.Fatal(err)
		}
		groups := findingGroups{byKind: map[findingKind]*findingGroup{}}
		for i, value := range strings.Fields(c.values) {
			_, verdict, err := schema.Encode(nil, []byte(`{"n":`+value+`}`), validate.Options{})
			if err != nil || verdict.Valid() {
				t.Fatalf("%s: got %+v, %v", value, verdict, err)
			}
			groups.add(i+1, finding{Violation: clientViolations(verdict.Violations)[0]})
		}
		if len(groups.Groups) != 1 || groups.Groups[0].Hint != c.want {
			t.Errorf("%s: got %+v", c.values, groups.Groups[0])
		}
	}
}
