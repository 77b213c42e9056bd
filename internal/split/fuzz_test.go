package split

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"{}\r\n\n1", "{\n \"a\": [\n{}\n]\n}\n{}", "[", "{", "\uFEFF{\n\"a\": 1,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		lines, next := strings.Split(body, "\n"), 0
		skipTo := func(line int) {
			for ; next < line; next++ {
				if strings.Trim(strings.TrimPrefix(lines[next], "\uFEFF"), whiteSpace) != "" {
					t.Fatalf("line %d was lost", next+1)
				}
			}
		}
		for piece := range Lines([]byte(body)) {
			skipTo(piece.Line - 1)
			end := next + bytes.Count(piece.Text, []byte("\n")) + 1
			if next != piece.Line-1 || strings.TrimRight(strings.Join(lines[next:end], "\n"), "\r") != string(piece.Text) {
				t.Fatalf("%q is not at line %d", piece.Text, piece.Line)
			}
			next = end
		}
		skipTo(len(lines))

		if len(lines) == 1 {
			pieces := slices.Collect(Lines([]byte(body + "\n{}\n{}")))
			if len(pieces) < 2 || pieces[len(pieces)-2].Line != 2 {
				t.Fatalf("the line swallowed its neighbour: %v", pieces)
			}
		}
	})
}

func FuzzWalker(f *testing.F) {
	for _, seed := range []string{`[{"a":1,"a":2}, "x", [1]]`, "\uFEFF[]", "[1,]", "[1] 2", "{}", "[\"\xff\""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var got, want []json.RawMessage
		walker := NewWalker(body)
		err := walker.Array("the body", func() error {
			value, err := walker.Value()
			got = append(got, json.RawMessage(value))
			return err
		})
		if err == nil {
			err = walker.End()
		}
		isArray := json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &want) == nil && want != nil
		if isArray != (err == nil) || isArray && !slices.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Fatalf("got %q, %v; encoding/json has %q", got, err, want)
		}
	})
}
