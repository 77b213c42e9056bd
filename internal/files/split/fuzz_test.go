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
		const blank = whiteSpace + "\uFEFF"
		text, read := slices.Clip([]byte(body)), 0
		for piece := range Lines(text) {
			start := len(text) - cap(piece.Text) // the piece is a slice of text
			if start < read || strings.Trim(body[read:start], blank) != "" || piece.Line != strings.Count(body[:start], "\n")+1 {
				t.Fatalf("%q, said to be at line %d, is at byte %d after a record that ends at %d", piece.Text, piece.Line, start, read)
			}
			read = start + len(piece.Text)
		}
		if strings.Trim(body[read:], blank) != "" {
			t.Fatalf("%q was lost", body[read:])
		}

		if !strings.Contains(body, "\n") {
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
