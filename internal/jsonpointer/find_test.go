package jsonpointer

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestFind(t *testing.T) {
	const document = `{"skip":{"id":0}, "\u0069d": "x", "a/b":[ {"n":1}, {"n": [2 , 3]} ], "": null}`
	for pointer, want := range map[jsontext.Pointer]string{
		"": document, "/id": `"x"`, "/a~1b/1/n": "[2 , 3]", "/": "null",
		"/absent": "", "/id/0": "", "/a~1b/2": "", "/a~1b/9/n": "", "/a~1b/n": "",
	} {
		if got := string(Find([]byte(document), pointer)); got != want {
			t.Errorf("%q is %q, want %q", pointer, got, want)
		}
	}
}
