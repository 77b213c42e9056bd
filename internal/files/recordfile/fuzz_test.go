package recordfile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"{}\n[1]", "[{\"a\":[1,\"]\"]},\n2]", "{\n \"a\": [\n{}\n", "\uFEFF{\"a\":\"x\ny\"}{}", "[INFO]\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if !utf8.ValidString(input) {
			_, _ = readAll(strings.NewReader(input), 8, true) // must only end
			return
		}
		checkNothingIsLost(t, input)
		var elements []json.RawMessage
		if json.Unmarshal([]byte(input), &elements) == nil && elements != nil {
			records, err := readAll(strings.NewReader(input), len(input), true)
			if err != nil || !slices.EqualFunc(records, elements, func(r Record, e json.RawMessage) bool { return bytes.Equal(r.Text, e) }) {
				t.Fatalf("the array was cut into %q, %v", outline(records, err), err)
			}
		}
		if !strings.ContainsAny(input, "\r\n") {
			const neighbour = `{"neighbour":"\u0000"}`
			records, _ := readAll(strings.NewReader(neighbour+"\n"+input+"\n"+neighbour), len(input)+100, true)
			if len(records) < 2 || string(records[len(records)-1].Text) != neighbour {
				t.Fatalf("a neighbour was swallowed: %q", outline(records, nil))
			}
		}
	})
}

func checkNothingIsLost(t *testing.T, input string) {
	records, err := readAll(strings.NewReader(input), len(input)+1, false)
	if err != nil || json.Valid([]byte(input)) && len(records) != 1 {
		t.Fatalf("got %q, %v", outline(records, err), err)
	}
	rest, line := input, 1
	for _, record := range records {
		trimmed := strings.TrimLeft(rest, " \t\r\n\uFEFF")
		line += strings.Count(rest[:len(rest)-len(trimmed)], "\n")
		var found bool
		if rest, found = strings.CutPrefix(trimmed, string(record.Text)); !found || record.Line != line || record.Size == 0 {
			t.Fatalf("at line %d, got %q", line, outline(records, nil))
		}
		line += bytes.Count(record.Text, []byte("\n"))
		if one := record.OneLine(); json.Valid(one) != json.Valid(record.Text) || bytes.Contains(one, []byte("\n")) {
			t.Fatalf("%q on one line is %q", record.Text, one)
		}
	}
	if strings.Trim(rest, " \t\r\n\uFEFF") != "" {
		t.Fatalf("%q was lost", rest)
	}
}
