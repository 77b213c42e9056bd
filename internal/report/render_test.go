package report

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
)

func withName(name string) Report {
	return Report{Topic: name, Producers: []Row{{Name: name}}, Groups: []Finding{{Group: Group{Producer: name, Path: name, Message: name, Hint: name}}}}
}

func TestNamesStayText(t *testing.T) {
	for _, c := range []struct{ name, markdown, csv string }{
		{"order_id", "order_id", "order_id"},
		{`=HYPERLINK("x")`, `=HYPERLINK("x")`, `'=HYPERLINK("x")`},
		{" @SUM(1);-2", ` \@SUM(1);-2`, "' @SUM(1);'-2"},
		{"a\\|b\r\n# c", `a\\\|b\\u000d\\u000a\# c`, `a\|b\u000d\u000a# c`},
		{"<b>*x*</b> _y_ `z` &lt;", "\\<b\\>\\*x\\*\\</b\\> \\_y\\_ \\`z\\` \\&lt;", "<b>*x*</b> _y_ `z` &lt;"},
		{"![i](http://www.example)", `!\[i\](http\:\/\/www\.example)`, "![i](http://www.example)"},
	} {
		report := withName(c.name)
		if page := string(report.Markdown()); strings.Count(page, c.markdown) != 6 {
			t.Errorf("%q is not %s everywhere in:\n%s", c.name, c.markdown, page)
		}
		lines, err := csv.NewReader(bytes.NewReader(report.CSV())).ReadAll()
		if err != nil || len(lines) != 2 {
			t.Fatalf("%q: %q, %v", c.name, lines, err)
		}
		for _, column := range []int{1, 4, 12, 13} {
			if lines[1][column] != c.csv {
				t.Errorf("%s is %q, want %q", lines[0][column], lines[1][column], c.csv)
			}
		}
	}
}
