package jsonschema

import (
	"errors"
	"unicode/utf8"

	"schemagate/validate/internal/jsontape"
	"schemagate/validate/internal/pattern"
)

// checkString checks text, which is the content of v. It uses v only to list a
// violation, so a caller that is not listing may pass the zero Value.
func (w *walker) checkString(rules *stringRules, text []byte, v jsontape.Value) bool {
	// A character takes one to four bytes, which settles most lengths without counting.
	if !rules.length.holds(len(text)) || !rules.length.holds((len(text)+3)/4) {
		if !w.run.Spend(len(text) / bytesPerStep) {
			return false
		}
		length := utf8.RuneCount(text)
		if !rules.length.holds(length) && !w.refuse(miss{kind: missLength, value: v, name: "character", count: length, span: rules.length}) {
			return false
		}
	}
	if rules.pattern != nil && !w.matches(rules.pattern, text) && !w.refuse(miss{kind: missPattern, value: v, name: rules.pattern.String()}) {
		return false
	}
	if w.run.IgnoreFormats {
		return true
	}
	for _, format := range rules.formats {
		if w.run.SkipFormats&format.bit != 0 {
			continue
		}
		if !w.run.Spend(format.steps(len(text))) || !format.accepts(text) && !w.refuse(miss{kind: missFormat, value: v, format: format}) {
			return false
		}
	}
	return true
}

func (w *walker) matches(p *pattern.Pattern, text []byte) bool {
	if w.err != nil || !w.run.Spend(1+len(text)/bytesPerStep) {
		return false
	}
	matched, err := w.matcher.Match(p, text)
	if err != nil && errors.Is(err, pattern.ErrTooComplex) {
		return w.exhaust()
	}
	w.err = err
	return matched
}
