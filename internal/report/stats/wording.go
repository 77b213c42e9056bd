package stats

import (
	"slices"
	"strings"
)

// wording is a group's message and hint. It must be true of every record in the
// group, and must not depend on the order in which they were added.
type wording struct{ message, hint string }

const (
	mixedHint = "the fix differs from record to record: see each record's own hint"

	mostMessages     = 3
	messageSeparator = "; or "
	moreMessages     = "another fault of this kind"
)

// SharedHint returns the hint for a group whose members have these two hints.
func SharedHint(a, b string) string {
	if a != b {
		return mixedHint
	}
	return a
}

// with returns the wording that holds for the records of both.
func (w wording) with(other wording) wording {
	return wording{eitherMessage(w.message, other.message), SharedHint(w.hint, other.hint)}
}

// eitherMessage joins two lists of messages. It sorts them, and keeps the first mostMessages.
func eitherMessage(a, b string) string {
	if a == b {
		return a
	}
	messages := strings.Split(a+messageSeparator+b, messageSeparator)
	slices.Sort(messages)
	messages = slices.Compact(messages)
	if len(messages) > mostMessages || slices.Contains(messages, moreMessages) {
		messages = slices.DeleteFunc(messages, func(message string) bool { return message == moreMessages })
		messages = append(messages[:min(len(messages), mostMessages)], moreMessages)
	}
	return strings.Join(messages, messageSeparator)
}

// Merge returns the group that has the records of both.
func (g Group) Merge(other Group) Group {
	words := wording{g.Message, g.Hint}.with(wording{other.Message, other.Hint})
	return Group{g.GroupKey, g.Plus(other.Tally), words.message, words.hint}
}

// Clip cuts text to at most limit bytes, and never inside a character. Text that
// was cut ends with an ellipsis, so limit must be at least 3.
func Clip(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
