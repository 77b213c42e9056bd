package report

import (
	"testing"
	"time"

	"schemagate/internal/report/stats"
	"schemagate/validate"
)

func TestAGroupsWordingHoldsForAllItsRecords(t *testing.T) {
	const mixed = "the fix differs from record to record: see each record's own hint"
	schema, err := validate.Compile(validate.Source{Format: validate.JSONSchema, Text: `{"items":{"type":"integer","minimum":1,"maximum":9}}`})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		records       []string
		message, hint string
	}{
		{[]string{`["1"]`, `[1,"2"]`}, "item [*] must be an integer", "send it without quotes"},
		{[]string{`["1"]`, `[4.5]`, `["1"]`}, "item [*] must be an integer", mixed},
		{[]string{`["1",4.5]`}, "item [*] must be an integer", mixed},
		{[]string{`[10]`, `[0]`, `[10]`}, "item [*] must be at least 1; or item [*] must be at most 9", mixed},
	} {
		// Records of different versions are counted apart, and meet only in the report.
		for _, versions := range []int{1, 2} {
			grouper := stats.NewGrouper()
			for i, record := range c.records {
				result, _ := schema.Check([]byte(record), validate.Options{})
				grouper.Add(stats.Series{Topic: "orders", Producer: "shop", Version: i % versions}, time.Now(), result.Violations)
			}
			got := Groups(nil, grouper.Totals())
			if len(got) != 1 || got[0].Count != int64(len(c.records)) || got[0].Message != c.message || got[0].Hint != c.hint {
				t.Errorf("%s: got %+v", c.records, got)
			}
		}
	}
}
