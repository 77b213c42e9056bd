package jsontape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/test/testenv"
	"schemagate/validate/internal/fault"
)

var testLimits = Limits{Nesting: 128, NumberLength: 400, Exponent: 400}

func parse(text string) (Value, []fault.Violation) {
	faults := fault.List{Limit: 50}
	value, _ := new(Tape).Parse([]byte(text), testLimits, &faults)
	return value, faults.Items
}

func TestValuesKnowTheirPlace(t *testing.T) {
	root, faults := parse("\uFEFF {\r\n \"a/b\": [1, {}, {\"x\\u0079\": \"l\\nm\"}], \"\": null }\r\n")
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	var got []string
	var walk func(Value)
	walk = func(v Value) {
		got = append(got, v.Pointer())
		switch v.Kind() {
		case Object:
			for _, member := range v.Members() {
				walk(member)
			}
		case Array:
			for _, element := range v.Elements() {
				walk(element)
			}
		case String:
			got = append(got, string(v.Text()), v.Key().Pointer())
		}
	}
	walk(root)
	want := []string{"", "/a~1b", "/a~1b/0", "/a~1b/1", "/a~1b/2", "/a~1b/2/xy", "l\nm", "/a~1b/2/xy", "/"}
	if !slices.Equal(got, want) {
		t.Errorf("walked %q, want %q", got, want)
	}
	if got, want := string(root.AppendCompact(nil)), `{"a/b":[1,{},{"x\u0079":"l\nm"}],"":null}`; got != want {
		t.Errorf("compact text is %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	manyNames := ""
	for i := range 2 * manyMembers {
		manyNames += fmt.Sprintf(`"k%d":0,`, i)
	}
	for _, test := range []struct {
		text         string
		code         fault.Code
		path, saying string
	}{
		{"", fault.CodeSyntax, "", "is empty"},
		{"{\n  \"é\": 'x'}", fault.CodeSyntax, "", "line 2, column 8"},
		{`{"a":1,}`, fault.CodeSyntax, "", "remove the comma"},
		{`{"a":[1`, fault.CodeSyntax, "", "ends before"},
		{"{}\n{}", fault.CodeSyntax, "", "x-ndjson"},
		{"\xff\xfe{\x00}\x00", fault.CodeSyntax, "", "UTF-8"},
		{"\"caf\xe9\"", fault.CodeSyntax, "", "UTF-8"},
		{`{"o":{"n":1,"\u006e":2,"n":3}}`, fault.CodeDuplicateField, "/o/n", "more than once"},
		{`{` + manyNames + `"k7":0}`, fault.CodeDuplicateField, "/k7", "more than once"},
		{strings.Repeat("[", 129), fault.CodeLimit, "", "limits.nesting"},
		{`{"n":[1e-401]}`, fault.CodeLimit, "/n/0", "limits.exponent"},
		{strings.Repeat("1", 401), fault.CodeLimit, "", "limits.number_length"},
	} {
		_, faults := parse(test.text)
		if len(faults) != 1 || faults[0].Code != test.code || faults[0].Path != test.path ||
			!strings.Contains(faults[0].Message+faults[0].Hint, test.saying) {
			t.Errorf("%.40q: got %+v, want one %s at %q saying %q", test.text, faults, test.code, test.path, test.saying)
		}
	}
}

func TestAWideObjectReportsEachRepeatedNameOnce(t *testing.T) {
	for _, size := range []int{3, 20, 300, 5000} {
		var members []string
		for i := range size {
			members = append(members, fmt.Sprintf(`"field_%04d_x":0`, i))
		}
		for repeats, want := range map[string][]string{
			``: nil,
			`,"field_0002_x":1,"field_0000_\u0078":1,"field_0002_x":2`: {"/field_0002_x", "/field_0000_x"},
		} {
			faults := fault.List{Limit: 50}
			_, ok := new(Tape).Parse([]byte("{"+strings.Join(members, ",")+repeats+"}"), Limits{Nesting: 1, NumberLength: 1}, &faults)
			var paths []string
			for _, v := range faults.Items {
				paths = append(paths, v.Path)
			}
			if ok != (want == nil) || !slices.Equal(paths, want) {
				t.Errorf("%d members: got %v and %q, want %q", size, ok, paths, want)
			}
		}
	}
}

func TestLimitsAreInclusive(t *testing.T) {
	for _, text := range []string{strings.Repeat("[", 128) + strings.Repeat("]", 128), "1E+400", "1e-0400", strings.Repeat("1", 400)} {
		if _, faults := parse(text); len(faults) > 0 {
			t.Errorf("%.20s: %+v", text, faults)
		}
	}
}

func TestJSONParsingSuite(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "json-parsing", "test_parsing"), "[yn]_*"))
	if len(files) != 95+186 {
		t.Fatalf("found %d files", len(files))
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(file)
		want := name[0] == 'y' && !strings.Contains(name, "duplicated_key")
		if _, faults := parse(string(text)); (len(faults) == 0) != want {
			t.Errorf("%s: accepted should be %v: %+v", name, want, faults)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.5e3,"x\n",null,true], "b" : {}}`, `{"a":1,"a":2}`, "[[", `"\ud83d\ude00"`,
		`["plain text over eight bytes","é and \"é\" \\ 테스트",-0.5E+3,false]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		value, faults := parse(string(text))
		if len(faults) > 0 && faults[0].Code == fault.CodeLimit {
			return // TestRefusals and TestLimitsAreInclusive cover these
		}
		text = bytes.TrimPrefix(text, byteOrderMark)
		if want := jsontext.Value(text).IsValid(); (len(faults) == 0) != want {
			t.Fatalf("valid should be %v: %+v", want, faults)
		}
		var compact bytes.Buffer
		if len(faults) == 0 && (json.Compact(&compact, text) != nil || !bytes.Equal(compact.Bytes(), value.AppendCompact(nil))) {
			t.Fatalf("compact text is %s, want %s", value.AppendCompact(nil), compact.Bytes())
		}
	})
}
