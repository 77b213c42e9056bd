// Package cli is what the client commands do, apart from reading their flags.
package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"schemagate/client"
)

// Output is where a command prints, and in which form.
type Output struct {
	// Results is standard output; Notices, for progress and retries, is standard error.
	Results, Notices io.Writer
	JSON             bool
}

// Printable spells as \uXXXX each character that could move a terminal's cursor
// or reorder its text. Compact JSON stays JSON with the same meaning.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || r >= 0x600 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// printLine prints exactly one line. It escapes line breaks and other control characters in its arguments.
func printLine(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, Printable(fmt.Sprintf(format, args...)))
}

func printJSON[Value any](out io.Writer, value Value) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, Printable(strings.TrimSuffix(text.String(), "\n")))
	return err
}

// describe words a violation on one line, without its hint.
func describe(v client.Violation) string {
	text := v.Message
	if where := strings.TrimSpace(v.Part + " " + v.Path); where != "" {
		text = where + ": " + text
	}
	if v.Got != "" && v.Code != "syntax" {
		text += " (got " + v.Got + ")"
	}
	return text
}

func printHint(out io.Writer, indent string, v client.Violation) {
	if v.Hint != "" {
		printLine(out, "%shint: %s", indent, v.Hint)
	}
}

var english = message.NewPrinter(language.English)

// number groups a count's digits in threes.
func number(n int) string { return english.Sprint(n) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}
