package listing

import (
	"strings"
	"testing"

	"schemagate/validate"
)

// draw puts marked text in «», and a missing field in ‹›.
func draw(lines []Line) string {
	var rows []string
	for _, line := range lines {
		switch {
		case line.Missing:
			line.Marked = "‹" + line.Marked + "›"
		case line.Marked != "":
			line.Marked = "«" + line.Marked + "»"
		}
		rows = append(rows, line.Before+line.Marked+line.After)
	}
	return strings.Join(rows, "|")
}

func TestFaultsAreMarkedWhereTheyAre(t *testing.T) {
	for _, test := range []struct {
		text      string
		violation validate.Violation
		want      string
	}{
		{`{"a":[1,2.50],"b":{}}`, validate.Violation{Path: "/a/1"}, `{|"a": [|1,|«2.50»|],|"b": {}|}`},
		{`{"a\/b~":1}`, validate.Violation{Path: "/a~1b~0"}, `{|«"a\/b~": 1»|}`},
		{`{"a":{}}`, validate.Violation{Path: "/a/b", Code: validate.CodeRequired}, `{|"a": {|‹"b"›|}|}`},
		{`{"a":1}`, validate.Violation{Path: "/a/b/c"}, `{|«"a": 1»|}`},
		{`{"a":1,"a":2}`, validate.Violation{Path: "/a"}, `{|«"a": 1»,|"a": 2|}`},
		{`[]`, validate.Violation{}, `«[]»`},
		{"{\r\n\"é\":x}", validate.Violation{Line: 2, Column: 5}, `{|"é":«x»}`},
		{`{"a"`, validate.Violation{Line: 1, Column: 5}, `{"a"« »`},
	} {
		if got := draw(Text([]byte(test.text), []validate.Violation{test.violation})); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.text, got, test.want)
		}
	}
}

func TestAHugeRecordGivesASmallListingWithItsFault(t *testing.T) {
	for text, violation := range map[string]validate.Violation{
		"[" + strings.Repeat("0,", 100_000) + "7]":                    {Path: "/100000"},
		strings.Repeat("x\n", 100_000) + "7":                          {Line: 100_001, Column: 1},
		strings.Repeat("x", 100_000) + "7":                            {Line: 1, Column: 100_001},
		"[7," + strings.Repeat("[", 9000) + strings.Repeat("]", 9001): {Path: "/0"},
	} {
		if got := draw(Text([]byte(text), []validate.Violation{violation})); len(got) > 10_000 || !strings.Contains(got, "«7»") {
			t.Errorf("%.10q…: the listing has %d bytes, or lacks the mark", text, len(got))
		}
		if edit := Editable([]byte(text)); len(edit) > len(text) {
			t.Errorf("%.10q… grew to %d bytes in the editor", text, len(edit))
		}
	}
}

func FuzzEachFaultIsListedOnce(f *testing.F) {
	f.Add(`{"a":[{"b":1}],"a":{}}`, "/a/0/c", 0, 0)
	f.Add("{\n\xff", "", 2, 9)
	f.Add("", "x", -1, -1)
	f.Fuzz(func(t *testing.T, text, path string, line, column int) {
		listed := 0
		for _, l := range Text([]byte(text), []validate.Violation{{Path: path, Code: validate.CodeRequired, Line: line, Column: column}}) {
			listed += len(l.Violations)
		}
		if listed != 1 {
			t.Errorf("the violation is listed %d times", listed)
		}
	})
}
