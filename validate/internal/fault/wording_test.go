package fault

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestName(t *testing.T) {
	for path, want := range map[string]string{
		"": "the record", "/items/1/quantity": "quantity", "/grid/2/0": "grid[2][0]", "/3": "item [3]",
		"/a~1b": "a/b", "/": `""`, "/two\nlines": `"two\nlines"`,
	} {
		if got := Name(path); got != want {
			t.Errorf("%q is called %s, want %s", path, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	fields := []string{"id", "order_id", "quantity", "email"}
	for name, want := range map[string]string{"orderId": "order_id", "ORDER-ID": "order_id", "quantiy": "quantity", "mail": "email", "colour": "", "x": ""} {
		if got, _ := Nearest(name, fields); got != want {
			t.Errorf("%s is nearest to %q, want %q", name, got, want)
		}
	}
}

func TestValuesAppearOnlyInGotAndHint(t *testing.T) {
	for hint, violation := range map[string]Violation{
		"send 4711 without quotes": WrongType("/n", []byte(`"4711"`), "integer"),
		`send "4711" in quotes`:    WrongType("/n", []byte(`4711`), "string", "null"),
		"encode it once":           WrongType("/n", []byte(`"{\"a\":4711}"`), "object"),
		"that is at most 5":        OutOfRange("/n", []byte(`4711`), "at most 5"),
		"it has 4711 items":        TooLong("/n", nil, "item", 4711, 5),
	} {
		if !strings.Contains(violation.Hint, hint) {
			t.Errorf("the hint is %q, want it to say %q", violation.Hint, hint)
		}
		safe := violation.WithoutValues()
		if text, _ := json.Marshal(safe); strings.Contains(string(text), "4711") || safe.Hint == "" {
			t.Errorf("want a hint and no value, got %s", text)
		}
	}
}

func TestCallersCannotMakeAViolationLarge(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	text, _ := json.Marshal(WrongType("/"+long, []byte(`"`+long+`"`), "integer"))
	if len(text) > 2000 || !utf8.Valid(text) || strings.Contains(string(text), `\ufffd`) {
		t.Errorf("the violation is %d bytes: %.200s", len(text), text)
	}
}
