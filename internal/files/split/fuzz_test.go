package split

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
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
	f.Fuzz(func(t *testing.T, body []byte) { requireSameElements(t, body) })
}

func elements(body []byte, read func(*Walker) (jsontext.Value, error)) (found []json.RawMessage, err error) {
	walker := NewWalker(body)
	err = walker.Array("the body", func() error {
		value, err := read(walker)
		found = append(found, json.RawMessage(value))
		return err
	})
	if err == nil {
		err = walker.End()
	}
	if err == nil {
		err = walker.Confirm()
	}
	return found, err
}

// requireSameElements holds both ways of reading an array to encoding/json, and to the same error.
func requireSameElements(t *testing.T, body []byte) (isArray bool) {
	var want []json.RawMessage
	isArray = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &want) == nil && want != nil
	var complaints []string
	for _, read := range []func(*Walker) (jsontext.Value, error){(*Walker).Value, (*Walker).Record} {
		got, err := elements(body, read)
		if isArray != (err == nil) || isArray && !slices.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Fatalf("%q gives %q, %v; encoding/json has %q", body, got, err, want)
		}
		complaints = append(complaints, fmt.Sprint(err))
	}
	if complaints[0] != complaints[1] {
		t.Fatalf("%q gives %q", body, complaints)
	}
	return isArray
}

func TestSkimmingFindsTheSameRecordsAndTheSameFault(t *testing.T) {
	const stray = "\"\\,:{}[]|0 n\x00\xa2\xdb\xfd"
	records := []string{`{"a":"}]\"\\","b":[{"c":"é[{|"},[]]}`, `[["a long string, with no mark in it",{}],"\\\""]`, `{ "n" : null }`, `"]"`, `12`, `{}`}
	random, verdicts := rand.New(rand.NewPCG(7, 7)), map[bool]int{}
	for range 50_000 {
		chosen := make([]string, random.IntN(4))
		for i := range chosen {
			chosen[i] = strings.Repeat(" ", random.IntN(2)) + records[random.IntN(len(records))]
		}
		body := []byte("[" + strings.Join(chosen, ",") + "]")
		for range random.IntN(3) {
			body[random.IntN(len(body))] = stray[random.IntN(len(stray))]
		}
		verdicts[requireSameElements(t, body)]++
	}
	if min(verdicts[true], verdicts[false]) < 10_000 {
		t.Errorf("too few of one verdict to tell: %v", verdicts)
	}
}
