package jsonappend

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// The fields are filled by reflection, so that one that is added later cannot be forgotten.
func TestViolationsAreWhatTheLibraryWrites(t *testing.T) {
	texts := []string{"", "", "plain text", `"quoted" \ <b>`, "line\r\n\x00\x7f", "é😀\u2028", "bad \xff\xc3"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		violations := make([]validate.Violation, random.IntN(3))
		for i := range violations {
			for _, field := range reflect.ValueOf(&violations[i]).Elem().Fields() {
				switch {
				case field.CanSet() && field.CanInt():
					field.SetInt(random.Int64N(3))
				case field.CanSet():
					field.SetString(texts[random.IntN(len(texts))])
				}
			}
		}
		want, err := json.Marshal(violations, jsontext.AllowInvalidUTF8(true))
		if got := Violations(nil, violations); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s\nwant %s, %v", got, want, err)
		}
	}
}
