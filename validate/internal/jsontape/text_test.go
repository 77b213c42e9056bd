package jsontape

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// requireSameText holds both readers of a string to the library's.
func requireSameText(t *testing.T, quoted []byte) (valid bool) {
	want, err := jsontext.AppendUnquote(nil, quoted)
	stream, at := new(Tape).Stream(quoted, Limits{})
	if got, end := stream.String(at); (end == len(quoted)) != (err == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("%q is streamed as %q up to %d, want %q, %v", quoted, got, end, want, err)
	}
	if value, faults := parse(string(quoted)); err == nil && (len(faults) > 0 || !bytes.Equal(value.Text(), want)) {
		t.Fatalf("%q is not indexed as %q: %v", quoted, want, faults)
	}
	return err == nil
}

func TestTextIsReadAsTheLibraryReadsIt(t *testing.T) {
	good := strings.Fields(`a bc defghij klmnopqrstuvw é 테 😀 � \" \\ \/ \b \f \n \r \t \u0000 \u007f \u0080 \u00FF \u07ff \u0800 \uFFFD \uffff \ud83d\uDE00`)
	bad := []string{`"`, `\`, `\x`, `\u`, `\u12`, `\u12g4`, `\ud83d`, `\ude00`, `\ud83d\u0041`, "\n", "\x00", "\x80", "\xc3", "\xed\xa0\x80", "\xff"}
	random, verdicts := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	for range 100_000 {
		quoted := []byte{'"'}
		for range random.IntN(10) {
			pieces := good
			if random.IntN(12) == 0 {
				pieces = bad
			}
			quoted = append(quoted, pieces[random.IntN(len(pieces))]...)
		}
		verdicts[requireSameText(t, append(quoted, '"'))]++
	}
	if min(verdicts[true], verdicts[false]) < 10_000 {
		t.Errorf("too few of one verdict to tell: %v", verdicts)
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte(`plain text, é \u00e9\ud83d\ude00\n"`))
	f.Fuzz(func(t *testing.T, rest []byte) { requireSameText(t, append([]byte{'"'}, rest...)) })
}
