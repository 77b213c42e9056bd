package replay

import (
	"errors"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

func TestPatchChangesOnlyWhatItNames(t *testing.T) {
	const (
		move = `[{"op":"move","from":"/a","path":"/b"}]`
		rest = `"big":9007199254740993,"d":1.10,"e":1E+400,"z":-0,"s":"<&>\u00e9é` + "\u2028" + `","n":null,"l":[null,{"y":2,"x":1.0}]`
	)
	doubling := "[" + strings.Repeat(`{"op":"copy","from":"/a","path":"/a/-"},`, 60) + `{"op":"remove","path":"/a"}]`
	for _, test := range []struct{ patch, value, want string }{
		{move, `{"a":0.10,` + rest + `}`, `{` + rest + `,"b":0.10}`},
		{move, "\uFEFF {\r\n \"a\": null\r\n}\r\n", `{"b":null}`},
		{`[{"op":"add","path":"/-","value":12345678901234567890.50}]`, ` [1.0]`, `[1.0,12345678901234567890.50]`},
		{move, `{"c":1}`, ""},
		{move, `{"a":1,"a":2}`, ""},
		{move, "{\"a\":\"\xff\"}", ""},
		{move, `null`, ""},
		{move, ``, ""},
		{`[{"op":"remove","path":"/-1"}]`, `[1]`, ""},
		{`[{"op":"test","path":"/a","value":[1]}]`, `{"a":[null]}`, ""},
		{doubling, `{"a":[1]}`, ""},
	} {
		p, err := parsePatch([]byte(test.patch), config.Default().Limits)
		if err != nil {
			t.Fatal(err)
		}
		got, err := p.apply([]byte(test.value))
		if _, refused := errors.AsType[letterError](err); string(got) != test.want || refused != (test.want == "") {
			t.Errorf("%.60s on %s gave %.300s, %v; want %s", test.patch, test.value, got, err, test.want)
		}
	}
}

func TestCostlyPatchesAreRefused(t *testing.T) {
	add := func(value string) string { return `{"op":"add","path":"/a","value":` + value + `}` }
	for _, operations := range []string{
		strings.Repeat(add("1")+",", maxPatchOperations) + add("1"),
		add(`"` + strings.Repeat("x", maxPatchBytes) + `"`),
		add(strings.Repeat("[", 500) + strings.Repeat("]", 500)),
	} {
		if _, err := parsePatch([]byte("["+operations+"]"), config.Default().Limits); problem.Of(err).Kind != problem.TooLarge {
			t.Errorf("%.60s gave %v", operations, err)
		}
	}
}
